/*
 * Finding the candidates for a query: the cheapest way to come upon every version that could match,
 * and upon none twice. This is the one place where entries become versions.
 */
#pragma once

#include "store/stays.h"

/* An entry, cut to a stay. */
struct candidate {
    struct version version; /* without details */
    const struct stay *stay;
    const struct interval *interval;
    const struct entry *entry; /* or NULL, if the index was enough */
};

typedef int candidate_visitor(void *context, struct candidate *candidate);

struct search {
    struct history *history;
    const char *path;
    enum query_depth depth;
    struct window window;
    enum {
        SEEK_LIVE,
        SEEK_BEGINS,
        SEEK_ENDS,
    } seek;            /* what must lie in the window */
    uint32_t unwanted; /* type_bit()s; their paths need not be worked out */
    enum plan plan;
    candidate_visitor *visit;
    void *context;
};

/* Visits versions at that path and depth: all that were sought, and perhaps others. */
int search_run(const struct search *search);
