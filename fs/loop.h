/*
 * The threads that take the kernel's requests.
 *
 * Most of a small request's cost is waking a thread for it. So one thread, the leader, reads the
 * requests and answers them itself, in order. Before it waits or does long work it is told, through
 * expect_delay(), and hands the lead to another thread. While a core is free, the leader also polls
 * for a moment before it sleeps, because a program's next request is seldom far behind its last.
 */
#pragma once

#include "lib/base.h"

#include <fuse_lowlevel.h>

struct loop;

int loop_start(struct fuse_session *session, struct loop **out);

/* Finishes the requests in hand, and frees. */
void loop_stop(struct loop *loop);

/* Turns readable once the loop takes no more requests. */
int loop_ended_fd(const struct loop *loop);

/*
 * The kernel tells of a file's last close only after close() has returned. This waits until every
 * such RELEASE that is on its way has been dealt with. It may be called while answering a request.
 */
void loop_settle(struct loop *loop);
