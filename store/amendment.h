/*
 * One change to the past: a batch that moves entries, places, the index and the record of rewrites
 * together. Nothing else deletes from history.
 *
 * 1. An amendment holds the store's `removing` from its start to its release, and reads a snapshot.
 * 2. It may delete a record and then add one with the same key, but not the other way round.
 * 3. Saves go on meanwhile, so it touches open entries only between amendment_hold() and
 *    the commit.
 */
#pragma once

#include "store/stays.h"

struct amendment {
    struct store *store;
    struct history *history;
    struct db_batch *batch;
    GArray *removed, *added; /* of struct interval */
    GStringChunk *names;
    GHashTable *dirs; /* whose entries it changes */
    int64_t entries;  /* how many fewer it leaves, gaps and directories aside */
    bool holding;
};

int amendment_start(struct store *store, int64_t until, struct amendment **out);
void amendment_release(struct amendment *amendment);
DEFINE_AUTO(amendment, amendment_release)

void amendment_delete(struct amendment *amendment, const struct entry *entry);
void amendment_add(struct amendment *amendment, const struct entry *entry);
void amendment_delete_place(struct amendment *amendment, const struct place *place);

bool amendment_touches(const struct amendment *amendment, uint64_t dir);

/* How many intervals of the index it changes. */
size_t amendment_size(const struct amendment *amendment);

/* Holds back saves until the release. */
int amendment_hold(struct amendment *amendment);

/* Adds to `written` the size of the batch, roughly. Only the release may follow. */
int amendment_commit(struct amendment *amendment, uint64_t *written);
