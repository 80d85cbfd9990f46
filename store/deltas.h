/*
 * Stores superseded content more tightly, off the write path. No content or id changes by it, so
 * it is safe beside saves and reads, and may be cut short or done twice. It waits for a collector.
 */
#pragma once

#include "lib/version.h"
#include "store/objects.h"

/*
 * Stores the chunks of `older` that `newer` lacks as deltas against those that took their place,
 * or else compresses them harder. With `newer` NULL it does only the latter, which suits content
 * that was deleted or is current. Give a path's versions oldest first: that packs best.
 *
 * It costs milliseconds for each changed chunk, and leaves alone a change of more than 64 MiB.
 * Content that has been collected meanwhile is -EIO, and nothing is harmed.
 */
int deltas_store(struct objects *objects, const struct content *older, const struct content *newer);
