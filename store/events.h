/* The beginnings and ends of versions in the order of time, a batch at a time. */
#pragma once

#include "store/history.h"

struct events;

/*
 * Gathers the events after `*position` and advances that: to the last instant of `history`, or less
 * far if there are very many. The batch does not need `history` afterwards.
 *
 * The query's window is not used. QUERY_BEGAN and QUERY_ENDED choose the kinds of event, by default
 * both, and QUERY_DELETED chooses the ends that leave a path absent.
 */
int events_gather(struct history *history, const struct query *asked, int64_t *position,
                  struct events **out);
void events_free(struct events *events);
DEFINE_AUTO(events, events_free)

/* Within an instant, ends come before beginnings, and then the order is that of the paths. */
int events_visit(struct events *events, edge_visitor *visit, void *context);

/* A number that tells this store, and its copies, from all others. */
uint64_t events_source(const struct store *store);
