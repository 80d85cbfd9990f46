/* Requests about the live tree, where the kernel's node ids are the store's inode ids. */
#pragma once

#include "fs/node.h"

/* fs/live_names.c */

int live_lookup(fuse_req_t request, uint64_t dir, const char *name);
int live_list(fuse_req_t request, uint64_t dir, size_t size, off_t offset, bool plus);

/* What a new inode is to be. */
struct making {
    uint32_t mode;
    dev_t device;
    const char *link;            /* for a symbolic link */
    struct fuse_file_info *file; /* for a file that is to be opened too */
};

int live_make(fuse_req_t request, uint64_t dir, const char *name, const struct making *making);
int live_make_nameless(fuse_req_t request, uint64_t dir, const struct making *making);
int live_link(fuse_req_t request, uint64_t id, uint64_t dir, const char *name);
int live_remove(fuse_req_t request, uint64_t dir, const char *name);
int live_rename(fuse_req_t request, const struct tree_move *move);

/* fs/live_attributes.c */

/* The inode as it is now, unsaved changes and all. */
int live_inode(struct mount *mount, uint64_t id, struct inode *out);

int live_getattr(fuse_req_t request, uint64_t id);
int live_setattr(fuse_req_t request, uint64_t id, const struct stat *wanted, unsigned which,
                 const struct fuse_file_info *file);

/* Removes the attribute if `value` is NULL. */
int live_set_xattr(fuse_req_t request, uint64_t id, const char *name, const struct bytes *value,
                   int flags);

/* fs/live_files.c */

/* Makes a handle for a node that the caller has taken. `is_new` says that it was just created. */
int live_open_node(fuse_req_t request, struct node *node, struct fuse_file_info *file, bool is_new);
int live_open(fuse_req_t request, uint64_t id, struct fuse_file_info *file);
struct draft *live_draft(const struct fuse_file_info *file);

/* For a handle whose node the caller has taken. */
int live_resize(fuse_req_t request, const struct fuse_file_info *file, uint64_t size);

int live_write(fuse_req_t request, const struct fuse_file_info *file, struct bytes data,
               off_t offset);
int live_fallocate(fuse_req_t request, const struct fuse_file_info *file, int mode, off_t offset,
                   off_t size);
int live_copy(fuse_req_t request, struct draft *from, off_t from_offset,
              const struct fuse_file_info *to, off_t to_offset, size_t size);
int live_flush(fuse_req_t request, const struct fuse_file_info *file);
int live_fsync(fuse_req_t request, const struct fuse_file_info *file);
int live_release(const struct fuse_file_info *file);

static inline int reply_done(fuse_req_t request)
{
    fuse_reply_err(request, 0);
    return 0;
}
