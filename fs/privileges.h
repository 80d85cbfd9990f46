/*
 * Clearing the setuid and setgid bits of a file that is changed.
 *
 * Left to itself, the kernel asks for a file's capabilities before every single write, which
 * doubles the cost of a small one. It stops asking if the daemon undertakes to clear those bits.
 */
#pragma once

#include "fs/private.h"

/* Tells the kernel so. Call it after mounting, and before the first request is read. */
int privileges_undertake(struct fuse_session *session);

/* As after a chown. Returns whether a bit was cleared. */
bool privileges_drop(fuse_req_t request, struct state *state);

/* As after a change of content, which only root may make and keep them. */
bool privileges_drop_on_write(fuse_req_t request, struct state *state);
