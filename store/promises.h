/*
 * Promises bridge the time between a writer's close, which must not be lost once it has returned,
 * and the moment when the daemon learns that it was the last close, and saves.
 */
#pragma once

#include "store/change.h"

/* Commits a change along with a promise, which replaces any other for its inode. */
int promise_commit(struct change *change, const struct promise *promise);

/* The time of the earliest promised save, or TIME_NEVER. Needs the store's lock. */
int64_t promises_earliest(struct store *store);

/* Makes the saves that a dead process promised, and removes the files that it never saved. */
int promises_recover(struct store *store);
