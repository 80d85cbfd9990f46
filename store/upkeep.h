/* The work that a store does by itself: syncing its log and folding its index. Idle, it sleeps. */
#pragma once

#include "store/private.h"

struct upkeep *upkeep_start(struct store *store);

/* Waits for the work in hand, and frees. */
void upkeep_stop(struct upkeep *upkeep);

/* Call after each write. */
void upkeep_notice_write(struct upkeep *upkeep);

/* Folds into the tree whatever is old enough by `lag`. */
int upkeep_fold(struct store *store, int64_t lag);

/* store_reindex(), for a caller that holds `folding` and `lock`. */
int upkeep_rebuild(struct store *store, unsigned jobs, const struct progress *progress);
