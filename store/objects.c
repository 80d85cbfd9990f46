/* Opening the objects, and reading them. */
#include "store/objects_internal.h"

enum {
    CACHE_SIZE = 24 << 20
};

static uint64_t read_floor(struct db *db)
{
    struct object_key key = floor_key();
    AUTO(db_value) value = NULL;
    if (db_get(db, NULL, DB_OBJECTS, KEY_BYTES(key), &value) != 0)
        return 1;
    struct reader in = reader_of(db_value_bytes(value));
    uint64_t floor = get_varint(&in);
    return CLAMP(floor, 1, OBJECT_ID_MAX);
}

void objects_put_floor(struct db_batch *batch, uint64_t floor)
{
    struct object_key key = floor_key();
    WRITER(value, VARINT_MAX);
    put_varint(&value, floor);
    db_put(batch, DB_OBJECTS, KEY_BYTES(key), written(&value));
}

int objects_raise_floor(struct objects *objects, uint64_t floor)
{
    if (floor <= objects->next_id)
        return 0;
    AUTO(db_batch) batch = db_batch_new(objects->db);
    objects->next_id = floor;
    objects_put_floor(batch, objects->next_id);
    return db_write(batch);
}

static bool all_free_from(struct db *db, uint64_t id)
{
    AUTO(db_cursor) cursor = db_cursor_new(db, NULL, DB_OBJECTS, bytes_of_text(""));
    struct object_key key = object_key(id);
    return !db_seek(cursor, KEY_BYTES(key)) && db_cursor_error(cursor) == 0;
}

/* Searches rather than reads the last key, so that a store opens even if that one is damaged. */
static int find_next_id(struct db *db, uint64_t *out)
{
    uint64_t low = read_floor(db), high = OBJECT_ID_MAX;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (all_free_from(db, middle))
            high = middle;
        else
            low = middle + 1;
    }
    *out = low;
    return low < OBJECT_ID_MAX ? 0 : fail(-EIO, "cannot find the last object in %s", db_path(db));
}

int objects_open(struct db *db, struct objects **out)
{
    uint64_t next_id;
    TRY(find_next_id(db, &next_id));
    *out = g_new(struct objects, 1);
    **out = (struct objects){.db = db,
                             .cache = object_cache_new(CACHE_SIZE),
                             .next_id = next_id,
                             .upkeep = PTHREAD_MUTEX_INITIALIZER,
                             .putting_back = PTHREAD_MUTEX_INITIALIZER,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .job_ended = PTHREAD_COND_INITIALIZER};
    return 0;
}

void objects_close(struct objects *objects)
{
    g_assert(g_queue_is_empty(&objects->drafts) && objects->collection == COLLECTION_NONE);
    object_cache_free(objects->cache);
    g_free(objects);
}

size_t objects_unsaved(struct objects *objects)
{
    return objects->unsaved;
}

int objects_admit(struct objects *objects, size_t size)
{
    return db_admit(objects->db, objects->unsaved + size);
}

void objects_drop_cache(struct objects *objects)
{
    object_cache_clear(objects->cache);
}

bool objects_keep(struct objects *objects, struct ref ref)
{
    if (objects->collection == COLLECTION_NONE || ref.id == 0)
        return true;
    LOCKED(&objects->lock);

    /* Also a list past the horizon: its save may have taken older chunks before marking began. */
    if (objects->collection == COLLECTION_MARKING)
        g_array_append_val(objects->kept, ref);
    return objects->collection != COLLECTION_SWEEPING || ref.id >= objects->horizon ||
           id_set_has(objects->marked, ref.id);
}

static int get_value(struct objects *objects, const struct db_snapshot *snapshot, uint64_t id,
                     struct db_value **out)
{
    struct object_key key = object_key(id);
    return db_get(objects->db, snapshot, DB_OBJECTS, KEY_BYTES(key), out);
}

int objects_get(struct objects *objects, uint64_t id, struct db_value **out)
{
    return get_value(objects, NULL, id, out);
}

struct visit {
    struct db_cursor *cursor;
    uint64_t last; /* the id that the cursor is on, or 0 */
    parcel_visitor *visit;
    void *context;
};

static int visit_object(void *context, uint64_t id)
{
    struct visit *visit = context;
    struct db_cursor *cursor = visit->cursor;
    struct object_key key = object_key(id);
    if (visit->last < id) {
        bool follows = visit->last && visit->last + 1 == id;
        bool on = follows ? db_next(cursor) : db_seek(cursor, KEY_BYTES(key));
        if (!on)
            return db_cursor_error(cursor) ?: VISIT_STOP;
        visit->last = object_key_id(db_cursor_key(cursor));
    }
    return visit->last == id
               ? visit->visit(visit->context, (struct parcel){id, db_cursor_value(cursor)})
               : 0;
}

int objects_visit(struct objects *objects, const struct id_set *ids, parcel_visitor *visit,
                  void *context)
{
    AUTO(db_cursor) cursor = db_cursor_new(objects->db, NULL, DB_OBJECTS, bytes_of_text(""));
    int result = id_set_visit(ids, visit_object, &(struct visit){cursor, 0, visit, context});
    return MIN(result, 0);
}

static int read_record(struct objects *objects, const struct db_snapshot *snapshot, uint64_t id,
                       struct db_value **value, struct record *out)
{
    int error = get_value(objects, snapshot, id, value);
    if (error == -ENOENT)
        return object_damaged(id, "is missing");
    TRY(error);
    return record_parse(id, db_value_bytes(*value), out);
}

