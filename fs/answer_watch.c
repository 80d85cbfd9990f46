/*
 * Answers `watch`: (the query, whether to stop at the present, whether rows must be durable) -> for
 * each batch DATA, of whole events, and then "x", the last instant that it covers. The first event
 * is the first in the query's window.
 *
 * No snapshot is held while the client is written to, so it may stall for as long as it likes.
 */
#include "fs/answer.h"

#include "lib/times.h"
#include "lib/wire.h"
#include "store/events.h"
#include "store/lookout.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    FRAME_SIZE = 64 << 10
};

struct watch {
    struct call *call;
    struct settler settler;
    const struct query *query;
    bool durable;
    int64_t position; /* the client has been sent every event up to this */
    GByteArray *held;
};

static void settle(void *mount)
{
    mount_settle(mount);
}

/* This goes around call_send(), so that a watcher still gets the last saves before an unmount. */
static int send_held(struct watch *watch)
{
    GByteArray *held = watch->held;
    if (held->len)
        TRY(channel_send(watch->call->channel, FRAME_DATA, bytes_of_array(held)));
    g_byte_array_set_size(held, 0);
    return 0;
}

static int send_event(void *context, bool ended, const struct version *version)
{
    struct watch *watch = context;
    event_pack(watch->held, ended, version, watch->query->details);
    return watch->held->len < FRAME_SIZE ? 0 : send_held(watch);
}

static int note_gaps(const struct watch *watch, int64_t since)
{
    char time[TIME_TEXT_MAX] = "the start";
    if (since != TIME_DAWN)
        time_format(since, TIME_ISO, time);
    g_autofree char *text = g_strdup_printf(
        "some rows after %s are missing: their versions were pruned or purged", time);
    return channel_send(watch->call->channel, FRAME_NOTE, bytes_of_text(text));
}

/* Sends one batch, and tells how far history was complete when it was gathered. */
static int send_batch(struct watch *watch, int64_t *present, bool *noted)
{
    AUTO(history) history = NULL;
    AUTO(events) events = NULL;
    int64_t since = watch->position;
    TRY(lookout_history(watch->call->store, &watch->settler, &history));
    TRY(events_gather(history, watch->query, &watch->position, &events));
    *present = history_until(history);
    bool gaps = history_gaps(history) > 0;
    g_clear_pointer(&history, history_close);

    if (watch->durable && watch->position > since)
        TRY(store_sync(watch->call->store));
    if (gaps && !*noted)
        TRY(note_gaps(watch, since));
    *noted |= gaps;
    TRY(events_visit(events, send_event, watch));
    TRY(send_held(watch));
    return channel_send_value(watch->call->channel, FRAME_VALUE,
                              g_variant_new_int64(watch->position));
}

static int catch_up(struct watch *watch)
{
    int64_t present, later;
    bool noted = false;
    TRY(send_batch(watch, &present, &noted));
    while (watch->position < present) {
        TRY(call_check(watch->call));
        TRY(send_batch(watch, &later, &noted));
    }
    return 0;
}

static int keep_up(struct watch *watch)
{
    AUTO(watcher) watcher = NULL;
    TRY(lookout_join(watch->call->store, &watch->settler, watch->query->paths, &watcher));
    struct pollfd events[] = {{watcher_fd(watcher), POLLIN},
                              {channel_fd(watch->call->channel), POLLRDHUP}};
    for (;;) {
        bool last = channel_deserted(watch->call->channel);
        eventfd_t count;
        eventfd_read(watcher_fd(watcher), &count);
        TRY(catch_up(watch));
        if (last)
            return 0;
        poll(events, G_N_ELEMENTS(events), -1);
    }
}

int answer_watch(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) packed = NULL;
    gboolean once, durable;
    g_variant_get(arguments, "(@" QUERY_TYPE "bb)", &packed, &once, &durable);
    AUTO_QUERY query = {0};
    TRY(query_unpack(packed, &query));

    g_autoptr(GByteArray) held = g_byte_array_new();
    struct watch watch = {
        .call = call,
        .settler = {call->mount ? settle : NULL, call->mount},
        .query = &query,
        .durable = durable,
        .position = query.window.first - (query.window.first != TIME_DAWN),
        .held = held,
    };
    return once ? catch_up(&watch) : keep_up(&watch);
}
