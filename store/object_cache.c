#include "store/object_cache.h"

struct object_cache {
    pthread_mutex_t lock; /* guards all below */
    GHashTable *by_id;
    GQueue recent; /* the latest first */
    size_t size, capacity;
};

static size_t footprint(struct ref ref, size_t length)
{
    return sizeof(struct object) + (length ? length * sizeof(struct ref) : ref.size);
}

struct object *object_new(struct ref ref, size_t length)
{
    struct object *object = g_malloc(footprint(ref, length));
    *object = (struct object){.ref = ref, .length = length, .holders = 1, .recent.data = object};
    if (length)
        object->refs = (struct ref *)(object + 1);
    else
        object->data = (uint8_t *)(object + 1);
    return object;
}

void object_release(struct object *object)
{
    if (--object->holders == 0)
        g_free(object);
}

struct object_cache *object_cache_new(size_t capacity)
{
    struct object_cache *cache = g_new(struct object_cache, 1);
    *cache = (struct object_cache){.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
                                   .capacity = capacity};
    return cache;
}

void object_cache_free(struct object_cache *cache)
{
    object_cache_clear(cache);
    g_hash_table_destroy(cache->by_id);
    g_free(cache);
}

struct object *object_cache_find(struct object_cache *cache, uint64_t id)
{
    LOCKED(&cache->lock);
    struct object *object = g_hash_table_lookup(cache->by_id, &id);
    if (object) {
        object->holders++;
        g_queue_unlink(&cache->recent, &object->recent);
        g_queue_push_head_link(&cache->recent, &object->recent);
    }
    return object;
}

static void shrink(struct object_cache *cache, size_t size)
{
    while (cache->size > size) {
        struct object *oldest = g_queue_pop_tail_link(&cache->recent)->data;
        g_hash_table_remove(cache->by_id, &oldest->ref.id);
        cache->size -= footprint(oldest->ref, oldest->length);
        object_release(oldest);
    }
}

void object_cache_add(struct object_cache *cache, struct object *object)
{
    LOCKED(&cache->lock);
    if (g_hash_table_contains(cache->by_id, &object->ref.id))
        return;
    object->holders++;
    g_hash_table_insert(cache->by_id, &object->ref.id, object);
    g_queue_push_head_link(&cache->recent, &object->recent);
    cache->size += footprint(object->ref, object->length);
    shrink(cache, cache->capacity);
}

void object_cache_clear(struct object_cache *cache)
{
    LOCKED(&cache->lock);
    shrink(cache, 0);
}
