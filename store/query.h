/* Answers to queries. Every view and every command gets its versions here. */
#pragma once

#include "store/history.h"

/*
 * Visits the versions that match, once each, in no order. A window that passes now ends now. If
 * removed versions might have matched, history_gaps() grows.
 */
int query_visit(struct history *history, const struct query *query, version_visitor *visit,
                void *context);

/* The same, ordered by begin and then path. A large answer is sorted on the store's disk. */
int query_visit_sorted(struct history *history, const struct query *query, version_visitor *visit,
                       void *context);
