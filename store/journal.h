/*
 * History as a sequence of events, for copying it from one store to another.
 *
 * 1. An event is the begin or the end of an entry or a place, or a directory's new mtime. Events
 *    are ordered by time and then by their bytes, and each depends only on what was so at its time.
 * 2. So the sequence only grows, until the store's revision changes. That says that history which
 *    may have been read already now reads otherwise.
 * 3. Events name content by its id, which is the same in every copy.
 */
#pragma once

#include "store/id_set.h"
#include "store/store.h"

/* Notes whose names start with this are about one store, and stay out of its copies. */
#define LOCAL_NOTE "local/"

/* Left by a repair that changed history. Copies made before it may hold what the store has lost. */
#define BROKEN_NOTE LOCAL_NOTE "broken"

enum {
    SEGMENT_SIZE = 4 << 20,      /* a segment ends at the first instant's end past this */
    SEGMENT_SIZE_MAX = 256 << 20 /* no replay takes more */
};

/* How much of a store's history some copy has. */
struct journal_mark {
    int64_t until;     /* all of it through this instant, */
    uint64_t revision; /* as it was at this revision, or 0 if the copy has nothing */
    uint64_t notes;    /* a hash of the notes */
};

static inline bool journal_marks_equal(const struct journal_mark *a, const struct journal_mark *b)
{
    return a->until == b->until && a->revision == b->revision && a->notes == b->notes;
}

/* The mark of a copy that lacks nothing. */
int journal_mark(struct store *store, struct journal_mark *out);

/* The age of the oldest change that a copy lacks, at least 1; or 0 if it lacks nothing. */
int journal_lag(struct store *store, const struct journal_mark *copy, int64_t *out);

/* Has `hear` called after each write, from any thread. It must be quick. NULL ends that. */
void journal_listen(struct store *store, void (*hear)(void *context), void *context);

/* Tells the listener of a write. */
void journal_notice_write(struct store *store);

/* What a copy lacks. It is durable only after store_sync(). */
struct extract {
    struct journal_mark mark; /* of the copy, once it has all this */
    bool whole;               /* the events start at the very first, not after the copy's */
    struct id_set *roots;     /* of the contents that the events name */
    GBytes *notes;            /* packed; NULL if the copy's are to stay */

    struct sorter *events;
    int64_t time;      /* of `next` */
    struct bytes next; /* the event that is taken next; empty if there is none */
};

/*
 * Settles history up to `limit` at the latest, and reads what comes after `since`. That costs what
 * it finds, unless the revision has changed or `whole` is set.
 */
int extract_open(struct store *store, const struct journal_mark *since, int64_t limit, bool whole,
                 struct extract **out);
void extract_free(struct extract *extract);
DEFINE_AUTO(extract, extract_free)

/* Some events in a row. Segments that follow each other may be joined into one. */
struct segment {
    GByteArray *events;
    uint64_t count;
    int64_t last; /* the time of the last */
};

/* Moves the next events, none of them later than `until`, into an empty segment. */
int extract_take(struct extract *extract, int64_t until, struct segment *segment);

/* A follower is a store that takes its history from a journal alone. Any other change is -EROFS. */
struct journal_position {
    uint64_t generation; /* which sequence it follows; 0 if it has to start over */
    uint64_t events;     /* how many of them it has */
    int64_t until;       /* the last instant that it is known to have whole */
};

/* Hears of each change to the live tree, once it is made and no lock is held. */
struct journal_watcher {
    void (*changed_name)(void *context, uint64_t dir, const char *name);
    void (*changed_inode)(void *context, uint64_t inode);
    void *context;
};

/* Makes a follower of a store that has no history, or finds that it is one. Else -ENOTEMPTY. */
int follower_begin(struct store *store);
bool store_is_follower(const struct store *store);
int store_refuse_follower(const struct store *store);
struct journal_position follower_position(struct store *store);

/*
 * Applies a segment, but for its first `skip` events, in one write. Its bytes are not trusted: an
 * event that does not fit what is there, or is later than `to->until`, is -EBADMSG. `to->events`
 * must be the count that this leads to. `watcher` may be NULL.
 */
int follower_replay(struct store *store, struct bytes segment, uint64_t skip,
                    const struct journal_position *to, const struct journal_watcher *watcher);

/* Replaces the notes with packed ones, which are not trusted. Says whether any changed. */
int follower_set_notes(struct store *store, struct bytes notes, bool *changed);

/* Has `fill` replay a sequence into a new follower, and takes that one's history. */
int follower_start_over(struct store *store, bool drops_content,
                        int (*fill)(void *context, struct store *fresh), void *context,
                        const struct journal_watcher *watcher);

/* Makes a follower an ordinary store, at that revision, durably. */
int follower_end(struct store *store, uint64_t revision);
