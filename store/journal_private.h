/* The bytes of events and notes, and what the rest of the store does for the journal. */
#pragma once

#include "store/journal.h"
#include "store/private.h"

#define REVISION_NOTE LOCAL_NOTE "revision"
#define POSITION_NOTE LOCAL_NOTE "position"

/* An event is its kind (u8), then a record's key and value (strings). This is their order. */
enum event_kind {
    EVENT_ENTRY_END,
    EVENT_PLACE_END,
    EVENT_PLACE_BEGIN,
    EVENT_ENTRY_BEGIN,
    EVENT_MTIME,
};

/* Finds out whether a store that is being opened is a follower. */
int journal_open(struct store *store);

/* Adds a new revision to a batch that removes or rewrites history. */
void journal_revise(struct db_batch *batch);
int journal_revise_now(struct store *store);

/* Comes before a repair changes history: a follower starts over, and any other sets BROKEN_NOTE. */
int journal_break(struct store *store);

/* Notes a directory's new mtime, which the index does not show. Needs the store's lock. */
void journal_touch(struct store *store, uint64_t dir, int64_t time);

/* An import can add to the instant of the last save. Call this once it counts in `imports`. */
void journal_import_begin(struct store *store);

/* Gives a new revision if an import is about to add to an instant that an extract may hold. */
int journal_import_at(struct store *store, int64_t time);

int journal_read_revision(struct store *store, const struct db_snapshot *snapshot, uint64_t *out);

/* The notes that copies get, as a string of the name and one of the value for each. */
int notes_pack(struct store *store, const struct db_snapshot *snapshot, GBytes **out);
uint64_t notes_hash(GBytes *notes);

/* Fails if the note is one that a follower takes from its journal. */
int journal_admit_note(const struct store *store, const char *name);

void position_put(struct db_batch *batch, const struct journal_position *position);

/* Notes in a batch that a follower has a gap which ends at `time`. Needs the store's lock. */
int follower_note_gap(struct store *store, struct db_batch *batch, int64_t time);
