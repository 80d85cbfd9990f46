/*
 * Fetching objects for a store, from whichever of its remotes has them. Safe in any thread.
 *
 * A remote is reached with the address that was last offered for it, until that one's keys are
 * refused; or else with the one in its bond and the keys in the daemon's environment. The store's
 * owner can write anything into a bond, so a daemon that runs as someone else goes only to
 * addresses that were offered.
 */
#pragma once

#include "remote/bond.h"
#include "store/freight.h"

struct sources;

struct sources *sources_new(struct store *store, struct patience patience);
void sources_free(struct sources *sources);

void sources_offer(struct sources *sources, const struct address *address);

/* Opens a bond's remote for the caller's own use. Makes no request. */
int sources_reach(struct sources *sources, const struct bond *bond, struct patience patience,
                  struct remote **out);

/* An object_source. */
int sources_fetch(void *context, uint64_t id, GBytes **record);

/* Forgets what was fetched ahead. */
void sources_forget(struct sources *sources);
