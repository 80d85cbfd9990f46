#include "lib/address.h"

#include <math.h>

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
            !g_utf8_validate(*part, -1, NULL))
            return fail(-EINVAL, "the prefix of %s must be UTF-8, with no '.' or '..' in it", text);
        if (**part)
            g_string_append_printf(spelled, "/%s", *part);
    }
    *name = g_strdup(spelled->str);
    return 0;
}

int address_parse(const char *text, char **name)
{
    if (g_ascii_strncasecmp(text, S3_SCHEME, strlen(S3_SCHEME)) == 0)
        return parse_s3(text, name);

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

/* GKeyFile reads these files, but for their ';' comments and their indented subsections. */
static int read_file(const char *path_variable, const char *name, GKeyFile **out)
{
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".aws", name, NULL);
    const char *path = variable(path_variable) ?: usual;
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    *out = g_key_file_new();
    if (!g_file_get_contents(path, &text, NULL, &error))
        return error->code == G_FILE_ERROR_NOENT ? 0 : fail(-EACCES, "%s", error->message);

    g_autoptr(GRegex) others = g_regex_new("^(\\s*;|[ \\t]+(endpoint_url|region)).*$",
                                           G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(others, text, -1, 0, "", 0, NULL);
    if (!plain || !g_key_file_load_from_data(*out, plain, strlen(plain), 0, NULL))
        return fail(-EINVAL, "%s has a line that is neither [PROFILE] nor NAME = VALUE", path);
    return 0;
}

struct profile {
    const char *name;
    GKeyFile *credentials, *config;
};

/* The value of a variable, or else of a key in the profile, or else "". */
static char *setting(const struct profile *profile, const char *from_variable, const char *key)
{
    g_autofree char *section = g_strconcat("profile ", profile->name, NULL);
    char *value = g_strdup(from_variable)
                      ?: g_key_file_get_value(profile->credentials, profile->name, key, NULL)
                      ?: g_key_file_get_value(profile->config, section, key, NULL)
                      ?: g_key_file_get_value(profile->config, profile->name, key, NULL)
                      ?: g_strdup("");
    return g_strstrip(value);
}

static bool has_profile(const struct profile *profile)
{
    g_autofree char *section = g_strconcat("profile ", profile->name, NULL);
    return g_key_file_has_group(profile->credentials, profile->name) ||
           g_key_file_has_group(profile->config, section) ||
           g_key_file_has_group(profile->config, profile->name);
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

static int find_server(const struct profile *profile, const char *endpoint, const char *region,
                       struct address *address)
{
    address->endpoint = setting(
        profile, endpoint ?: variable("AWS_ENDPOINT_URL_S3") ?: variable("AWS_ENDPOINT_URL"),
        "endpoint_url");
    while (g_str_has_suffix(address->endpoint, "/"))
        *strrchr(address->endpoint, '/') = '\0';
    g_autofree char *found = setting(
        profile, region ?: variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION"), "region");
    address->region = g_ascii_strdown(*found ? found : "us-east-1", -1);

    /* Passing over an endpoint that is set like this would send the requests to AWS instead. */
    g_autofree char *services = setting(profile, NULL, "services");
    if (*services && !*address->endpoint)
        return fail(-EINVAL,
                    "the profile '%s' has a services section, which pastfs does not "
                    "read; set endpoint_url in the profile, or AWS_ENDPOINT_URL",
                    profile->name);

    g_autofree char *bundle = setting(profile, variable("AWS_CA_BUNDLE"), "ca_bundle");
    g_autoptr(GError) error = NULL;
    if (!*bundle)
        address->authorities = g_strdup("");
    else if (!g_file_get_contents(bundle, &address->authorities, NULL, &error))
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
    g_autoptr(GKeyFile) credentials = NULL;
    g_autoptr(GKeyFile) config = NULL;
    TRY(read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials", &credentials));
    TRY(read_file("AWS_CONFIG_FILE", "config", &config));
    struct profile profile = {variable("AWS_PROFILE") ?: "default", credentials, config};
    if (!g_str_equal(profile.name, "default") && !has_profile(&profile))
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

int size_parse(const char *text, uint64_t *out)
{
    static const char UNITS[] = "kmgtp";
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(\\d+(?:\\.\\d+)?)\\s*([kmgtp]?)(ib|i|b|)\\s*$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(form, lower, 0);
    double size = INFINITY;
    if (g_strv_length(parts) >= 4) {
        size = g_ascii_strtod(parts[1], NULL);
        for (long power = *parts[2] ? strchr(UNITS, *parts[2]) - UNITS + 1 : 0; power > 0; power--)
            size *= g_str_equal(parts[3], "b") ? 1000 : 1024;
    }
    if (size >= (double)INT64_MAX)
        return fail(-EINVAL, "'%s' is not a size; write one like 500M or 20G", text);
    *out = (uint64_t)size;
    return 0;
}
