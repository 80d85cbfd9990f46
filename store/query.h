/* Answers to queries. Every view and every command gets its versions here. */
#pragma once

#include "store/history.h"

/*
 * Visits the versions that match, once each, in no order. A window that passes now ends now. If
 * removed versions might have matched, history_gaps() grows.
 */
int query_visit(struct history *history, const struct query *query, version_visitor *visit,
                void *context);

/* Puts the answers to any number of queries in the order of begin and then path. */
struct sorted;

struct sorted *sorted_new(struct store *store, bool details);
void sorted_free(struct sorted *sorted);
DEFINE_AUTO(sorted, sorted_free)

/* A version_visitor, whose context is a `struct sorted`. */
int sorted_add(void *context, const struct version *version);
int sorted_visit(struct sorted *sorted, version_visitor *visit, void *context);

/* Like query_visit(), but by begin and then path. A large answer is sorted on disk. */
int query_visit_sorted(struct history *history, const struct query *query, version_visitor *visit,
                       void *context);
