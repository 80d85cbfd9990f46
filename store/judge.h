/*
 * Choosing versions to remove. A judge is asked about versions, while it is entries that are
 * stored: one entry is several versions if a directory above it has moved.
 */
#pragma once

#include "store/stays.h"

struct judge {
    int64_t now; /* it is never asked about a version that ended after this */

    /* Reads anew what may have changed. May be NULL. */
    int (*refresh)(struct judge *judge);

    /*
     * Appends the number of each request that removes the version, which has only its times, its
     * path and its type. Most judges have just request 0. A stretch in which a path was absent is
     * judged the same way, to learn whether a gap may span it.
     */
    int (*condemn)(struct judge *judge, struct history *history, const struct version *version,
                   GArray *requests);

    void (*free)(struct judge *judge);
};

static inline void judge_free(struct judge *judge)
{
    judge->free(judge);
}

DEFINE_AUTO(judge, judge_free)

/* One version of an entry, as judged. */
struct verdict {
    const struct stay *stay;
    struct version version; /* without details */
    GArray *requests;       /* of uint32_t, ascending and distinct; empty if the version stays */
};

typedef int verdict_visitor(void *context, struct verdict *verdict);

/* Judges each version of an indexed entry, oldest first. */
int judge_entry(struct judge *judge, struct history *history, const struct entry *entry,
                verdict_visitor *visit, void *context);

/* Whether every version of the entry is to go, and whether any is. */
int judge_whole(struct judge *judge, struct history *history, const struct entry *entry, bool *all,
                bool *any);
