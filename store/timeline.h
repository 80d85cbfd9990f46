/* How many versions began, ended and were live in each step of a window. */
#pragma once

#include "lib/steps.h"
#include "store/history.h"

struct step_counts {
    uint64_t began, ended, live;
    uint64_t bytes;      /* the sizes of those that began */
    const char *program; /* that began and ended the most, judged by a sample of many; or "" */
};

typedef int step_visitor(void *context, const struct step_counts *counts);

/*
 * Visits the steps in order, of which there are at most STEPS_MAX. It reads the answer to the query
 * once, however far the steps overlap. Programs are named only if the query asks for details.
 */
int timeline_visit(struct history *history, const struct query *asked, const struct steps *steps,
                   step_visitor *visit, void *context);
