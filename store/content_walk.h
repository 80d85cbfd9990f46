/* Reading saved content: a tree whose leaves, all at one depth, are chunks. Holes are anywhere. */
#pragma once

#include "store/objects_internal.h"

/* What a visitor returns to have a list's refs visited. For a chunk or a hole it is as 0. */
enum {
    WALK_ENTER = VISIT_STOP + 1
};

/* `at` is where `ref` starts, counted from the start of the root. */
typedef int ref_visitor(void *context, struct ref ref, uint64_t at);

/* Visits the root, and then in order those refs of each entered list that meet [from, to). */
int content_walk(struct objects *objects, struct ref root, uint64_t from, uint64_t to,
                 ref_visitor *visit, void *context);

/* The range must lie within the root. */
int content_read(struct objects *objects, struct ref root, uint64_t offset, void *buffer,
                 size_t size);

/* Fetches the chunk that a cut at `offset` would split, in case it is evicted. */
int content_prepare_cut(struct objects *objects, struct ref root, uint64_t offset);

/* Finds the first offset in [from, to) that is in a hole, or that is not; or else gives `to`. */
int content_seek(struct objects *objects, struct ref root, uint64_t from, uint64_t to, bool hole,
                 uint64_t *out);
