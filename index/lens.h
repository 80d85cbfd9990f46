/* One thread's look at one generation of the index. It lends out cursors, so that few are made. */
#pragma once

#include "index/block.h"

/* What a key holds. This byte follows the generation, and the scope follows it. */
enum part {
    PART_OPEN = 'o',   /* the open intervals, by begin */
    PART_BEGINS = 'b', /* EPI: the ended intervals, by begin */
    PART_ENDS = 'e',   /* EPI: the same, by end */
    PART_LEAVES = 'l', /* MRST: the leaves */
    PART_NODES = 'n',  /* MRST: the intervals that each node lists, by end */
};

enum {
    PART_COUNT = 5,
    PART_PREFIX_SIZE = 10, /* what put_part() writes */
    INDEX_KEY_MAX = 64 + INTERVAL_NAME_MAX,
};

extern const enum part PARTS[PART_COUNT];

enum db_family part_family(enum part part);
void put_part(struct writer *key, uint8_t generation, enum part part, uint64_t scope);

struct lens {
    struct db *db;
    const struct db_snapshot *snapshot;
    uint8_t generation;
    struct cost *cost;
    struct probe *idle[DB_FAMILIES];
};

void lens_clear(struct lens *lens);

/* Declares a lens that is cleared when it goes out of scope. */
#define AUTO_LENS __attribute__((cleanup(lens_clear))) struct lens

/* A borrowed cursor, with room to unpack the block that it is on. */
struct probe {
    struct lens *lens;
    enum db_family family;
    struct db_cursor *cursor;
    struct probe *next_idle;
    struct interval rows[BLOCK_ROWS];
};

struct probe *probe_take(struct lens *lens, enum part part, struct bytes prefix);
void probe_return(struct probe *probe);
DEFINE_AUTO(probe, probe_return)

/* The value under the cursor, which is counted as read. */
struct bytes probe_value(struct probe *probe);

/* Takes finished keys: into a batch, or into the tables of a bulk build. */
struct sink {
    int (*put)(void *context, enum part part, struct bytes key, struct bytes value);
    void *context;
};

struct sink batch_sink(struct db_batch *batch);
