/* What an S3 server says in XML. None of it is trusted. */
#pragma once

#include "remote/transport.h"

/* Fails as a reply with that HTTP status means, with a message that names the cause. */
int s3_refusal(const struct address *address, long status, struct bytes body);

/* Visits the keys of a ListObjectsV2 reply, less `prefix`, and replaces `*cursor` with the next. */
int s3_read_listing(struct bytes body, const char *prefix, char **cursor, name_visitor *visit,
                    void *context);
