/*
 * A remote on an S3 server, through libcurl, which signs each request. It talks to the endpoint
 * alone: through no proxy, and after no redirect.
 */
#include "lib/codec.h"
#include "remote/s3_reply.h"

#include <curl/curl.h>
#include <stdatomic.h>

#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

enum {
    REFUSAL_SIZE_MAX = 64 << 10,
    LISTING_SIZE_MAX = 16 << 20,
    BUFFER_SIZE = 512 << 10,
    MD5_SIZE = 16,
    STALL_SPEED = 1024, /* bytes a second, below which a transfer has stalled */
    TAG_MAX = 200,
};

struct s3 {
    struct transport transport;
    char *bucket; /* its URL */
    char *prefix; /* with a slash at the end, unless it is empty */
    char *signing;
    atomic_bool bare_tags; /* it has taken a tag without its quotes, after refusing it with them */
    pthread_mutex_t lock;
    GQueue idle; /* under `lock`; handles, each of which keeps its connection */
};

/* One request and its reply. */
struct exchange {
    struct s3 *s3;
    const char *method;
    char *url;
    struct curl_slist *headers;
    struct reader body;
    GByteArray *reply;
    uint64_t limit; /* of the reply */
    bool overflowed;
    int abandoned;
    long status;
    char *tag;
};

#define AUTO_EXCHANGE __attribute__((cleanup(exchange_clear))) struct exchange

static void exchange_clear(struct exchange *exchange)
{
    g_free(exchange->url);
    curl_slist_free_all(exchange->headers);
    g_byte_array_unref(exchange->reply);
    g_free(exchange->tag);
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

/* AWS wants the bucket in the host's name, where its certificate allows that. */
static char *bucket_url(const struct address *address, const char *bucket)
{
    const char *domain = g_str_has_prefix(address->region, "cn-") ? "com.cn" : "com";
    if (*address->endpoint)
        return g_strdup_printf("%s/%s", address->endpoint, bucket);
    if (bucket[strspn(bucket, G_CSET_a_2_z G_CSET_DIGITS "-")])
        return g_strdup_printf("https://s3.%s.amazonaws.%s/%s", address->region, domain, bucket);
    return g_strdup_printf("https://%s.s3.%s.amazonaws.%s", bucket, address->region, domain);
}

static int open_s3(struct transport *transport)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);

    struct s3 *s3 = (struct s3 *)transport;
    g_auto(GStrv) parts = g_strsplit(transport->address->name + strlen(S3_SCHEME), "/", 2);
    s3->bucket = bucket_url(transport->address, parts[0]);
    s3->prefix = g_strconcat(parts[1] ?: "", parts[1] ? "/" : "", NULL);
    s3->signing = g_strdup_printf("aws:amz:%s:s3", transport->address->region);
    pthread_mutex_init(&s3->lock, NULL);
    return 0;
}

static void close_s3(struct transport *transport)
{
    struct s3 *s3 = (struct s3 *)transport;
    g_queue_clear_full(&s3->idle, curl_easy_cleanup);
    g_free(s3->bucket);
    g_free(s3->prefix);
    g_free(s3->signing);
}

static void add_header(struct exchange *exchange, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, *value ? ": " : ":", value, NULL);
    exchange->headers = curl_slist_append(exchange->headers, line);
}

static struct exchange exchange_of(struct transport *transport, const char *method,
                                   const char *name, GByteArray *into)
{
    struct s3 *s3 = (struct s3 *)transport;
    g_autofree char *key = name ? g_strconcat(s3->prefix, name, NULL) : g_strdup("");
    g_autofree char *path = g_uri_escape_string(key, "/", false);
    return (struct exchange){s3, method, g_strconcat(s3->bucket, "/", path, NULL),
                             .reply = into ? g_byte_array_ref(into) : g_byte_array_new()};
}

static size_t receive(char *data, size_t one G_GNUC_UNUSED, size_t size, void *context)
{
    struct exchange *exchange = context;
    exchange->overflowed = exchange->reply->len + size > MAX(exchange->limit, REFUSAL_SIZE_MAX);
    if (exchange->overflowed)
        return 0;
    append_bytes(exchange->reply, bytes_of(data, size));
    return size;
}

