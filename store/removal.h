/*
 * Removing versions from history. It goes in amendments, each of which leaves a sound store, so it
 * may be cut short anywhere and done again. Content is left for store/reclaim.h.
 *
 * 1. What stays reads as before: an entry is cut around the versions that go.
 * 2. A run of removed versions of a name leaves one gap.
 * 3. A file's place goes with the last of its entries.
 * 4. A directory goes one whole place at a time, and only once nothing but gaps is in it. Its gap
 *    then stands for those too.
 */
#pragma once

#include "store/judge.h"

struct removed {
    uint64_t versions; /* directories aside */
    uint64_t batches;  /* that changed anything */
};

/*
 * Removes what the judge condemns, and adds that to `out`, also after a failure. Needs the store's
 * `tidying`. Returns VISIT_STOP early if the disk is so full that room has to be reclaimed first.
 */
int store_remove(struct store *store, struct judge *judge, const struct progress *progress,
                 struct removed *out);
