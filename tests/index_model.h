/* An index in a scratch database, beside a plain array of what it should hold. */
#pragma once

#include "index/index.h"

/* An interval's `value` tells its place in the array. */
struct model {
    char *directory;
    struct db *db;
    struct index *index;
    struct db_batch *batch;
    GArray *intervals; /* those that were taken back or removed have `end` equal to `begin` */
    GStringChunk *names;
};

struct model *model_new(void);
void model_free(struct model *model);
DEFINE_AUTO(model, model_free)

void model_reopen(struct model *model);

static inline struct interval *model_at(const struct model *model, size_t id)
{
    return &g_array_index(model->intervals, struct interval, id);
}

/* Adds to the array alone, and returns the new interval's place. */
size_t model_add(struct model *model, struct interval interval);

/* These change both. An end at the begin takes the interval back. */
size_t model_begin(struct model *model, int64_t time, uint64_t scope, struct bytes name);
void model_end(struct model *model, size_t id, int64_t time);

/* These first write the changes so far. */
void model_write(struct model *model);
void model_fold(struct model *model, int64_t horizon);
void model_rebuild(struct model *model, int64_t horizon, unsigned jobs);

/* Removes ended intervals, given by their places, and then adds `gap` unless that is NULL. */
int model_revise(struct model *model, const size_t *ids, size_t count, const struct interval *gap);

/* What index_verify() finds. */
struct faults {
    uint64_t of_kind[INDEX_DAMAGED + 1];
    uint64_t total;
    const char *where; /* of the last one */
    uint64_t value;    /* of the last one that had an interval */
};

struct faults model_verify(struct model *model);

/* An interval_source, given an array of intervals. */
int model_source(void *intervals, interval_visitor *visit, void *context);

/* The index and the array as they were at one moment. */
struct moment {
    struct db_snapshot *snapshot;
    struct index_reader *reader;
    GArray *intervals;
    struct cost cost;
};

struct moment *moment_new(struct model *model);
void moment_free(struct moment *moment);
DEFINE_AUTO(moment, moment_free)

/* Opens the reader if that has not happened yet. */
struct index_reader *moment_reader(struct moment *moment, struct index *index);

/* Asserts that every plan, and every other question, agrees with a scan of the array. */
void moment_check(struct moment *moment, struct index *index, uint64_t scope, struct window window);

/* The same for windows and scopes that are picked at, and right beside, random intervals. */
void moment_probe(struct moment *moment, struct index *index, GRand *random, unsigned questions);
void model_probe(struct model *model, GRand *random, unsigned questions);

/* Counts intervals into a uint64_t. */
int count_interval(void *count, const struct interval *interval);