static size_t supply(char *data, size_t one G_GNUC_UNUSED, size_t size, void *context)
{
    struct exchange *exchange = context;
    struct bytes part = get_bytes(&exchange->body, MIN(size, reader_left(&exchange->body)));
    memcpy(data, part.data, part.size);
    return part.size;
}

static int look_up(void *context, curl_off_t down_total G_GNUC_UNUSED,
                   curl_off_t down G_GNUC_UNUSED, curl_off_t up_total G_GNUC_UNUSED,
                   curl_off_t up G_GNUC_UNUSED)
{
    struct exchange *exchange = context;
    const struct patience *patience = &exchange->s3->transport.patience;
    exchange->abandoned = patience->check(patience->context);
    return exchange->abandoned != 0;
}

static void set_connection(CURL *curl, const struct s3 *s3)
{
    const struct address *address = s3->transport.address;
    long stall = s3->transport.patience.silence / SECOND;
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, stall);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stall);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)STALL_SPEED);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, s3->signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, address->key);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, address->secret);
    if (*address->authorities) {
        struct curl_blob blob = {address->authorities, strlen(address->authorities)};
        curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static void set_request(CURL *curl, struct exchange *exchange)
{
    /* Content-MD5, which is signed, vouches for a body at less cost than SHA-256 would. */
    bool uploading = g_str_equal(exchange->method, "PUT");
    add_header(exchange, "x-amz-content-sha256", uploading ? "UNSIGNED-PAYLOAD" : EMPTY_SHA256);
    if (*exchange->s3->transport.address->token)
        add_header(exchange, "x-amz-security-token", exchange->s3->transport.address->token);

    curl_easy_setopt(curl, CURLOPT_URL, exchange->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, (long)uploading);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)reader_left(&exchange->body));
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, supply);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, look_up);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
}

/* The tag goes back to the server in a header, so it may hold nothing that would end one. */
static char *read_tag(CURL *curl)
{
    struct curl_header *header;
    if (curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &header) != CURLHE_OK ||
        !*header->value || strpbrk(header->value, "\r\n") || strlen(header->value) > TAG_MAX)
        return NULL;
    return g_strdup(header->value);
}

static int explain(const struct exchange *exchange, CURLcode code)
{
    const struct address *address = exchange->s3->transport.address;
    if (exchange->abandoned)
        return exchange->abandoned;
    if (exchange->overflowed)
        return fail(-EBADMSG, "%s: an object is larger than it should be", address->name);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return fail(-EKEYREJECTED,
                    "%s: the certificate of %s cannot be verified; name its authority in "
                    "AWS_CA_BUNDLE",
                    address->name, exchange->s3->bucket);
    return fail(-EAGAIN, "cannot reach %s at %s: %s", address->name, exchange->s3->bucket,
                curl_easy_strerror(code));
}

/* Succeeds if there was a whole reply, whatever its status. */
static int perform(struct exchange *exchange)
{
    struct s3 *s3 = exchange->s3;
    pthread_mutex_lock(&s3->lock);
    CURL *curl = g_queue_pop_head(&s3->idle) ?: curl_easy_init();
    pthread_mutex_unlock(&s3->lock);
    if (!curl)
        return -ENOMEM;

    set_connection(curl, s3);
    set_request(curl, exchange);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    exchange->tag = read_tag(curl);
    curl_easy_reset(curl);

    LOCKED(&s3->lock);
    g_queue_push_head(&s3->idle, curl);
    return code == CURLE_OK ? 0 : explain(exchange, code);
}

static int conclude(struct exchange *exchange, bool succeeded, char **tag)
{
    const struct address *address = exchange->s3->transport.address;
    if (!succeeded)
        return s3_refusal(address, exchange->status, bytes_of_array(exchange->reply));
    if (tag && !exchange->tag)
        return fail(-ENOTSUP, "%s: the server sends no ETag; is the endpoint that of an S3 server?",
                    address->name);
    if (tag)
        *tag = g_steal_pointer(&exchange->tag);
    return 0;
}

