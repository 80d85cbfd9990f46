#include "remote/transport.h"

static const int64_t FIRST_PAUSE = SECOND / 20, LONGEST_PAUSE = 4 * SECOND;
static const int64_t NAP = SECOND / 20; /* between looks at whether anybody still waits */

int transport_open(const struct address *address, struct patience patience, struct transport **out)
{
    const struct transport_functions *functions =
        address_is_s3(address->name) ? &S3_TRANSPORT : &DIRECTORY_TRANSPORT;
    AUTO(transport) transport = g_malloc0(functions->size);
    *transport = (struct transport){functions, address_copy(address), patience};
    if (functions->open)
        TRY(functions->open(transport));
    *out = g_steal_pointer(&transport);
    return 0;
}

void transport_close(struct transport *transport)
{
    if (transport->functions->close)
        transport->functions->close(transport);
    address_free(transport->address);
    g_free(transport);
}

struct attempts {
    const struct patience *patience;
    int64_t pause, first_failure;
    int result;
};

static struct attempts attempts_of(const struct transport *transport)
{
    expect_delay();
    return (struct attempts){&transport->patience};
}

/* Says whether to try, after the pause that is due. The pauses vary, so that clients spread out. */
static bool worth_trying(struct attempts *attempts)
{
    const struct patience *patience = attempts->patience;
    if (attempts->pause && attempts->result != -EAGAIN)
        return false;
    if (attempts->pause <= FIRST_PAUSE)
        attempts->first_failure = clock_steady();
    int64_t until =
        clock_steady() + (int64_t)((double)attempts->pause * g_random_double_range(0.5, 1));
    if (until - attempts->first_failure > patience->duration) {
        attempts->result = fail(-EHOSTUNREACH, "%s", failure(-EAGAIN));
        return false;
    }
    attempts->pause = CLAMP(2 * attempts->pause, FIRST_PAUSE, LONGEST_PAUSE);
    while (!(attempts->result = patience->check(patience->context)) && clock_steady() < until)
        g_usleep(CLAMP(until - clock_steady(), 0, NAP) / 1000);
    return attempts->result == 0;
}

int transport_get(struct transport *transport, const struct download *download)
{
    struct attempts attempts = attempts_of(transport);
    while (worth_trying(&attempts)) {
        g_byte_array_set_size(download->into, 0);
        attempts.result = transport->functions->get(transport, download);
    }
    return attempts.result;
}

int transport_put(struct transport *transport, const struct upload *upload)
{
    struct attempts attempts = attempts_of(transport);
    while (worth_trying(&attempts))
        attempts.result = transport->functions->put(transport, upload);
    return attempts.result;
}

int transport_remove(struct transport *transport, const char *name)
{
    struct attempts attempts = attempts_of(transport);
    while (worth_trying(&attempts))
        attempts.result = transport->functions->remove(transport, name);
    return attempts.result == -ENOENT ? 0 : attempts.result;
}

int transport_list(struct transport *transport, name_visitor *visit, void *context)
{
    g_autofree char *cursor = NULL;
    do {
        struct attempts attempts = attempts_of(transport);
        while (worth_trying(&attempts))
            attempts.result = transport->functions->list(transport, &cursor, visit, context);
        TRY(attempts.result);
    } while (cursor);
    return 0;
}
