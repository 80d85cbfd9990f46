/*
 * What the kernel has looked up in the past.
 *
 * 1. A node never changes, and lasts until the kernel forgets it, so a request needs no lock on it.
 * 2. A saved state is one node wherever it shows, so the kernel caches its bytes once. Its inode
 *    number comes from its serial.
 * 3. Any other node's inode number is a hash of how it is reached, but see fs/shelves.c. Its id
 *    also takes in the epoch, which moves on whenever the past is made to read otherwise.
 */
#pragma once

#include "fs/past.h"
#include "store/history.h"

enum past_kind {
    PAST_ROOT,      /* .past */
    PAST_SHELF,     /* at, during, changed or tags: its entries are times and windows */
    PAST_SHORTCUT,  /* a link from a name like `now` to what it means */
    PAST_DIRECTORY, /* of a view */
    PAST_STATE,     /* anything else in a view */
};

enum view {
    VIEW_AT,
    VIEW_DURING,
    VIEW_CHANGED,
    VIEW_TAGS,
};

struct past_node {
    uint64_t id, number;
    uint64_t lookups; /* under the table's lock */
    enum past_kind kind;
    enum view view;
    struct window window;
    struct state state;
    uint32_t links;
    unsigned epoch;
    struct holder holder; /* of a directory's path, if known; else its inode is 0 */
    uint64_t parent;      /* the id, and the inode number, of the directory that it was found in */
    uint64_t parent_number;
    const char *name; /* these two point behind `path` */
    const char *link;
    char path[]; /* whose history it shows */
};

DEFINE_AUTO(past_node, g_free)

/* These make a node that is in no table yet. */
struct past_node *past_root_new(struct mount *mount, uint64_t dir, const char *path,
                                const struct state *state);
struct past_node *past_node_new(const struct past_node *parent, enum past_kind kind,
                                const char *name, const char *path, const char *link);
struct past_node *past_state_new(const struct past_node *parent, const char *path,
                                 const struct version *version, uint32_t links);

/* The inode number that past_node_new() gives a directory. */
uint64_t past_number_in(uint64_t parent_number, const char *name);

/* What the kernel is told of a node. */
struct fuse_entry_param past_entry(const struct past_node *node);

/* Counts a lookup of the node, and takes it over. */
void past_node_publish(struct mount *mount, struct past_node *node);

/* The node of an id that the kernel is asking about. */
int past_node_find(struct mount *mount, uint64_t id, const struct past_node **out);

/* Whether what a node knows of history still holds. */
bool past_node_is_current(struct mount *mount, const struct past_node *node);

/* History is only for root and the store's owner. Others get -EACCES. */
int past_admit(fuse_req_t request);
