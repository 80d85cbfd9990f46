/* Who is behind a request, as far as the kernel and /proc tell. */
#pragma once

#include "fs/private.h"

struct callers *callers_new(void);
void callers_free(struct callers *callers);

struct who caller_of(fuse_req_t request);
uint32_t login_uid_of(uint32_t process);

/* A change that the caller makes now. */
static inline struct act act_of(fuse_req_t request)
{
    return (struct act){caller_of(request), ACT_NOW};
}

bool caller_is_root(fuse_req_t request);

/* Whether the caller is root, or in the group. */
bool caller_may_setgid(fuse_req_t request, gid_t group);
