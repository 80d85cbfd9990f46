/*
 * One change to the tree: a batch that moves entries, places, the index and the totals together.
 *
 * 1. A change holds the store's lock from its start to its release, and reads the store as it was
 *    at the start: nothing in the batch shows until it is committed.
 * 2. A change that is released without a commit leaves no trace.
 * 3. Nothing stored is ever empty: what would end at the instant it began is taken back instead.
 */
#pragma once

#include "store/lookup.h"

struct change {
    struct store *store;
    struct db_batch *batch;
    const struct act *act;
    int64_t time;
    struct totals totals;
    uint64_t promise_settled; /* the inode whose promise this change removes, if any */
};

int change_start(struct store *store, const struct act *act, struct change **out);
int change_commit(struct change *change);
void change_release(struct change *change);
DEFINE_AUTO(change, change_release)

/* Begins an entry with the inode's state, under a name that the inode has a place for. */
void change_begin_entry(struct change *change, uint64_t dir, const char *name,
                        const struct inode *inode);
void change_end_entry(struct change *change, const struct entry *entry, enum ending ending);

/* Begins or ends both the entry and the place. */
void change_begin_name(struct change *change, uint64_t dir, const char *name,
                       const struct inode *inode, bool moved);
int change_end_name(struct change *change, const struct entry *entry, enum ending ending);

/* Writes a directory's inode, and records its mtime as of this change. */
void change_put_directory(struct change *change, const struct inode *directory);

void change_drop_promise(struct change *change, uint64_t inode);
