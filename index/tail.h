/*
 * The tail: the events that a snapshot holds and that are not folded in it.
 *
 * Readers share one copy of the log in memory. It only grows, so it is read without a lock: each
 * reader adds the events that its snapshot has beyond the copy, and ignores those that it lacks.
 */
#pragma once

#include "index/updates.h"

#include <stdatomic.h>

struct log_copy;

/* Holds the copy that the next reader is likely to need. */
struct tail_cache {
    pthread_mutex_t lock;
    struct log_copy *copy; /* under `lock`, as is adding to any copy */
};

void tail_cache_empty(struct tail_cache *cache);

struct tail {
    struct mark mark;
    uint64_t last;         /* the highest serial in the snapshot */
    struct log_copy *copy; /* NULL if there are no events */
};

int tail_open(struct tail_cache *cache, struct db *db, const struct db_snapshot *snapshot,
              struct tail *out);
void tail_close(struct tail *tail);

/* Declares a tail that is closed when it goes out of scope. */
#define AUTO_TAIL __attribute__((cleanup(tail_close))) struct tail

/*
 * The end that the tail gives to an interval whose begin is folded: TIME_NEVER if none, and its own
 * begin if it was taken back.
 */
int64_t tail_end_of(const struct tail *tail, const struct interval *interval);

/* Whether its last endpoint, which is the begin of an open one, is folded. */
bool tail_is_after(const struct tail *tail, const struct interval *interval);

/* Visits, in no order, the intervals that have that endpoint both in the tail and in the window. */
int tail_visit(const struct tail *tail, uint64_t scope, struct window window,
               enum endpoint endpoint, interval_visitor *visit, void *context);
