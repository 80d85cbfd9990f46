/* Answers what a command needs in order to read a time. */
#include "fs/answer.h"

#include "lib/codec.h"

/* `now`: () -> "x". */
int answer_now(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    call_settle(call);
    return call_reply(call, g_variant_new_int64(store_now(call->store)));
}

/* `tag-time`: a tag's name -> "x". A tag is the store's note "tag/NAME", which holds a time. */
int answer_tag_time(struct call *call, GVariant *arguments)
{
    const char *name = g_variant_get_bytestring(arguments);
    if (strlen(name) > NAME_MAX)
        return -ENOENT;

    g_autofree char *key = g_strconcat("tag/", name, NULL);
    g_autoptr(GBytes) note = NULL;
    TRY(store_get_note(call->store, key, &note));

    struct reader in = reader_of(bytes_of(g_bytes_get_data(note, NULL), g_bytes_get_size(note)));
    int64_t time = get_time(&in);
    if (!reader_done(&in))
        return fail(-EIO, "the tag '%s' is damaged", name);
    return call_reply(call, g_variant_new_int64(time));
}
