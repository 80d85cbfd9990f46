/*
 * A slice of a bulk build: the endpoints of a range of scopes, or of a stretch of time in
 * INDEX_ALL. It is sorted, and then written as tables, apart from every other slice.
 */
#pragma once

#include "index/mrst.h"

#include <stdatomic.h>

/* What all slices of a build share. */
struct build {
    struct db *db;
    uint8_t generation;
    int64_t horizon;
    size_t memory;     /* for each of a slice's buffers */
    struct mrst *tree; /* of INDEX_ALL, once every slice is sorted */
    _Atomic uint64_t done;
    atomic_int error; /* once set, every slice gives up */
};

struct slice;

/* The slice that has the endpoints of INDEX_ALL in `range`, or else the scopes in it. */
struct slice *slice_new(struct build *build, bool all, struct window range);
void slice_free(struct slice *slice);

/* Scopes are ranged as signed numbers, in their order. */
static inline int64_t scope_rank(uint64_t scope)
{
    return (int64_t)(scope ^ (UINT64_C(1) << 63));
}

/* Takes what is the slice's of an interval. Each endpoint adds 1 to `done`. */
int slice_add(struct slice *slice, const struct interval *interval);

/* Ends the adding. A slice of INDEX_ALL then has its leaves. */
int slice_sort(struct slice *slice);
const struct mrst *slice_leaves(const struct slice *slice);

/* Loads the slice's keys into the database. Each endpoint adds 1 to `done`. */
int slice_write(struct slice *slice);
