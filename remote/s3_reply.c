#include "remote/s3_reply.h"

#define CHECK_KEYS "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials"
#define WRONG_REGION "the bucket is in another region; set AWS_REGION"

enum {
    CODE_MAX = 60
};

/* The server's own message is never shown: it may quote the request, with its token. */
static const struct {
    const char *code;
    int error;
    const char *cause;
} REFUSALS[] = {
    {"NoSuchKey", -ENOENT, "an object is missing"},
    {"NoSuchBucket", -ENXIO, "the bucket does not exist; create it first"},
    {"InvalidBucketName", -ENXIO, "no bucket can have that name"},
    {"InvalidAccessKeyId", -EACCES,
     "the server does not know the access key; " CHECK_KEYS ", and AWS_ENDPOINT_URL"},
    {"SignatureDoesNotMatch", -EACCES, "the secret key is wrong; " CHECK_KEYS},
    {"AccessDenied", -EACCES, "the key is not allowed to do this there; check its policy"},
    {"ExpiredToken", -EACCES, "the session token has expired; renew it"},
    {"InvalidToken", -EACCES, "the session token is wrong; check AWS_SESSION_TOKEN"},
    {"RequestTimeTooSkewed", -ETIME,
     "this machine's clock is too far from the server's; set the one that is wrong"},
    {"AuthorizationHeaderMalformed", -EINVAL, WRONG_REGION},
    {"PermanentRedirect", -EINVAL, WRONG_REGION},
    {"NotImplemented", -ENOTSUP, "the server lacks what pastfs needs, such as conditional PUTs"},
    {"SlowDown", -EAGAIN, "the server asks for fewer requests"},
    {"RequestTimeout", -EAGAIN, "the request took too long"},
    {"BadDigest", -EAGAIN, "an upload was damaged on its way"},
    {"IncompleteBody", -EAGAIN, "an upload was cut short"},
    {"ConditionalRequestConflict", -EAGAIN, "another write got in the way"},
    {"OperationAborted", -EAGAIN, "another write got in the way"},
};

struct reply {
    char *code, *truncated, *token;
    GPtrArray *keys;
};

static void reply_clear(struct reply *reply)
{
    g_free(reply->code);
    g_free(reply->truncated);
    g_free(reply->token);
    g_ptr_array_unref(reply->keys);
}

static void take_text(GMarkupParseContext *parser, const char *text, gsize size, void *context,
                      GError **error G_GNUC_UNUSED)
{
    struct reply *reply = context;
    const char *element = g_markup_parse_context_get_element(parser);
    if (g_str_equal(element, "Key"))
        g_ptr_array_add(reply->keys, g_strndup(text, size));
    char **field = g_str_equal(element, "Code")                    ? &reply->code
                   : g_str_equal(element, "IsTruncated")           ? &reply->truncated
                   : g_str_equal(element, "NextContinuationToken") ? &reply->token
                                                                   : NULL;
    if (field && !*field)
        *field = g_strndup(text, size);
}

static bool parse(struct bytes body, struct reply *reply)
{
    *reply = (struct reply){.keys = g_ptr_array_new_with_free_func(g_free)};
    static const GMarkupParser READER = {.text = take_text};
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&READER, 0, reply, NULL);
    return body.size &&
           g_markup_parse_context_parse(parser, (const char *)body.data, (gssize)body.size, NULL) &&
           g_markup_parse_context_end_parse(parser, NULL);
}

int s3_refusal(const struct address *address, long status, struct bytes body)
{
    __attribute__((cleanup(reply_clear))) struct reply reply;
    parse(body, &reply);
    const char *code = reply.code ?: "";
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSALS); i++)
        if (g_str_equal(code, REFUSALS[i].code))
            return fail(REFUSALS[i].error, "%s: %s (%s)", address->name, REFUSALS[i].cause, code);

    if (status / 100 == 3)
        return fail(-EINVAL,
                    "%s: the server points elsewhere; check AWS_ENDPOINT_URL and AWS_REGION",
                    address->name);
    bool passing = status >= 500 || status == 408 || status == 409 || status == 429;
    return fail(passing ? -EAGAIN : -EREMOTEIO, "%s: the server answered with status %ld %.*s",
                address->name, status, (int)MIN(strspn(code, G_CSET_A_2_Z G_CSET_a_2_z), CODE_MAX),
                code);
}

int s3_read_listing(struct bytes body, const char *prefix, char **cursor, name_visitor *visit,
                    void *context)
{
    __attribute__((cleanup(reply_clear))) struct reply reply;
    bool sound = parse(body, &reply) && reply.truncated;
    bool more = g_strcmp0(reply.truncated, "true") == 0;
    if (!sound || (more && (!reply.token || g_strcmp0(reply.token, *cursor) == 0)))
        return fail(-EREMOTEIO, "the server's listing is malformed");

    for (unsigned i = 0; i < reply.keys->len; i++) {
        const char *key = reply.keys->pdata[i];
        if (g_str_has_prefix(key, prefix) && !g_str_has_suffix(key, "/"))
            TRY(visit(context, key + strlen(prefix)));
    }
    g_free(*cursor);
    *cursor = more ? g_steal_pointer(&reply.token) : NULL;
    return 0;
}
