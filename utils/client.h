/*
 * A command's connection to the daemon of a store, mounted or not. One request runs at a time.
 * Notes and progress are shown as they arrive, so the caller never sees those frames.
 */
#pragma once

#include "lib/channel.h"
#include "lib/times.h"
#include "lib/version.h"
#include "utils/place.h"

struct client;

/*
 * Connects to the daemon of a store. If none runs, starts one that lasts as long as it has clients.
 * With `create`, a missing or empty directory becomes a store.
 */
int client_open_store(const char *store, bool create, struct client **out);

/* Connects to the daemon for a place: that of its mount, or as above for --store. */
int client_open(const struct place *place, struct client **out);

/* The same, but a daemon that has to be started is told what `struct daemon_job` calls mending. */
int client_open_to_mend(const struct place *place, const char *mending, struct client **out);

/*
 * Leaves, abandoning any request under way, and frees the client. If that closes the store, waits
 * for it and reports a failure: so a command that wrote calls this itself.
 */
int client_close(struct client *client);
DEFINE_AUTO(client, client_close)

/* Whether the daemon has the store mounted. */
bool client_mounted(const struct client *client);

/* Whether the daemon runs as this process's user or as root, and so may be told a secret. */
bool client_trusted(const struct client *client);

/*
 * Makes a request and takes its one VALUE, or none if `reply_type` is NULL. Here and below,
 * `arguments` is consumed if floating, and NULL stands for "()".
 */
int client_call(struct client *client, const char *name, GVariant *arguments,
                const char *reply_type, GVariant **reply);

/* Starts a request whose frames the caller streams. */
int client_begin(struct client *client, const char *name, GVariant *arguments);

/*
 * Streams a frame to the daemon, or fails as the request has. Until the stream's END the daemon
 * may send only notes and progress, unless the caller waits for each reply with client_next().
 */
int client_send(struct client *client, enum frame_type type, struct bytes body);

/* The next VALUE, DATA, END or ROWS; or STATUS once the request has succeeded. */
int client_next(struct client *client, struct frame *out);

/* Waits for the end of the request, and takes its one VALUE as client_call() does. */
int client_finish(struct client *client, const char *reply_type, GVariant **reply);

/* Visits the rows of the request until it ends. */
int client_rows(struct client *client, version_visitor *visit, void *context);

/*
 * Parse in this process's zone, with the store's now and tags; what does not parse is wrong usage.
 * The store's now is asked once, so that all the times of a command agree. Neither refuses or cuts
 * a time in the future, but a window may not start there.
 */
int client_now(struct client *client, int64_t *out);
int client_parse_time(struct client *client, const char *text, int64_t *out);
int client_parse_window(struct client *client, const char *text, struct time_reading *out);

/* How far a store's history reaches. */
struct extent {
    uint64_t source;               /* tells the store, and its copies, from all others */
    int64_t first_save, last_save; /* TIME_DAWN if there is none */
};

int client_extent(struct client *client, struct extent *out);

/* client_parse_time(), but the future is wrong usage too. */
int client_parse_past(struct client *client, const char *text, int64_t *out);

/* After an unmount: waits until the store is closed. -EBUSY if the daemon goes on serving. */
int client_await_close(struct client *client);
