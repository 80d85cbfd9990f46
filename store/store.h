/*
 * A store: a directory that holds a tree and all its history. It works without a mount.
 *
 * store/tree.h reads and changes the live tree; store/history.h and store/query.h read the past.
 * A store may be used from any thread, and is open in one process at a time.
 */
#pragma once

#include "lib/version.h"
#include "store/objects.h"

#include <sys/statvfs.h>

#define STORE_FORMAT 1

struct store;

/*
 * Opens the store at `path`. With `create`, a missing or empty directory becomes a store. Fails,
 * with a message and without changing anything, with -ENOENT if there is nothing at `path`, -EINVAL
 * if it is not a store, -ENOTSUP if its format is newer, and -EBUSY at once if it is in use.
 */
int store_open(const char *path, bool create, struct store **out);

enum store_purpose {
    STORE_TO_USE,
    STORE_TO_REINDEX, /* damaged files of the index are salvaged; store_reindex() must follow */
    STORE_TO_REPAIR,  /* all damaged files are; store_repair() must follow */
};

/* Like store_open(). If there was damage, the store refuses all else until that has followed. */
int store_open_for(const char *path, enum store_purpose purpose, struct store **out);

/* Fails until that has followed. */
int store_admit(const struct store *store);

/* Puts everything on disk and frees the store, also if that fails. */
int store_close(struct store *store);
DEFINE_AUTO(store, store_close)

const char *store_path(const struct store *store); /* absolute, with no links in it */
uid_t store_owner(const struct store *store);
struct objects *store_objects(struct store *store);

/* The later of the clock and the last save. It never runs backwards. */
int64_t store_now(struct store *store);

/* Now, as an instant later than any that was given out before: one at which a save may begin. */
int64_t store_tick(struct store *store);

/* Makes every save so far survive power loss. The store does this by itself within seconds. */
int store_sync(struct store *store);

/* The room on the store's disk, as its users should see it. */
int store_room(struct store *store, struct statvfs *out);

/*
 * Brackets work that frees room, such as pruning: in between, it may use the margin and the reserve
 * that a full disk denies to all else. Begin with no lock, cursor or snapshot held; end only if
 * that succeeded. The room is small, so give each part back, by compacting it, before the next.
 */
int store_begin_freeing(struct store *store);
void store_end_freeing(struct store *store);

struct tender {
    void (*settle)(void *context);       /* waits for the saves that have returned to writers */
    void (*changed_past)(void *context); /* hears of each removal, a command's too */
    void *context;
};

/* Has the store apply its rules and store deltas in the background. NULL ends that, and waits. */
void store_tend(struct store *store, const struct tender *tender);

/* Builds the index anew from the stored entries. Saves wait meanwhile; readers do not. */
int store_reindex(struct store *store, unsigned jobs, const struct progress *progress);

struct store_summary {
    int64_t first_save, last_save; /* TIME_DAWN if there is none */
    uint64_t saves;                /* states recorded under a name, directories aside */
    uint64_t files, directories;   /* names in the live tree; the top is not counted */
    uint64_t live_bytes;           /* the sizes of those files */
};

void store_summarize(struct store *store, struct store_summary *out);

/* Small named values that are kept with the store, in order with its saves. -ENOENT if unset. */
int store_get_note(struct store *store, const char *name, GBytes **out);
int store_set_note(struct store *store, const char *name, struct bytes value);
int store_delete_note(struct store *store, const char *name);

/* Visits the notes whose names start with `prefix`, by name. */
typedef int note_visitor(void *context, const char *name, struct bytes value);
int store_visit_notes(struct store *store, const char *prefix, note_visitor *visit, void *context);
