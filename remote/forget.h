/* Making a store forget a remote, without losing the way to what it has evicted. */
#pragma once

#include "remote/bond.h"

/*
 * Deletes, durably, each bond with that name and endpoint. Makes no request. While content is
 * evicted it is -EBUSY, unless a remote that stays is known to hold all of it.
 */
int forget_remote(struct store *store, const char *name, const char *endpoint,
                  const struct progress *progress);
