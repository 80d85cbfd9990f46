/* What the files that implement index/index.h share. */
#pragma once

#include "index/mrst.h"
#include "index/tail.h"

enum {
    FOLD_EVENTS = 8192, /* how many are worth a fold */
    NAME_CHUNK_SIZE = 64 << 10,
};

struct index {
    struct db *db;
    _Atomic uint64_t next_serial;
    _Atomic uint64_t first_serial; /* these two follow the stored mark */
    _Atomic int64_t folded_time;
    struct tail_cache tails;

    pthread_mutex_t editing;          /* held while lists, leaves or the mark are changed */
    uint64_t tombstones[DB_FAMILIES]; /* under `editing`: blocks deleted since the last sweep */
};

/* Writes the batch together with a new mark. */
int index_write_mark(struct index *index, struct db_batch *batch, const struct mark *mark);

struct index_reader {
    struct lens lens;
    struct tail tail;
    struct cost unreported; /* for a caller that wants no cost */
};

static inline struct list list_of(const struct lens *lens, enum part part, uint64_t scope)
{
    return (struct list){lens->generation, part, scope};
}

/* Makes the interval's name last as long as `names`. */
static inline void keep_name(GStringChunk *names, struct interval *interval)
{
    interval->name.data = (const uint8_t *)g_string_chunk_insert_len(
        names, (const char *)interval->name.data, (gssize)interval->name.size);
}
