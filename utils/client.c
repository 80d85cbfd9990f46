#include "utils/client.h"

#include "lib/wire.h"
#include "utils/command.h"
#include "utils/daemon.h"
#include "utils/terminal.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    UNMOUNT_WAIT_MS = 2000
};

struct client {
    struct channel *channel;
    bool mounted;
    bool over;   /* nothing more will come from the daemon */
    int64_t now; /* TIME_DAWN until it is asked */
};

/* Takes over the channel, and waits to be admitted on it. */
static int greet(struct channel *channel, struct client **out)
{
    AUTO(channel) owned = channel;
    bool mounted;
    TRY(daemon_greeting(channel, &mounted));
    *out = g_new(struct client, 1);
    **out = (struct client){g_steal_pointer(&owned), mounted, .now = TIME_DAWN};
    return 0;
}

/* -ECONNREFUSED if no daemon runs, or the one that did is stopping. */
static int join(const char *store, struct client **out)
{
    struct channel *channel = NULL;
    int error = channel_connect(store, &channel);
    if (error == -EACCES)
        return fail(error, "%s and its history are only for its owner and root", store);
    if (!error)
        error = greet(channel, out);
    return error == -ECONNRESET ? -ECONNREFUSED : error;
}

static int open_store(const char *store, bool create, const char *mending, struct client **out)
{
    g_autofree char *path = NULL;
    TRY(path_resolve(store, &path));

    for (;;) {
        int error = join(path, out);
        if (error != -ECONNREFUSED)
            return error;

        struct channel *channel = NULL;
        TRY(daemon_start(&(struct daemon_job){path, create, .mending = mending}, &channel));
        error = greet(channel, out);
        if (error != -EAGAIN) /* which says that another daemon came first */
            return error;
    }
}

int client_open_store(const char *store, bool create, struct client **out)
{
    return open_store(store, create, NULL, out);
}

int client_open_to_mend(const struct place *place, const char *mending, struct client **out)
{
    return place->mount ? client_open(place, out) : open_store(place->store, false, mending, out);
}

int client_open(const struct place *place, struct client **out)
{
    if (!place->mount)
        return client_open_store(place->store, false, out);

    int error = join(place->store, out);
    if (error == -ECONNREFUSED)
        return fail(error, "the daemon of %s is gone, or its store %s has moved; mount it again",
                    place->mount, place->store);
    return error;
}

bool client_mounted(const struct client *client)
{
    return client->mounted;
}

