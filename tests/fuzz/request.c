/*
 * Feeds the daemon's answers, on a small store, with what a client might send.
 *
 * An input is a byte that picks a request, a byte that says how much of the rest is its arguments,
 * and then raw frames. Arguments are put in normal form, or few would get past the first check.
 */
#include "fs/answer.h"
#include "tests/fuzz/sample.h"
#include "tests/fuzz/target.h"

#include <stdlib.h>
#include <sys/socket.h>

/* It has no agent, so a request that names a remote is refused before anything is contacted. */
static struct service service;

static void remove_store(void)
{
    sample_remove(service.store);
}

static void make_store(void)
{
    service.store = sample_filled();
    g_assert_cmpint(atexit(remove_store), ==, 0);
}

static void send_request(struct channel *client, const struct answer *answer, struct bytes bytes)
{
    g_autoptr(GBytes) copy = g_bytes_new(bytes.data, bytes.size);
    g_autoptr(GVariant) raw = g_variant_ref_sink(
        g_variant_new_from_bytes(G_VARIANT_TYPE(answer->arguments), copy, false));
    g_autoptr(GVariant) arguments = g_variant_get_normal_form(raw);
    channel_send_value(client, FRAME_REQUEST, g_variant_new("(sv)", answer->name, arguments));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2 || size - 2 < data[1])
        return 0;
    if (!service.store)
        make_store();

    /* Neither end blocks, so the conversation ends where the input does. */
    int ends[2];
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
    g_assert(error == 0);
    AUTO(channel) client = channel_new(ends[0]);
    AUTO(channel) daemon = channel_new(ends[1]);

    const struct answer *answer = answers;
    for (unsigned skip = data[0]; skip > 0 && answer->name; skip--)
        answer++;
    if (answer->function == answer_reindex || answer->function == answer_check)
        return 0; /* they would take all the time, for arguments that are a number or two */
    if (answer->function == answer_watch)
        return 0; /* it waits for changes until its client leaves */
    if (answer->name)
        send_request(client, answer, bytes_of(data + 2, data[1]));
    send(ends[0], data + 2 + data[1], size - 2 - data[1], 0);

    answer_requests(&service, daemon, &(struct who){0});
    return 0;
}
