/* Answers what a command needs in order to read a time, or to know how far history reaches. */
#include "fs/answer.h"
#include "store/events.h"

/* `now`: () -> "x". */
int answer_now(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    call_settle(call);
    return call_reply(call, g_variant_new_int64(store_now(call->store)));
}

/* `extent`: () -> "(txx)", a number that tells the store, and its first and last save. */
int answer_extent(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    struct store_summary summary;
    call_settle(call);
    store_summarize(call->store, &summary);
    return call_reply(call, g_variant_new("(txx)", events_source(call->store), summary.first_save,
                                          summary.last_save));
}
