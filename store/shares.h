/*
 * Which objects would be freed by which requests to remove something: a request frees an object if
 * it removes every holder. It takes four bytes for each object, whatever the number of requests.
 */
#pragma once

#include "lib/version.h"
#include "store/id_set.h"
#include "store/objects.h"

struct shares;

/* Takes over `chunks`, the ids of objects that need not be read to learn that they list nothing. */
struct shares *shares_new(struct objects *objects, struct id_set *chunks);
void shares_free(struct shares *shares);
DEFINE_AUTO(shares, shares_free)

/*
 * Adds a holder, with the requests that would remove it: uint32_t, ascending. Sets `wanted` if the
 * content has a chunk in common with one that a request removes, provided those were added first.
 */
int shares_add(struct shares *shares, const struct content *content, const GArray *requests,
               bool *wanted);

/* Adds to each request's element of `bytes` the size of what it frees and the store still has. */
int shares_weigh(struct shares *shares, uint64_t *bytes);
