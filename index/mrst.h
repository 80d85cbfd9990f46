/*
 * The shape of a scope's segment tree: its leaves, and the nodes at which an interval is listed.
 *
 * 1. A leaf spans the instants [start, bound), and counts the endpoints in (start, bound]. The
 * first leaf also counts those at its start. The last one is unbounded.
 * 2. Once a leaf has counted LEAF_ENDPOINTS, it is sealed at its latest endpoint as soon as a later
 *    one comes. So however many share an instant, fewer than LEAF_ENDPOINTS precede its latest.
 * 3. Bounds never move, and a new one is not before any end in the tree. So an interval's nodes
 *    follow from its endpoints, and stay the same as the tree grows to the right.
 * 4. An ended interval is listed at the fewest nodes that together span the leaves strictly between
 *    those of its first and last instants. In those two leaves it is found through EPI.
 */
#pragma once

#include "index/edit.h"

enum {
    LEAF_ENDPOINTS = 1024
};

/* Endpoints that were ever folded. Removing an interval does not lower it. */
struct tally {
    uint64_t begins, ends;
};

struct leaf {
    uint64_t position;
    int64_t start, bound; /* `bound` is TIME_NEVER for the last leaf */
    int64_t latest;       /* of the endpoints counted here; the same as `bound`, once sealed */
    struct tally before;  /* in earlier leaves */
    struct tally through; /* in those and this one */
};

/* The leaf under the probe's cursor. */
int leaf_read(struct probe *probe, struct leaf *leaf);

/* The first leaf with a bound after `time`, or the last. -ENOENT if the scope has no leaf. */
int leaf_find(struct lens *lens, uint64_t scope, int64_t time, struct leaf *out);

/* Roughly the tally at or before `time`, given the leaf that leaf_find() gives for it. */
struct tally leaf_tally(const struct leaf *leaf, int64_t time);

/* Some of the leaves of one scope: the last, any new ones, and those that were looked up. */
struct mrst {
    struct lens *lens; /* NULL for a tree that is all in memory */
    uint64_t scope;
    GArray *leaves;      /* by position */
    uint64_t first_live; /* the position of the first leaf that may differ from what is stored */
};

struct mrst *mrst_new(uint64_t scope);
int mrst_load(struct lens *lens, uint64_t scope, struct mrst **out);
void mrst_free(struct mrst *tree);
DEFINE_AUTO(mrst, mrst_free)

/* Counts endpoints at `time`, which is not before any so far. -1 begins takes one back. */
void mrst_count(struct mrst *tree, int64_t time, int begins, int ends);

/* Adds the leaves of a tree in memory, all of whose endpoints are later. */
void mrst_append(struct mrst *tree, const struct mrst *later);

int mrst_write(const struct mrst *tree, uint8_t generation, struct sink sink);

typedef int node_visitor(void *context, struct node node, const GArray *changes);

/* Deals out changes of ended intervals to their nodes, keeping their order within each. */
int mrst_deal(struct mrst *tree, const GArray *changes, node_visitor *visit, void *context);

/* Applies changes of ended intervals to EPI and to the nodes. Sorts `changes`. */
int mrst_edit(struct mrst *tree, struct editor *editor, GArray *changes);