int objects_record(struct objects *objects, uint64_t id, struct db_value **value,
                   struct record *out)
{
    return read_record(objects, NULL, id, value, out);
}

static int decode_list(uint64_t id, const struct record *record, struct object **out)
{
    struct ref refs[LIST_LENGTH_MAX];
    int length = list_decode(id, record->payload, refs);
    if (length < 0)
        return length;
    struct object *list = object_new((struct ref){id, .height = refs[0].height + 1}, length);
    for (int i = 0; i < length; i++) {
        list->refs[i] = refs[i];
        list->ref.size += refs[i].size;
        list->ref.filled += refs[i].filled;
    }
    *out = list;
    return 0;
}

static int decode_chunk(uint64_t id, const struct record *record, const struct object *base,
                        struct object **out)
{
    if (record->size > QUICK_SIZE)
        expect_delay();
    AUTO(object) chunk = object_new(chunk_ref(id, record->size), 0);
    TRY(record_decode(id, record, object_bytes(base), chunk->data));
    *out = g_steal_pointer(&chunk);
    return 0;
}

struct chain {
    struct objects *objects;
    const struct db_snapshot *snapshot;
    struct object_cache *cache; /* or NULL */
};

static int decode_chain(const struct chain *chain, uint64_t id, unsigned depth, struct object **out)
{
    if (chain->cache && (*out = object_cache_find(chain->cache, id)))
        return (*out)->data ? 0 : object_damaged(id, "cannot be the base of a delta");

    AUTO(db_value) value = NULL;
    struct record record = {0};
    TRY(read_record(chain->objects, chain->snapshot, id, &value, &record));
    if (record.kind == RECORD_LIST || depth > CHAIN_MAX)
        return object_damaged(id, "cannot be the base of a delta");
    AUTO(object) base = NULL;
    if (record.base)
        TRY(decode_chain(chain, record.base, depth + 1, &base));
    TRY(decode_chunk(id, &record, base, out));
    if (chain->cache)
        object_cache_add(chain->cache, *out);
    return 0;
}

static int decode(struct objects *objects, struct object_cache *cache, uint64_t id,
                  const struct record *record, struct object **out)
{
    if (record->kind == RECORD_DELTA) {
        /* The collector may be giving it another base, and deleting the one in `record`. */
        expect_delay();
        AUTO(db_snapshot) snapshot = db_snapshot_new(objects->db);
        return decode_chain(&(struct chain){objects, snapshot, cache}, id, 0, out);
    }
    TRY(record->kind == RECORD_LIST ? decode_list(id, record, out)
                                    : decode_chunk(id, record, NULL, out));
    if (cache)
        object_cache_add(cache, *out);
    return 0;
}

int objects_decode(struct objects *objects, uint64_t id, const struct record *record,
                   struct object **out)
{
    return decode(objects, NULL, id, record, out);
}

int objects_decode_cached(struct objects *objects, uint64_t id, const struct record *record,
                          struct object **out)
{
    return decode(objects, objects->cache, id, record, out);
}

int ref_check(struct ref ref, struct ref found)
{
    if (found.size == ref.size && found.filled == ref.filled &&
        (found.height == ref.height || ref.height == HEIGHT_UNKNOWN))
        return 0;
    return object_damaged(ref.id, "is not of the size or kind that its holder expects");
}

int objects_list(struct objects *objects, struct ref ref, struct object **out)
{
    *out = NULL;
    if (ref.height == 0)
        return 0;
    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(objects, ref.id, &value, &record));
    if (record.kind != RECORD_LIST)
        return ref_check(ref, chunk_ref(ref.id, record.size));
    TRY(decode_list(ref.id, &record, out));
    return ref_check(ref, (*out)->ref);
}

static int load_stored(struct objects *objects, uint64_t id, struct object **out)
{
    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(objects, id, &value, &record));
    return objects_decode_cached(objects, id, &record, out);
}

int objects_load(struct objects *objects, struct ref ref, struct object **out)
{
    AUTO(object) object = object_cache_find(objects->cache, ref.id);
    int error = object ? 0 : load_stored(objects, ref.id, &object);
    if (error)
        TRY(objects_recover(objects, ref.id, error, &object));
    TRY(ref_check(ref, object->ref));
    *out = g_steal_pointer(&object);
    return 0;
}

/*
 * Reads straight into the buffer, or else gives the object. The kernel keeps what it has read, so a
 * chunk is cached only if a part of it is wanted, and it took decoding or the rest is likely next.
 */
static int read_stored(struct objects *objects, struct ref chunk, size_t offset, void *buffer,
                       size_t size, struct object **out)
{
    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(objects, chunk.id, &value, &record));
    bool rest_is_next = offset == 0 && size < chunk.size;
    if (record.size == chunk.size && record.kind == RECORD_PLAIN && !rest_is_next) {
        memcpy(buffer, record.payload.data + offset, size);
        return 0;
    }
    if (record.size == chunk.size && record.kind == RECORD_ZSTD && size == chunk.size)
        return record_decode(chunk.id, &record, bytes_of(NULL, 0), buffer);
    return objects_decode_cached(objects, chunk.id, &record, out);
}

int objects_read(struct objects *objects, struct ref chunk, size_t offset, void *buffer,
                 size_t size)
{
    AUTO(object) object = object_cache_find(objects->cache, chunk.id);
    int error = object ? 0 : read_stored(objects, chunk, offset, buffer, size, &object);
    if (error)
        TRY(objects_recover(objects, chunk.id, error, &object));
    if (!object)
        return 0;
    TRY(ref_check(chunk, object->ref));
    memcpy(buffer, object->data + offset, size);
    return 0;
}
