#include "fs/privileges.h"

#include "fs/callers.h"

#include <linux/fuse.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t read_request(int device, void *buffer, size_t size, void *context G_GNUC_UNUSED)
{
    return read(device, buffer, size);
}

/* libfuse has no name for the flag before 3.17, so it is set in the first reply, INIT's. */
static ssize_t write_reply(int device, struct iovec *parts, int count, void *context)
{
    struct mount *mount = context;
    if (!mount->greeted && count == 2) {
        struct fuse_init_out *greeting = parts[1].iov_base;
        greeting->flags |= FUSE_HANDLE_KILLPRIV_V2;
        mount->greeted = true;
    }
    return writev(device, parts, count);
}

int privileges_undertake(struct fuse_session *session)
{
    struct fuse_custom_io io = {.writev = write_reply, .read = read_request};
    return fuse_session_custom_io(session, &io, fuse_session_fd(session));
}

bool privileges_drop(fuse_req_t request, struct state *state)
{
    if (S_ISDIR(state->mode) || !(state->mode & (S_ISUID | S_ISGID)))
        return false;
    uint32_t before = state->mode;
    state->mode &= ~(uint32_t)S_ISUID;
    if (state->mode & S_IXGRP || !caller_may_setgid(request, state->gid))
        state->mode &= ~(uint32_t)S_ISGID;
    return state->mode != before;
}

bool privileges_drop_on_write(fuse_req_t request, struct state *state)
{
    return !caller_is_root(request) && privileges_drop(request, state);
}
