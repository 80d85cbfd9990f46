/* Comparing the tree at two instants, at a cost that follows what changed between them. */
#pragma once

#include "store/history.h"

/*
 * A path whose version at one instant is not its version at the other. The two may still hold the
 * same state. A side is NULL where the path is absent, or in a gap.
 */
struct difference {
    const char *path;
    const struct version *before, *after;
};

typedef int difference_visitor(void *context, const struct difference *difference);

/*
 * Visits each path that differs between the first and the last instant of the query's window, once,
 * in the order of strcmp(), so a directory comes before what is in it. The top is never visited.
 *
 * Of the query only `window`, `paths`, `depth`, `types`, `names`, `excludes` and `details` count;
 * as ever, directories are left out unless `types` asks for them. history_gaps() grows if a side
 * was removed, and history_pruned() tells for which path. A large answer is sorted on the store's
 * disk.
 */
int compare_visit(struct history *history, const struct query *query, difference_visitor *visit,
                  void *context);
