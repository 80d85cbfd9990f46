/*
 * Chains of deltas. Each chunk in one has a link, written in the same batch as its record, so that
 * chains can be followed without reading any chunk. Changing them takes the objects' upkeep lock.
 */
#pragma once

#include "store/objects_internal.h"

/* A chunk that is in no chain has a link of zeros, which is not stored. */
int link_get(struct objects *objects, uint64_t id, struct link *out);
void link_put(struct db_batch *batch, uint64_t id, struct link link);

/* Visits the links as they were at the call, by ascending id. */
int links_visit(struct objects *objects, int (*visit)(void *context, uint64_t id, struct link link),
                void *context);

/* Finds the whole chunk that `id` rests on, which may be itself, and how many deltas lead there. */
int chain_end(struct objects *objects, uint64_t id, uint64_t *end, unsigned *length);

/*
 * Stores a chunk again, as tightly as it can: against `link.base`, or whole if that is 0. Changes
 * nothing unless the record comes to less than `limit` bytes. The chain must have room for it.
 */
int chunk_rewrite(struct objects *objects, uint64_t id, struct link link, size_t limit);
