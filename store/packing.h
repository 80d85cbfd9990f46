/*
 * Going through history to store its content more tightly. Each function takes up where it left
 * off, also in an earlier process, and needs the store's `tidying`. It reports progress before each
 * content, so it can be stopped at once; and it stops with -ENOSPC rather than fill the disk.
 */
#pragma once

#include "store/store.h"

/* Stores what had ended by `until` as deltas against what its path held next. */
int pack_superseded(struct store *store, int64_t until, const struct progress *progress);

/* Compresses harder what has not become a delta. */
int pack_the_rest(struct store *store, const struct progress *progress);
