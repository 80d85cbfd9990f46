/* Remotes, sizes and the files under ~/.aws, as people write them. Nothing here makes a request. */
#include "lib/address.h"
#include "lib/size.h"

#include <glib/gstdio.h>

#define KEYS "aws_access_key_id = k\naws_secret_access_key = s\n"
#define URL "http://127.0.0.1:1"
#define USUAL URL " us-east-1 k s"

/* A result that starts with "!" is a part of the message. */
struct row {
    const char *text, *result;
};

static void check_rows(const struct row *rows, size_t count, int (*read)(const char *, char **))
{
    for (const struct row *row = rows; row < rows + count; row++) {
        g_autofree char *found = NULL;
        int error = read(row->text, &found);
        if (!error || row->result[0] != '!' || !strstr(failure(error), row->result + 1))
            g_assert_cmpstr(error ? failure(error) : found, ==, row->result);
    }
}

static void test_names(void)
{
    static const struct row rows[] = {
        {"s3://bucket", "s3://bucket"},
        {"S3://bucket//a b/", "s3://bucket/a b"},
        {" s3://bucket/notes\r\n", "s3://bucket/notes"},
        {"s3://bucket/notes /", "!end in a space"},
        {"s3://bucket/a\033b", "!control character"},
        {"s3://bucket/../a", "!'..'"},
        {"s3://key:secret@bucket/a", "!the keys in"},
        {"s3://host:9000/bucket", "!AWS_ENDPOINT_URL"},
        {"s3:bucket", "!s3://BUCKET/PREFIX"},
        {"~/copy", "!write ./"},
        {"/media//spare/", "/media/spare"},
    };
    check_rows(rows, G_N_ELEMENTS(rows), address_parse);
}

static int read_size(const char *text, char **out)
{
    uint64_t size;
    TRY(size_parse(text, &size));
    *out = g_strdup_printf("%" G_GUINT64_FORMAT, size);
    return 0;
}

static void test_sizes(void)
{
    static const struct row rows[] = {
        {"1000", "1000"},        {"2k", "2048"},         {" 1.5 GiB ", "1610612736"},
        {"20GB", "20000000000"}, {"1Mi", "1048576"},     {"1,5G", "!not a size"},
        {"-1G", "!not a size"},  {"10%", "!not a size"}, {"9000P", "!not a size"},
    };
    check_rows(rows, G_N_ELEMENTS(rows), read_size);
}

static int read_config(const char *text, char **out)
{
    const char *path = g_getenv("AWS_CONFIG_FILE");
    AUTO(address) address = NULL;
    g_assert_true(text ? g_file_set_contents(path, text, -1, NULL) : g_remove(path) == 0);
    TRY(address_resolve("s3://bucket", NULL, NULL, &address));
    *out = g_strjoin(" ", address->endpoint, address->region, address->key, address->secret, NULL);
    return 0;
}

static void test_files(void)
{
    static const struct row rows[] = {
        {"[default]\n" KEYS "endpoint_url=" URL "/", USUAL},
        {"\ufeff[ default ] ; mine\r\n# caf\xe9\r" KEYS "Endpoint_URL:\u00a0" URL, USUAL},
        {"[profile default]\n" KEYS "endpoint_url = \"" URL "\"  # near", USUAL},
        {"[default]\n" KEYS "  endpoint_url = " URL "\n  region = EU-West-1", URL " eu-west-1 k s"},
        {"[default]\ns3 =\n\tendpoint_url = " URL "\n\tregion = far\n" KEYS, USUAL},
        {"[default]\n" KEYS "endpoint_url = " URL "\nsqs =\n  endpoint_url = other", USUAL},
        {"[default]\n" KEYS "endpoint_url = other\nservices = near\n"
         "[services near]\nsqs =\n  endpoint_url = other\ns3 =\n  endpoint_url = " URL,
         USUAL},
        {"[default]\n" KEYS "endpoint_url = " URL "\n[profile b]\nendpoint_url = other", USUAL},
        {"[default]\n" KEYS "aws_secret_access_key = #a;b=\"c", " us-east-1 k #a;b=\"c"},
        {"[default]\n" KEYS "services = typo", "!needs [services typo]"},
        {"[default]\n" KEYS "endpoint_url = 127.0.0.1:1", "!must be http://"},
        {"[default]\n" KEYS "endpoint_url " URL, "!line 4 of"},
        {"[default\n" KEYS, "!line 1 of"},
        {KEYS, "!line 1 of"},
        {"", "!no keys"},
        {NULL, "!No such file"},
    };
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "AWS_"))
            g_unsetenv(*name);
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(directory, "config", NULL);
    g_setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", true);
    g_setenv("AWS_CONFIG_FILE", path, true);
    check_rows(rows, G_N_ELEMENTS(rows), read_config);
    g_assert_cmpint(g_rmdir(directory), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/address/names", test_names);
    g_test_add_func("/address/sizes", test_sizes);
    g_test_add_func("/address/files", test_files);
    return g_test_run();
}
