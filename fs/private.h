/*
 * A mount's insides.
 *
 * A request is answered by a function that either replies and returns 0, or returns an error for
 * fs/requests.c to reply with.
 */
#pragma once

#include "fs/loop.h"
#include "fs/mount.h"
#include "store/tree.h"

#include <stdatomic.h>

struct mount {
    struct store *store;
    bool show_past, read_only;
    atomic_bool greeted;     /* INIT has been answered */
    _Atomic int64_t settled; /* every save that had returned by then is in the store */
    struct timespec started;
    struct fuse_session *session;
    struct loop *loop;
    struct callers *callers;
    struct nodes *nodes;
    struct past_nodes *past_nodes;

    pthread_mutex_t handles_lock;
    GHashTable *handles; /* under `handles_lock`; how to free each one that the kernel holds */
};

/* The kernel may keep what it is told for this many seconds: all changes go through it. */
#define FOR_GOOD 1e9

extern const struct fuse_lowlevel_ops REQUESTS;

static inline struct mount *mount_of(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

/*
 * Gives the kernel a handle. It is freed by mount_drop_handle(), or when the mount stops, since the
 * kernel does not release what is open when its connection ends.
 */
void mount_give_handle(struct mount *mount, struct fuse_file_info *file, void *handle,
                       GDestroyNotify release);
void mount_drop_handle(struct mount *mount, const struct fuse_file_info *file);

static inline void *handle_of(const struct fuse_file_info *file)
{
    return (void *)(uintptr_t)file->fh; /* NOLINT(performance-no-int-to-ptr) */
}
