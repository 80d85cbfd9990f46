/*
 * Named objects in a bucket's prefix or in a directory. Safe in any thread.
 *
 * What may pass is tried again, with growing pauses, for as long as the patience lasts; then it is
 * -EHOSTUNREACH. A missing object is -ENOENT. What was put is durable.
 */
#pragma once

#include "lib/address.h"

/* How long to keep trying, and how to learn that nobody waits any more. */
struct patience {
    int64_t duration;            /* from the first failure on */
    int64_t silence;             /* a server that is silent for this long has failed */
    int (*check)(void *context); /* fails once the work is abandoned; called from any thread */
    void *context;
};

struct transport {
    const struct transport_functions *functions;
    struct address *address;
    struct patience patience;
};

int transport_open(const struct address *address, struct patience patience, struct transport **out);
void transport_close(struct transport *transport);
DEFINE_AUTO(transport, transport_close)

/* A tag names one content of an object. */
struct download {
    const char *name;
    bool part;             /* only `size` bytes from `offset` on, or as many as there are */
    uint64_t offset, size; /* without `part`, a larger object is -EBADMSG */
    const char *unless;    /* a tag that makes it -EALREADY, or NULL */
    GByteArray *into;      /* is emptied first */
    char **tag;            /* or NULL */
};

#define TAG_ABSENT ""

struct upload {
    const char *name;
    struct bytes body;
    const char *replaces; /* it is -ESTALE unless the object has this tag or TAG_ABSENT; or NULL */
    char **tag;           /* or NULL */
};

int transport_get(struct transport *transport, const struct download *download);
int transport_put(struct transport *transport, const struct upload *upload);

/* An object that is not there is no error. */
int transport_remove(struct transport *transport, const char *name);

/* Visits every name, in no order, and perhaps more than once. */
typedef int name_visitor(void *context, const char *name);
int transport_list(struct transport *transport, name_visitor *visit, void *context);

/* What a kind of transport does, once. What is worth another try is -EAGAIN. */
struct transport_functions {
    size_t size; /* of its own struct, which starts with a `struct transport` and is zeroed */
    int (*open)(struct transport *transport);
    void (*close)(struct transport *transport);
    int (*get)(struct transport *transport, const struct download *download);
    int (*put)(struct transport *transport, const struct upload *upload);
    int (*remove)(struct transport *transport, const char *name);

    /* Visits a page, from `*cursor` or from the start, and leaves NULL there after the last. */
    int (*list)(struct transport *transport, char **cursor, name_visitor *visit, void *context);
};

extern const struct transport_functions DIRECTORY_TRANSPORT, S3_TRANSPORT;
