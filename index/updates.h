/*
 * The log, which takes one key for each endpoint, and the mark, which says how far it is folded.
 *
 * 1. Events are numbered in the order in which they are written. So a snapshot holds exactly those
 *    up to some serial, which lets readers share one copy of them.
 * 2. Events are folded in the order of their time, and then of their serial.
 * 3. An interval is taken back by an end at its own begin.
 */
#pragma once

#include "index/block.h"

struct event {
    uint64_t serial;
    struct interval interval; /* open if this is its begin */
};

enum {
    EVENT_SIZE_MAX = 4 * VARINT_MAX + 3 + INTERVAL_NAME_MAX
};

static inline bool event_begins(const struct event *event)
{
    return event->interval.end == TIME_NEVER;
}

static inline int64_t event_time(const struct event *event)
{
    return event_begins(event) ? event->interval.begin : event->interval.end;
}

void put_interval(struct writer *out, const struct interval *interval);

/* Reads the rest of `in`, into which the name then points. */
int get_interval(struct reader *in, struct interval *out);

struct mark {
    uint8_t generation; /* 0 or 1: the first byte of the keys that are in use */
    uint64_t first;     /* no event with a lower serial matters */
    int64_t time;       /* these two are of the last event that was folded */
    uint64_t serial;
};

#define MARK_NEW ((struct mark){.first = 1, .time = TIME_DAWN})

static inline bool is_folded(const struct mark *mark, const struct event *event)
{
    int64_t time = event_time(event);
    return time < mark->time || (time == mark->time && event->serial <= mark->serial);
}

int mark_get(struct db *db, const struct db_snapshot *snapshot, struct mark *out);
void mark_put(struct db_batch *batch, const struct mark *mark);

void updates_put(struct db_batch *batch, const struct event *event);

/* Deletes the events with serials in [from, to). */
void updates_drop(struct db_batch *batch, uint64_t from, uint64_t to);

struct db_cursor *updates_cursor(struct db *db, const struct db_snapshot *snapshot);

/* The highest serial in the log, or 0. */
int updates_last(struct db_cursor *log, uint64_t *out);

typedef int event_visitor(void *context, const struct event *event);

/* Visits the events from a serial on. */
int updates_visit(struct db_cursor *log, uint64_t from, event_visitor *visit, void *context);
