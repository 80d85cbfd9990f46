/* The table of requests, and the loop that answers one client's. */
#include "fs/answer.h"

#include "lib/address.h"
#include "lib/rule.h"
#include "lib/wire.h"

#include <malloc.h>
#include <sys/ioctl.h>

#define PROGRESS_INTERVAL (SECOND / 10)

const struct answer answers[] = {
    /* For every command. */
    {"extent", "()", answer_extent},
    {"now", "()", answer_now},
    {"tag-time", "ay", answer_tag_time},

    /* For one command each. */
    {"check", "(bb)", answer_check},
    {"clone", "(" ADDRESS_TYPE "b)", answer_clone},
    {"compact", "()", answer_compact},
    {"diff", "(" QUERY_TYPE "ub)", answer_diff},
    {"du", "(aayb)", answer_du},
    {"export", "(ayx)", answer_export},
    {"import", "(u)", answer_import},
    {"import-facts", "(u)", answer_import_facts},
    {"log", "(aybbb)", answer_log},
    {"prune", "(xmxb)", answer_prune},
    {"purge", "(xxxaayb)", answer_purge},
    {"push", ADDRESS_TYPE, answer_push},
    {"query", "(" QUERY_TYPE "bb)", answer_query},
    {"reindex", "u", answer_reindex},
    {"remote-forget", "(ayay)", answer_remote_forget},
    {"remote-offer", ADDRESS_TYPE, answer_remote_offer},
    {"remote-verify", ADDRESS_TYPE, answer_remote_verify},
    {"remotes", "()", answer_remotes},
    {"rule-set", RULE_TYPE, answer_rule_set},
    {"rule-toll", RULE_TYPE, answer_rule_toll},
    {"rules", "()", answer_rules},
    {"restore", "(" QUERY_TYPE "xb)", answer_restore},
    {"status", "()", answer_status},
    {"tag-delete", "ay", answer_tag_delete},
    {"tag-set", "(ayxb)", answer_tag_set},
    {"tags", "()", answer_tags},
    {"timeline", "(" QUERY_TYPE "xx)", answer_timeline},
    {"watch", "(" QUERY_TYPE "bb)", answer_watch},
    {"undo", "(" QUERY_TYPE "b)", answer_undo},
    {0},
};

static int dispatch(struct call *call, const struct frame *frame)
{
    g_autoptr(GVariant) request = NULL;
    TRY(frame_value(frame, "(sv)", &request));

    const char *name;
    g_autoptr(GVariant) arguments = NULL;
    g_variant_get(request, "(&sv)", &name, &arguments);

    for (const struct answer *answer = answers; answer->name; answer++)
        if (g_str_equal(answer->name, name) &&
            g_variant_is_of_type(arguments, G_VARIANT_TYPE(answer->arguments))) {
            TRY(answer->function(call, arguments));
            return call->rows->len ? call_flush(call) : 0;
        }
    return fail(-ENOSYS, "the daemon is of another release, and does not know this request; "
                         "unmount and mount again");
}

/* Work may hold up saves while it reports, so a client that has stopped reading is passed over. */
static int send_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
    static pthread_mutex_t reporters = PTHREAD_MUTEX_INITIALIZER; /* workers may report at once */
    LOCKED(&reporters);

    struct call *call = context;
    int64_t now = clock_steady();
    if (now - call->last_progress < PROGRESS_INTERVAL)
        return 0;
    TRY(call_check(call));
    call->last_progress = now;

    int unread;
    if (ioctl(channel_fd(call->channel), TIOCOUTQ, &unread) != 0 || unread > 0)
        return 0;
    return channel_send_value(call->channel, FRAME_PROGRESS,
                              g_variant_new("(stt)", stage, done, total));
}

static int answer_request(const struct service *service, struct channel *channel,
                          const struct who *who, const struct frame *request)
{
    g_autoptr(GByteArray) rows = g_byte_array_new();
    struct call call = {
        .store = service->store,
        .mount = service->mount,
        .agent = service->agent,
        .who = *who,
        .progress = {send_progress, &call},
        .channel = channel,
        .rows = rows,
        .last_progress = clock_steady(),
    };
    failure_clear();
    int64_t start = clock_steady();
    int result = channel_send_status(channel, FRAME_STATUS, dispatch(&call, request));
    if (clock_steady() - start > SECOND)
        malloc_trim(0); /* or what long work has freed would stay in its thread's arena */
    return result;
}

void answer_requests(const struct service *service, struct channel *channel, const struct who *who)
{
    struct frame frame;
    while (channel_receive(channel, &frame) == 0) {
        if (frame_is_streamed(&frame))
            continue; /* the rest of a request that has already failed */
        if (frame.type != FRAME_REQUEST || answer_request(service, channel, who, &frame) != 0)
            return;
    }
}
