/* Giving room back: removing versions, then the content that nothing holds, then its bytes. */
#pragma once

#include "store/removal.h"

/*
 * Holds the store's `tidying` until the end of the enclosing block, and has the work in the
 * background give way. Meanwhile nobody else removes or rewrites versions or content.
 */
#define TIDYING(store)                                                                             \
    __attribute__((cleanup(mutex_cleanup), unused)) pthread_mutex_t *G_PASTE(held_, __LINE__) =    \
        store_take_tidying(store)

pthread_mutex_t *store_take_tidying(struct store *store);

enum reclaim {
    RECLAIM_IF_WORTH_IT, /* leaves small change for a later time */
    RECLAIM_NOW,      /* the room is free on return, but for what a running command still reads */
    RECLAIM_FOR_GOOD, /* the bytes are in no file or cache; whoever still reads them fails */
};

struct reclaimed {
    struct removed removed;
    uint64_t bytes; /* that the deleted content took on disk */
};

/* Removes what the judge condemns, unless it is NULL, and reclaims. Needs TIDYING(). */
int store_reclaim(struct store *store, struct judge *judge, enum reclaim how,
                  const struct progress *progress, struct reclaimed *out);

/* Makes the store as small as it can be without removing a version. Needs TIDYING(). */
int store_compact(struct store *store, const struct progress *progress);
