/* Making a store forget a remote, without losing the way to what it has evicted. */
#pragma once

#include "remote/sources.h"

/*
 * Deletes, durably, each bond with the address's name and endpoint, and makes no request there.
 * While content is evicted it is -EBUSY, unless the tables of a remote that stays list all of it.
 */
int forget_remote(struct store *store, struct sources *sources, const struct address *address,
                  struct patience patience, const struct progress *progress);
