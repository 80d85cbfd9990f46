/* Giving a remote a new head when its own is damaged or lost, from what its packs say. */
#pragma once

#include "remote/remote.h"

/*
 * Only for the store that wrote there last, and only if no piece may be a later writer's. The new
 * head lists every pack whose table is sound, and no history: that is for the next push to send.
 */
int salvage(struct store *store, struct remote *remote, const struct progress *progress);
