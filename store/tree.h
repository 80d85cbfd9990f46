/*
 * The live tree. Each change is one atomic write that also records it in history and the index.
 *
 * Errors are those of the matching system call. Permissions are the caller's business. Making the
 * name PAST_NAME is -EPERM.
 */
#pragma once

#include "store/store.h"

#include <limits.h>

#define TOP_INODE UINT64_C(1)

enum {
    TREE_LINKS_MAX = 65000,  /* names of one file */
    TREE_PATH_MAX = 1 << 20, /* bytes in the path of a directory whose history is read */
};

/* A file, directory or other thing in the live tree. Ids are never used twice. */
struct inode {
    uint64_t id;
    uint64_t serial; /* of its last save; 0 before the first */
    struct state state;
    uint32_t links;
    struct timespec atime, ctime;
    uint64_t dir; /* one of its names */
    char name[NAME_MAX + 1];
};

bool state_equal(const struct state *a, const struct state *b);

/* Who makes a change, and when it takes effect. */
struct act {
    struct who who;
    enum {
        ACT_NOW,
        ACT_SINCE, /* at `time`, or as soon after it as leaves every answer given so far true */
        ACT_AT,    /* at `time` exactly, or -ERANGE if that is before the last save. Many changes
                      may share the instant; a later one overrides an earlier one. */
    } when;
    int64_t time;

    /*
     * For a caller that the kernel's locks do not cover: unless 0, the inodes that are meant to
     * lose a name and to be renamed. Finding another one there is -ESTALE.
     */
    uint64_t displaces, moves;
};

int tree_inode(struct store *store, uint64_t id, struct inode *out);
int tree_find(struct store *store, uint64_t dir, const char *name, uint64_t *id);
int tree_lookup(struct store *store, uint64_t dir, const char *name, struct inode *out);

/* The present path of an inode, from the top. */
int tree_path(struct store *store, uint64_t id, char **out);

/* A name in a directory. Its cookie, at least TREE_FIRST_COOKIE, depends on the name alone. */
struct tree_name {
    const char *name;
    uint64_t cookie;
    uint64_t inode;
    uint32_t mode;
};

enum {
    TREE_FIRST_COOKIE = 16
};

typedef int tree_visitor(void *context, const struct tree_name *name);

/* Visits the names with a cookie above `after`, by cookie. The visitor may change the tree. */
int tree_list(struct store *store, uint64_t dir, uint64_t after, tree_visitor *visit,
              void *context);

enum {
    TREE_REPLACE = 1 << 0, /* take the place of whatever has the name, an empty directory too */
    TREE_UNSAVED = 1 << 1, /* stay out of history, and vanish in a crash, until saved or promised */
    TREE_RESERVED = 1 << 2, /* keep `inode->id`, which came from tree_reserve() */
};

/* An id for an inode that has no name yet, and of which nothing is stored until it gets one. */
uint64_t tree_reserve(struct store *store);

/* Makes a new inode from `inode->state` and `inode->atime`, and fills in the rest. */
int tree_create(struct store *store, const struct act *act, uint64_t dir, const char *name,
                unsigned flags, struct inode *inode);

/* Gives a saved inode another name. `flags` may hold TREE_REPLACE. */
int tree_link(struct store *store, const struct act *act, uint64_t id, uint64_t dir,
              const char *name, unsigned flags, struct inode *out);

/* Removes a name of any type. `out` gets its inode as that leaves it. */
int tree_remove(struct store *store, const struct act *act, uint64_t dir, const char *name,
                struct inode *out);

struct tree_move {
    uint64_t from_dir, to_dir;
    const char *from_name, *to_name;
    unsigned flags; /* RENAME_NOREPLACE or RENAME_EXCHANGE */
};

/* Renames a saved inode. `other` gets what was at the target, with an id of 0 if nothing was. */
int tree_rename(struct store *store, const struct act *act, const struct tree_move *move,
                struct inode *moved, struct inode *other);

/*
 * Saves `inode->state`, `atime` and `ctime`, and brings the rest of `inode` up to date. If the
 * state differs, that is a new version under each name; but under ACT_AT a directory's mtime
 * changes without one. An inode that has lost its last name is left alone, with `links` 0.
 */
int tree_save(struct store *store, const struct act *act, struct inode *inode);

/*
 * Promises a save: if the process dies before the inode is next saved, or the promise is taken
 * back, opening the store will make it as tree_save() would have.
 */
int tree_promise(struct store *store, const struct act *act, const struct inode *inode);
int tree_take_back(struct store *store, const struct inode *inode);