bool client_trusted(const struct client *client)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(channel_fd(client->channel), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static int receive(struct client *client, struct frame *out)
{
    int error = channel_receive(client->channel, out);
    client->over = error || out->type == FRAME_CLOSED;
    return error;
}

/* Passes over what is left of any request, up to the daemon's last word. */
static int await_last_frame(struct client *client)
{
    struct frame frame;
    do
        TRY(receive(client, &frame));
    while (frame.type != FRAME_CLOSED);
    return frame_status(&frame);
}

int client_close(struct client *client)
{
    int error = 0;
    if (!client->mounted && !client->over) {
        shutdown(channel_fd(client->channel), SHUT_WR);
        error = await_last_frame(client);
    }
    channel_free(client->channel);
    g_free(client);
    return error;
}

static int show_progress(const struct frame *frame)
{
    g_autoptr(GVariant) value = NULL;
    TRY(frame_value(frame, "(stt)", &value));

    const char *stage;
    uint64_t done, total;
    g_variant_get(value, "(&stt)", &stage, &done, &total);
    return progress_report(&terminal_progress, stage, done, total);
}

static bool is_aside(const struct frame *frame)
{
    return frame->type == FRAME_NOTE || frame->type == FRAME_PROGRESS;
}

/* Receives one frame, shows it if it is for showing, and fails if it says so. */
static int take_frame(struct client *client, struct frame *out)
{
    TRY(receive(client, out));
    switch (out->type) {
    case FRAME_NOTE:
        note("%.*s", (int)out->body.size, out->body.data);
        return 0;
    case FRAME_PROGRESS:
        return show_progress(out);
    case FRAME_STATUS:
        return frame_status(out);
    case FRAME_CLOSED:
        TRY(frame_status(out));
        return fail(-ECONNRESET, "the store was closed during this command");
    default:
        return 0;
    }
}

int client_next(struct client *client, struct frame *out)
{
    do
        TRY(take_frame(client, out));
    while (is_aside(out));
    return 0;
}

int client_begin(struct client *client, const char *name, GVariant *arguments)
{
    return channel_send_value(
        client->channel, FRAME_REQUEST,
        g_variant_new("(sv)", name, arguments ? arguments : g_variant_new("()")));
}

int client_send(struct client *client, enum frame_type type, struct bytes body)
{
    while (channel_ready(client->channel, 0)) {
        struct frame frame;
        TRY(take_frame(client, &frame));
        if (!is_aside(&frame))
            return frame_unexpected(&frame);
    }
    return channel_send(client->channel, type, body);
}

static int expect(struct client *client, enum frame_type type, struct frame *out)
{
    TRY(client_next(client, out));
    return out->type == type ? 0 : frame_unexpected(out);
}

int client_finish(struct client *client, const char *reply_type, GVariant **reply)
{
    struct frame frame;
    g_autoptr(GVariant) value = NULL;
    if (reply_type) {
        TRY(expect(client, FRAME_VALUE, &frame));
        TRY(frame_value(&frame, reply_type, &value));
    }
    TRY(expect(client, FRAME_STATUS, &frame));
    if (reply_type)
        *reply = g_steal_pointer(&value);
    return 0;
}

int client_call(struct client *client, const char *name, GVariant *arguments,
                const char *reply_type, GVariant **reply)
{
    TRY(client_begin(client, name, arguments));
    return client_finish(client, reply_type, reply);
}

int client_rows(struct client *client, version_visitor *visit, void *context)
{
    for (;;) {
        struct frame frame;
        TRY(client_next(client, &frame));
        if (frame.type != FRAME_ROWS)
            return frame.type == FRAME_STATUS ? 0 : frame_unexpected(&frame);
        TRY(rows_visit(frame.body, visit, context));
    }
}

static int ask_time(struct client *client, const char *name, GVariant *arguments, int64_t *out)
{
    g_autoptr(GVariant) reply = NULL;
    TRY(client_call(client, name, arguments, "x", &reply));
    *out = g_variant_get_int64(reply);
    return 0;
}

int client_now(struct client *client, int64_t *out)
{
    if (client->now == TIME_DAWN)
        TRY(ask_time(client, "now", NULL, &client->now));
    *out = client->now;
    return 0;
}

int client_extent(struct client *client, struct extent *out)
{
    g_autoptr(GVariant) reply = NULL;
    TRY(client_call(client, "extent", NULL, "(txx)", &reply));
    g_variant_get(reply, "(txx)", &out->source, &out->first_save, &out->last_save);
    return 0;
}

static int find_tag(void *client, const char *name, int64_t *time)
{
    return ask_time(client, "tag-time", g_variant_new_bytestring(name), time);
}

int client_parse_time(struct client *client, const char *text, int64_t *out)
{
    struct time_context context = {.find_tag = find_tag, .context = client};
    struct time_reading reading;
    TRY(client_now(client, &context.now));
    TRY(as_usage(time_parse(text, &context, &reading)));
    *out = reading.window.first;
    return 0;
}

int client_parse_past(struct client *client, const char *text, int64_t *out)
{
    int64_t now;
    TRY(client_now(client, &now));
    TRY(client_parse_time(client, text, out));
    return *out > now ? bad_usage("'%s' is in the future", text) : 0;
}

int client_parse_window(struct client *client, const char *text, struct time_reading *out)
{
    struct time_context context = {.find_tag = find_tag, .context = client};
    TRY(client_now(client, &context.now));
    TRY(as_usage(window_parse(text, &context, out)));
    if (out->window.first <= context.now)
        return 0;

    char now[TIME_TEXT_MAX];
    time_format(context.now, TIME_LOCAL, now);
    return bad_usage("'%s' is in the future; it is now %s", text, now);
}

int client_await_close(struct client *client)
{
    /* A daemon that is stopping takes no request, so one that does is still mounted somewhere. */
    if (!channel_ready(client->channel, UNMOUNT_WAIT_MS) &&
        client_begin(client, "now", NULL) == 0) {
        struct frame frame;
        TRY(receive(client, &frame));
        if (frame.type == FRAME_VALUE)
            return -EBUSY;
        if (frame.type == FRAME_CLOSED)
            return frame_status(&frame);
    }
    return await_last_frame(client);
}
