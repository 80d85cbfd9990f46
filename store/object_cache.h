/* Decoded objects, and a cache of the most recently used ones. Safe in any thread. */
#pragma once

#include "store/object_record.h"

#include <stdatomic.h>

/* Never changes once it is filled in. */
struct object {
    struct ref ref;
    size_t length;    /* of a list */
    struct ref *refs; /* of a list */
    uint8_t *data;    /* of a chunk */

    atomic_uint holders;
    GList recent; /* under the cache's lock */
};

/* Makes room for the bytes of a chunk, or for `length` refs. */
struct object *object_new(struct ref ref, size_t length);
void object_release(struct object *object);
DEFINE_AUTO(object, object_release)

/* No bytes for NULL. */
static inline struct bytes object_bytes(const struct object *chunk)
{
    return chunk ? bytes_of(chunk->data, chunk->ref.size) : bytes_of(NULL, 0);
}

struct object_cache;

struct object_cache *object_cache_new(size_t capacity);
void object_cache_free(struct object_cache *cache);

/* The object, to be released, or NULL. */
struct object *object_cache_find(struct object_cache *cache, uint64_t id);
void object_cache_add(struct object_cache *cache, struct object *object);
void object_cache_clear(struct object_cache *cache);
