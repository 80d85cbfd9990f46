#include "lib/address.h"

#include "lib/profiles.h"

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._"

static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static int parse_s3(const char *text, char **name)
{
    g_auto(GStrv) parts = g_strsplit(text + strlen(S3_SCHEME), "/", -1);
    if (!parts[0] || !is_made_of(parts[0], NAME_LETTERS) || !g_ascii_isalnum(*parts[0]))
        return fail(-EINVAL, "a remote on S3 is s3://BUCKET/PREFIX; the server goes in "
                             "AWS_ENDPOINT_URL, and the keys in AWS_ACCESS_KEY_ID and "
                             "AWS_SECRET_ACCESS_KEY");
    g_autoptr(GString) spelled = g_string_new("s3:/");
    for (char **part = parts; *part; part++) {
        if (g_str_equal(*part, ".") || g_str_equal(*part, "..") ||
            !g_utf8_validate(*part, -1, NULL) || g_regex_match_simple("\\p{Cc}", *part, 0, 0))
            return fail(-EINVAL, "the prefix of a remote must be UTF-8, with no control character "
                                 "and no part that is '.' or '..'");
        if (**part)
            g_string_append_printf(spelled, "/%s", *part);
    }
    if (g_ascii_isspace(spelled->str[spelled->len - 1]))
        return fail(-EINVAL, "the prefix of a remote cannot end in a space");
    *name = g_strdup(spelled->str);
    return 0;
}

int address_parse(const char *text, char **name)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    if (g_ascii_strncasecmp(trimmed, S3_SCHEME, strlen(S3_SCHEME)) == 0)
        return parse_s3(trimmed, name);

    /* A mistyped URL or an scp address must not quietly become a directory on this disk. */
    if (!*text || text[strcspn(text, ":/")] == ':' || *text == '~')
        return fail(-EINVAL, "a remote is s3://BUCKET/PREFIX or a directory; write ./ before a "
                             "directory that starts with '~' or has a ':'");
    *name = g_canonicalize_filename(text, NULL);
    return 0;
}

static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

struct profile {
    const char *name;
    GHashTable *all;
};

/* The value of a variable, or else of a key in the profile, or else "". */
static char *setting(const struct profile *profile, const char *from_variable, const char *key)
{
    return g_strstrip(
        g_strdup(from_variable ?: profiles_get(profile->all, profile->name, key) ?: ""));
}

/* The three belong together, so they come all from the variables or all from the profile. */
static void find_keys(const struct profile *profile, struct address *address)
{
    const char *key = variable("AWS_ACCESS_KEY_ID");
    address->key = setting(profile, key, "aws_access_key_id");
    address->secret = setting(profile, key ? variable("AWS_SECRET_ACCESS_KEY") ?: "" : NULL,
                              "aws_secret_access_key");
    address->token =
        setting(profile, key ? variable("AWS_SESSION_TOKEN") ?: "" : NULL, "aws_session_token");
}

/* Passing over any of the places that may name one would send the requests to AWS instead. */
static int find_endpoint(const struct profile *profile, const char *given, char **out)
{
    const char *services = profiles_get(profile->all, profile->name, "services");
    g_autofree char *section = g_strconcat("services ", services, NULL);
    given = given ?: variable("AWS_ENDPOINT_URL_S3") ?: variable("AWS_ENDPOINT_URL");
    if (!given && services && !profiles_get(profile->all, section, ""))
        return fail(-EINVAL, "the profile '%s' needs [%s], which ~/.aws/config lacks",
                    profile->name, section);
    *out = setting(profile,
                   given
                       ?: profiles_get(profile->all, section, "s3.endpoint_url")
                       ?: profiles_get(profile->all, profile->name, "s3.endpoint_url"),
                   "endpoint_url");
    return 0;
}

