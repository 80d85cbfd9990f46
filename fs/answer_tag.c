/* Answers about tags. The kernel keeps no name that depends on one, so it need not be told. */
#include "fs/answer.h"

#include "store/tags.h"

/* `tag-time`: a name -> "x". */
int answer_tag_time(struct call *call, GVariant *arguments)
{
    int64_t time;
    TRY(tag_find(call->store, g_variant_get_bytestring(arguments), &time));
    return call_reply(call, g_variant_new_int64(time));
}

/* `tag-set`: (a name, its instant, whether it may move). */
int answer_tag_set(struct call *call, GVariant *arguments)
{
    const char *name;
    int64_t time;
    gboolean move;
    g_variant_get(arguments, "(^&ayxb)", &name, &time, &move);
    call_settle(call);
    return tag_set(call->store, name, time, move);
}

/* `tag-delete`: a name. */
int answer_tag_delete(struct call *call, GVariant *arguments)
{
    return tag_delete(call->store, g_variant_get_bytestring(arguments));
}

/* `tags`: () -> "a(xay)", oldest first. */
int answer_tags(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) tags = NULL;
    TRY(tags_list(call->store, &tags));
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(xay)"));
    for (guint i = 0; i < tags->len; i++) {
        const struct tag *tag = tags->pdata[i];
        g_variant_builder_add(&list, "(x^ay)", tag->time, tag->name);
    }
    return call_reply(call, g_variant_builder_end(&list));
}
