/*
 * Whoever follows all content has to read each root, to learn whether it is a list. History gives
 * the roots by name, which is at random for the disk. Most are chunks, and those are found here in
 * the order of their ids, at a fraction of the cost.
 */
#pragma once

#include "store/id_set.h"
#include "store/store.h"

/* Gives roots of entries that are chunks: all of them, or none if a root is damaged. */
int roots_find_chunks(struct store *store, const struct db_snapshot *snapshot,
                      const struct progress *progress, struct id_set **out);
