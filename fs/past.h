/* Requests about the .past directories. Their node ids have the top bit set. */
#pragma once

#include "fs/private.h"

static inline bool is_past(uint64_t id)
{
    return id >> 63;
}

/* fs/past_nodes.c */

struct past_nodes *past_nodes_new(void);
void past_nodes_free(struct past_nodes *nodes);
void past_nodes_forget(struct past_nodes *nodes, uint64_t id, uint64_t lookups);

/* Makes the kernel drop all that it has cached of the past. Never call it within a request. */
void past_nodes_outdate(struct past_nodes *nodes, struct fuse_session *session);

/* The inode number of the .past in a live directory that has that path. */
uint64_t past_root_number(uint64_t dir, const char *path);

int past_inode(fuse_req_t request, uint64_t id, struct inode *out);
void past_log_failure(struct mount *mount, uint64_t id, int error);

/* fs/past.c */

int past_lookup(fuse_req_t request, uint64_t dir, const char *name);
int past_getattr(fuse_req_t request, uint64_t id);
int past_readlink(fuse_req_t request, uint64_t id);

/* The handle is a draft. */
int past_open(fuse_req_t request, uint64_t id, struct fuse_file_info *file);

/* fs/past_listing.c */

int past_opendir(fuse_req_t request, uint64_t id, struct fuse_file_info *file);
int past_list(fuse_req_t request, const struct fuse_file_info *file, size_t size, off_t offset,
              bool plus);
