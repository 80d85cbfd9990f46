/*
 * The daemon's end of the command channel.
 *
 * 1. Only root and the store's owner are served.
 * 2. Each connection has its own thread, so no client waits on another, and none can delay a stop.
 * 3. All of these functions are called on one thread, which owns the connections.
 */
#pragma once

#include "fs/answer.h"

struct control;

/* Starts to listen. Connections wait until control_serve(). */
int control_open(const struct service *service, struct control **out);

/* Takes over a connection that did not come through the store's socket. */
void control_admit(struct control *control, struct channel *channel);

/*
 * Serves until `stop_fd` turns readable, the mount ends, or, if there is no mount, the last client
 * leaves.
 */
void control_serve(struct control *control, int stop_fd);

/* Removes the socket and abandons the requests under way. The service is not used after this. */
void control_stop(struct control *control);

/* Tells the clients that remain how closing the store went, and frees the control. */
void control_close(struct control *control, int outcome);

/* Fails unless that user may use the store's history. */
int control_check_user(const struct store *store, uid_t uid);
