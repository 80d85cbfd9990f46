/* Answers what a command needs in order to read a time. */
#include "fs/answer.h"

/* `now`: () -> "x". */
int answer_now(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    call_settle(call);
    return call_reply(call, g_variant_new_int64(store_now(call->store)));
}