static int get(struct transport *transport, const struct download *download)
{
    AUTO_EXCHANGE exchange = exchange_of(transport, "GET", download->name, download->into);
    exchange.limit = download->size;
    g_autofree char *range =
        g_strdup_printf("bytes=%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT, download->offset,
                        download->offset + download->size - 1);
    if (download->part)
        add_header(&exchange, "Range", range);
    if (download->unless)
        add_header(&exchange, "If-None-Match", download->unless);
    TRY(perform(&exchange));

    if (exchange.status == 304 && download->unless)
        return -EALREADY;
    if (exchange.status == 416) {
        g_byte_array_set_size(download->into, 0);
        return 0;
    }
    bool whole = exchange.status == 200 && download->offset == 0;
    return conclude(&exchange, whole || (exchange.status == 206 && download->part), download->tag);
}

static char *md5_of(struct bytes body)
{
    uint8_t digest[MD5_SIZE];
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, body.data, (gssize)body.size);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    return g_base64_encode(digest, sizeof digest);
}

static int put_if(struct transport *transport, const struct upload *upload, const char *tag)
{
    AUTO_EXCHANGE exchange = exchange_of(transport, "PUT", upload->name, NULL);
    exchange.body = reader_of(upload->body);
    g_autofree char *md5 = md5_of(upload->body);
    add_header(&exchange, "Content-MD5", md5);
    add_header(&exchange, "Content-Type", "application/octet-stream");
    if (tag && *tag)
        add_header(&exchange, "If-Match", tag);
    else if (tag)
        add_header(&exchange, "If-None-Match", "*");
    TRY(perform(&exchange));

    int result =
        exchange.status == 412 ? -ESTALE : conclude(&exchange, exchange.status == 200, upload->tag);
    return result == -ENOENT && tag ? -ESTALE : result;
}

/* Some Ceph gateways match a tag only without its quotes, which other servers insist on. */
static int put(struct transport *transport, const struct upload *upload)
{
    struct s3 *s3 = (struct s3 *)transport;
    const char *tag = upload->replaces;
    if (!tag || !g_pattern_match_simple("\"?*\"", tag))
        return put_if(transport, upload, tag);
    int result = s3->bare_tags ? -ESTALE : put_if(transport, upload, tag);
    if (result != -ESTALE)
        return result;
    g_autofree char *bare = g_strndup(tag + 1, strlen(tag) - 2);
    result = put_if(transport, upload, bare);
    if (result == 0)
        s3->bare_tags = true;
    return result == -EREMOTEIO && !s3->bare_tags ? -ESTALE : result;
}

static int remove_object(struct transport *transport, const char *name)
{
    AUTO_EXCHANGE exchange = exchange_of(transport, "DELETE", name, NULL);
    TRY(perform(&exchange));
    return conclude(&exchange, exchange.status / 100 == 2, NULL);
}

/* libcurl signs the query as it is given, so it is given sorted and encoded. */
static int list(struct transport *transport, char **cursor, name_visitor *visit, void *context)
{
    AUTO_EXCHANGE exchange = exchange_of(transport, "GET", NULL, NULL);
    exchange.limit = LISTING_SIZE_MAX;
    g_autofree char *bucket = exchange.url;
    g_autofree char *token = g_uri_escape_string(*cursor ?: "", NULL, false);
    g_autofree char *prefix = g_uri_escape_string(exchange.s3->prefix, NULL, false);
    exchange.url = g_strconcat(bucket, *cursor ? "?continuation-token=" : "?", token,
                               *cursor ? "&" : "", "list-type=2&prefix=", prefix, NULL);
    TRY(perform(&exchange));
    TRY(conclude(&exchange, exchange.status == 200, NULL));
    return s3_read_listing(bytes_of_array(exchange.reply), exchange.s3->prefix, cursor, visit,
                           context);
}

const struct transport_functions S3_TRANSPORT = {sizeof(struct s3), open_s3, close_s3, get, put,
                                                 remove_object,     list};