static int find_server(const struct profile *profile, const char *endpoint, const char *region,
                       struct address *address)
{
    TRY(find_endpoint(profile, endpoint, &address->endpoint));
    while (g_str_has_suffix(address->endpoint, "/"))
        *strrchr(address->endpoint, '/') = '\0';
    g_autofree char *found = setting(
        profile, region ?: variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION"), "region");
    address->region = g_ascii_strdown(*found ? found : "us-east-1", -1);

    g_autofree char *bundle = setting(profile, variable("AWS_CA_BUNDLE"), "ca_bundle");
    g_autofree char *path = profiles_path(bundle);
    g_autoptr(GError) error = NULL;
    if (!*bundle)
        address->authorities = g_strdup("");
    else if (!g_file_get_contents(path, &address->authorities, NULL, &error))
        return fail(-EINVAL, "cannot read the CA bundle: %s", error->message);
    return 0;
}

static bool is_endpoint(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    return uri && g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) &&
           g_uri_get_host(uri) && *g_uri_get_host(uri) && !g_uri_get_userinfo(uri) &&
           !g_uri_get_query(uri) && !g_uri_get_fragment(uri);
}

/* These go into headers, where a line break would start another. */
static int check(const struct address *address)
{
    if (*address->endpoint && !is_endpoint(address->endpoint))
        return fail(-EINVAL, "the endpoint (AWS_ENDPOINT_URL) must be http://HOST[:PORT] or "
                             "https://HOST[:PORT]");
    if (!is_made_of(address->region, NAME_LETTERS))
        return fail(-EINVAL, "the region (AWS_REGION) must be a name such as us-east-1");
    if (!*address->key || !*address->secret)
        return fail(-ENOKEY,
                    "there are no keys for %s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                    "or put them in ~/.aws/credentials under AWS_PROFILE or [default]",
                    address->name);
    if (strpbrk(address->key, "\r\n") || strpbrk(address->token, "\r\n"))
        return fail(-EINVAL, "the access key or the session token holds a line break");
    return 0;
}

int address_resolve(const char *name, const char *endpoint, const char *region,
                    struct address **out)
{
    if (!address_is_s3(name)) {
        char none[] = "";
        *out = address_copy(&(struct address){(char *)name, none, none, none, none, none, none});
        return 0;
    }
    g_autoptr(GHashTable) all = NULL;
    TRY(profiles_read(&all));
    struct profile profile = {
        variable("AWS_PROFILE") ?: variable("AWS_DEFAULT_PROFILE") ?: "default", all};
    if (!g_str_equal(profile.name, "default") && !profiles_get(all, profile.name, ""))
        return fail(-EINVAL, "AWS_PROFILE is '%s', but neither file under ~/.aws has that profile",
                    profile.name);

    AUTO(address) address = g_new0(struct address, 1);
    address->name = g_strdup(name);
    find_keys(&profile, address);
    TRY(find_server(&profile, endpoint, region, address));
    TRY(check(address));
    *out = g_steal_pointer(&address);
    return 0;
}

static struct address *address_of(GVariant *value)
{
    struct address *a = g_new(struct address, 1);
    g_variant_get(value, "(^ay^ay^ay^ay^ay^ay^ay)", &a->name, &a->endpoint, &a->region, &a->key,
                  &a->secret, &a->token, &a->authorities);
    return a;
}

struct address *address_copy(const struct address *address)
{
    g_autoptr(GVariant) value = g_variant_ref_sink(address_pack(address));
    return address_of(value);
}

void address_free(struct address *address)
{
    g_free(address->name);
    g_free(address->endpoint);
    g_free(address->region);
    g_free(address->key);
    g_free(address->secret);
    g_free(address->token);
    g_free(address->authorities);
    g_free(address);
}

GVariant *address_pack(const struct address *a)
{
    return g_variant_new("(^ay^ay^ay^ay^ay^ay^ay)", a->name, a->endpoint, a->region, a->key,
                         a->secret, a->token, a->authorities);
}

int address_unpack(GVariant *value, struct address **out)
{
    AUTO(address) address = address_of(value);
    g_autofree char *name = NULL;
    TRY(address_parse(address->name, &name));
    if (!g_str_equal(name, address->name))
        return -EPROTO;
    if (address_is_s3(name))
        TRY(check(address));
    *out = g_steal_pointer(&address);
    return 0;
}
