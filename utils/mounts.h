/* The mounts that this process sees. Reading about them touches none of them. */
#pragma once

#include "lib/base.h"

struct mount_entry {
    unsigned id, parent;
    char *directory; /* the mount point */
    char *root;      /* what is mounted there, from the file system's top, which is "" */
    char *store;     /* NULL unless it is a pastfs */
};

/* Reads them all, into an array of struct mount_entry. */
int mounts_read(GPtrArray **out);

/* The pastfs that an absolute path with no links in it leads into, or NULL. */
const struct mount_entry *mounts_holding(const GPtrArray *mounts, const char *path);

/* The pastfs that is mounted on exactly that directory, or NULL. */
const struct mount_entry *mounts_at(const GPtrArray *mounts, const char *directory);

/* A live mount of the store's top, or NULL. */
const struct mount_entry *mounts_of_store(const GPtrArray *mounts, const char *store);

/* Whether a mount has outlived its daemon. This one does ask the mount. */
bool mount_is_stale(const struct mount_entry *mount);

/* Unmounts. A stale mount goes even if it is busy; a live one is then -EBUSY. */
int mount_remove(const struct mount_entry *mount);
