/*
 * The channel between a command and the daemon: frames on a unix socket in the store's directory.
 *
 * A frame is the size of its body (four bytes, most significant first), its type (one byte), and
 * the body. A conversation goes:
 *
 * 1. The daemon sends GREETING, or a STATUS that says why it will not serve this client.
 * 2. The client sends REQUEST. Both may then stream frames, as that request defines, and the daemon
 *    may put NOTE and PROGRESS among its own. The daemon ends with STATUS, and drops whatever the
 *    client still streams. This step repeats.
 * 3. A client leaves by shutting down its sending side, which also abandons a request under way.
 * 4. The daemon's last frame is CLOSED. If it is stopping, or this was the last client of a store
 *    that is not mounted, it closes the store first and tells how that went.
 *
 * Neither side trusts the other's bytes.
 */
#pragma once

#include "lib/base.h"

#define CHANNEL_SOCKET "control" /* its name in the store's directory */

enum {
    CHANNEL_PROTOCOL = 1,
    FRAME_SIZE_MAX = 16 << 20,
};

/* The type in quotes is that of the GVariant in the body. */
enum frame_type {
    FRAME_GREETING, /* "(ub)": the protocol, and whether the store is mounted */
    FRAME_REQUEST,  /* "(sv)": a name in fs/answers.c, and its arguments */
    FRAME_VALUE,    /* a GVariant, of a type that the request defines */
    FRAME_DATA,     /* bytes, which the request defines */
    FRAME_END,      /* nothing: a stream is complete */
    FRAME_ROWS,     /* versions, as lib/wire.h packs them */
    FRAME_NOTE,     /* text for standard error */
    FRAME_PROGRESS, /* "(stt)": the stage, how much is done, and the total or 0 */
    FRAME_STATUS,   /* "(iay)": 0 or a negative errno, and its message */
    FRAME_CLOSED,   /* the same, for the closing of the store */
    FRAME_TYPES
};

struct frame {
    enum frame_type type;
    struct bytes body; /* valid until the next frame is received */
};

/* Whether it is of a type that a client may stream during a request. */
static inline bool frame_is_streamed(const struct frame *frame)
{
    return frame->type == FRAME_VALUE || frame->type == FRAME_DATA || frame->type == FRAME_END;
}

/* One end of a connection, for one thread at a time. */
struct channel;

/* Takes over a connected socket. */
struct channel *channel_new(int fd);
void channel_free(struct channel *channel);
DEFINE_AUTO(channel, channel_free)

int channel_fd(const struct channel *channel);

/* Connects to a store's daemon. -ECONNREFUSED if none listens. */
int channel_connect(const char *store, struct channel **out);

/* Returns a listening socket for a store that the caller has open, in place of any stale one. */
int channel_listen(const char *store);

/* Each fails with -ECONNRESET if the other side is gone. A floating `value` is consumed. */
int channel_send(struct channel *channel, enum frame_type type, struct bytes body);
int channel_send_value(struct channel *channel, enum frame_type type, GVariant *value);
int channel_receive(struct channel *channel, struct frame *out);

/* Sends STATUS or CLOSED for `error`, with failure()'s message. */
int channel_send_status(struct channel *channel, enum frame_type type, int error);

/* Whether a frame, or the end of the connection, arrives within that many milliseconds. */
bool channel_ready(struct channel *channel, int wait_ms);

/* Whether the other side has left, or this side was shut down. */
bool channel_deserted(struct channel *channel);

/* The GVariant in a frame's body. -EPROTO unless it is well formed and of that type. */
int frame_value(const struct frame *frame, const char *type, GVariant **out);

/* What STATUS or CLOSED says: 0, or its error, raised with its message. */
int frame_status(const struct frame *frame);

/* Fails with -EPROTO, for a frame that has no place in the conversation. */
int frame_unexpected(const struct frame *frame);
