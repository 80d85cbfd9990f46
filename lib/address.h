/*
 * Where a remote is, and the keys to it. They come from the AWS_* variables and the two files under
 * ~/.aws, and from nowhere else. No message holds a secret.
 */
#pragma once

#include "lib/base.h"

#define S3_SCHEME "s3://"
#define ADDRESS_TYPE "(ayayayayayayay)"

/* What does not apply is empty. */
struct address {
    char *name; /* s3://BUCKET, s3://BUCKET/PREFIX or an absolute path, with no slash at the end */
    char *endpoint; /* http://HOST or https://HOST, with no slash at the end; empty for AWS */
    char *region;
    char *key, *secret, *token;
    char *authorities; /* certificates to trust in place of the system's */
};

/* Spells a remote as `name` does. A relative path is taken from the working directory. */
int address_parse(const char *text, char **name);

static inline bool address_is_s3(const char *name)
{
    return g_str_has_prefix(name, S3_SCHEME);
}

/* Finds the rest in the environment, which `endpoint` and `region` overrule unless NULL. */
int address_resolve(const char *name, const char *endpoint, const char *region,
                    struct address **out);
struct address *address_copy(const struct address *address);
void address_free(struct address *address);
DEFINE_AUTO(address, address_free)

/* Returns a floating value of ADDRESS_TYPE. */
GVariant *address_pack(const struct address *address);

/* Refuses what address_resolve() would not give. */
int address_unpack(GVariant *value, struct address **out);
