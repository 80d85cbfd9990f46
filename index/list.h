/*
 * A list: intervals in order, stored as a run of blocks. The open intervals, both halves of EPI and
 * every node of MRST are lists.
 *
 * 1. A block's key is a bound: none of its rows is above it, and all of the next block's rows are.
 *    So one seek finds the block in which a row belongs.
 * 2. The block that takes new last rows has the highest bound there is. A list that stays short is
 *    therefore overwritten in place, and leaves no tombstones.
 */
#pragma once

#include "index/lens.h"

/* The node of MRST that spans the leaves from `position << level`, and 2^level of them. */
struct node {
    uint8_t level;
    uint64_t position;
};

struct list {
    uint8_t generation;
    enum part part;
    uint64_t scope;
    struct node node; /* for PART_NODES */
};

static inline enum endpoint list_order(const struct list *list)
{
    return list->part == PART_OPEN || list->part == PART_BEGINS ? ENDPOINT_BEGIN : ENDPOINT_END;
}

/* Orders by that endpoint, then by begin, scope, the name's size and the name. */
int row_compare(const struct interval *a, const struct interval *b, enum endpoint order);

/* Writes bytes that sort as row_compare() does. */
void put_row_order(struct writer *key, const struct interval *row, enum endpoint order);

void put_list_prefix(struct writer *key, const struct list *list);

/* The key of the block that has `row` as its bound or, given NULL, the highest bound. */
void put_list_key(struct writer *key, const struct list *list, const struct interval *row);

/* The intervals that begin in one window and end in another. */
struct box {
    struct window begins, ends;
};

#define WINDOW_ANY ((struct window){TIME_DAWN, TIME_NEVER})

/* Reads in order those rows of a list that are in a box. */
struct scan {
    struct probe *probe;
    struct list list;
    struct box box;
    const struct interval *row, *stop; /* what is left of the block at hand */
    bool finished;                     /* no further block is needed */
    int error;
};

/* Declares a scan that is closed when it goes out of scope. */
#define AUTO_SCAN __attribute__((cleanup(scan_close))) struct scan

struct scan scan_open(struct lens *lens, struct list list, struct box box);
void scan_close(struct scan *scan);
bool scan_refill(struct scan *scan);

/* The next row, which lasts until the next call; or NULL, and then `error` tells why. */
static inline const struct interval *scan_next(struct scan *scan)
{
    return scan->row != scan->stop || scan_refill(scan) ? scan->row++ : NULL;
}

int list_visit(struct lens *lens, struct list list, struct box box, interval_visitor *visit,
               void *context);

/* Raises `latest` to the list's last ordering endpoint at or before `time`. */
int list_latest(struct lens *lens, struct list list, int64_t time, int64_t *latest);
