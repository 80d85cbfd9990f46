/*
 * The record of what removals have rewritten, from which a copy of the store learns what it has to
 * fetch again. Each batch of a removal has the next serial, and is recorded in its own write.
 */
#pragma once

#include "store/store.h"

/*
 * Gives the latest serial, which is 0 before any removal, and the disjoint `struct window`s, in
 * order, that hold every begin and end of the entries and places that batches after `serial` have
 * deleted or added. The windows may hold more than that. `snapshot` may be NULL.
 */
int rewrites_since(struct store *store, const struct db_snapshot *snapshot, uint64_t serial,
                   uint64_t *latest, GArray **windows);

/* What all removals come to. */
struct rewritten {
    int64_t entries; /* how many fewer there are, gaps and directories aside */
    int64_t until;   /* no gap ends after this */
};

int rewrites_sum(struct store *store, const struct db_snapshot *snapshot, struct rewritten *out);

/* Records a batch that rewrites at those `times` and leaves `entries` fewer. One at a time. */
int rewrites_put(struct store *store, struct db_batch *batch, const GArray *times, int64_t entries);
