/* What a removal would come to, for each of a judge's requests. It reads every entry. */
#pragma once

#include "store/judge.h"
#include "store/shares.h"

/* Each array has an element for each request. Directories are not counted. */
struct survey {
    uint64_t *versions, *bytes; /* how many would go, and the sum of their sizes */
    uint64_t *freed;            /* what the content that only they hold takes on disk */
    struct shares *shares;
};

struct survey_plan {
    struct judge *judge;
    size_t requests;
    bool jointly; /* count the judge's requests as one */

    /* Hears of each version that stays but shares content with one that goes. May be NULL. */
    version_visitor *visit_sharer;
    void *context;
};

/* Needs the store's `tidying`, from before `history` was opened. */
int survey_take(struct history *history, const struct survey_plan *plan,
                const struct progress *progress, struct survey **out);
void survey_free(struct survey *survey);
DEFINE_AUTO(survey, survey_free)
