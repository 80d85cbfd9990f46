/*
 * Storing objects. A few go through the log. Many go into a table of their own, whose ids are one
 * unbroken run: it overlaps no other file, so RocksDB puts it at the bottom and leaves it there.
 */
#include "store/objects_internal.h"

enum {
    TABLE_SIZE_MIN = 4 << 20, /* a table costs three syncs and a file */
    FAST_LEVEL = 1,
    DOUBT_AFTER = 8, /* chunks in a row that did not compress; then only one in so many is tried */
};

struct arrival {
    struct bytes bytes;
    struct record record;
    const struct arrival *twin; /* an earlier one with the same digest */
    bool fresh;
    uint64_t id;
};

void objects_put_hint(struct db_batch *batch, const struct digest *digest, uint64_t id)
{
    WRITER(value, VARINT_MAX);
    put_varint(&value, id);
    db_put(batch, DB_HASHES, digest_key(digest), written(&value));
}

uint64_t hint_id(struct bytes value)
{
    struct reader in = reader_of(value);
    uint64_t id = get_varint(&in);
    return reader_done(&in) ? id : 0;
}

int intake_start(struct objects *objects, size_t size, struct intake *intake)
{
    *intake = (struct intake){db_batch_new(objects->db)};
    return size >= TABLE_SIZE_MIN ? db_table_new(objects->db, DB_OBJECTS, &intake->table) : 0;
}

int intake_add(struct intake *intake, struct parcel parcel, const struct digest *digest)
{
    struct object_key key = object_key(parcel.id);
    objects_put_hint(intake->batch, digest, parcel.id);
    if (intake->table)
        return db_table_put(intake->table, KEY_BYTES(key), parcel.record);
    db_put(intake->batch, DB_OBJECTS, KEY_BYTES(key), parcel.record);
    return 0;
}

int intake_finish(struct intake *intake)
{
    if (intake->table)
        TRY(db_table_load(intake->table));
    return db_write(intake->batch);
}

void intake_clear(struct intake *intake)
{
    g_clear_pointer(&intake->table, db_table_free);
    g_clear_pointer(&intake->batch, db_batch_free);
}

static gboolean digests_equal(const void *a, const void *b)
{
    return memcmp(a, b, DIGEST_SIZE) == 0;
}

static guint digest_hash(const void *digest)
{
    guint hash;
    memcpy(&hash, digest, sizeof hash);
    return hash;
}

static bool holds(struct objects *objects, uint64_t id, const struct arrival *arrival)
{
    AUTO(db_value) value = NULL;
    struct record record;
    if (objects_record(objects, id, &value, &record) != 0 ||
        !digests_equal(&record.digest, &arrival->record.digest) ||
        (record.kind == RECORD_LIST) != (arrival->record.kind == RECORD_LIST))
        return false;
    if (record.kind == RECORD_PLAIN || record.kind == RECORD_LIST)
        return bytes_compare(record.payload, arrival->bytes) == 0;
    AUTO(object) chunk = NULL;
    return objects_decode(objects, id, &record, &chunk) == 0 &&
           bytes_compare(object_bytes(chunk), arrival->bytes) == 0;
}

/* The id of a sound object with these bytes, or 0. */
static uint64_t find_stored(struct objects *objects, const struct arrival *arrival)
{
    AUTO(db_value) hint = NULL;
    if (db_get(objects->db, NULL, DB_HASHES, digest_key(&arrival->record.digest), &hint) != 0)
        return 0;

    /* A list too is kept alone, like a chunk: whoever stores one holds what it lists. */
    struct ref ref = {.id = hint_id(db_value_bytes(hint))};
    if (ref.id && objects_keep(objects, ref) && holds(objects, ref.id, arrival))
        return ref.id;
    failure_clear();
    return 0;
}

/* Gives each arrival its id, and returns the size of those that have to be written. */
static size_t identify(struct objects *objects, struct arrival *arrivals, size_t count)
{
    g_autoptr(GHashTable) seen = count > 1 ? g_hash_table_new(digest_hash, digests_equal) : NULL;
    size_t fresh_count = 0, fresh_size = 0;
    for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
        arrival->record.digest = digest_of(arrival->bytes);
        arrival->twin = seen ? g_hash_table_lookup(seen, &arrival->record.digest) : NULL;
        if (arrival->twin)
            continue;
        if (seen)
            g_hash_table_insert(seen, &arrival->record.digest, arrival);
        arrival->id = find_stored(objects, arrival);
        arrival->fresh = arrival->id == 0;
        fresh_count += arrival->fresh;
        fresh_size += arrival->fresh ? arrival->bytes.size : 0;
    }

    uint64_t id = atomic_fetch_add(&objects->next_id, fresh_count);
    for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
        if (arrival->fresh)
            arrival->id = id++;
        else if (arrival->twin)
            arrival->id = arrival->twin->id;
    }
    return fresh_size;
}

/* `misses` counts the chunks since the last that compressed. */
static struct bytes encode_arrival(const struct arrival *arrival, unsigned *misses, uint8_t *buffer)
{
    struct record record = arrival->record;
    if (record.kind == RECORD_ZSTD && *misses > DOUBT_AFTER && *misses % DOUBT_AFTER != 0)
        record.kind = RECORD_PLAIN;
    struct bytes value =
        record_encode(arrival->id, &record, arrival->bytes, bytes_of(NULL, 0), FAST_LEVEL, buffer);
    *misses = value.size > arrival->bytes.size ? *misses + 1 : 0;
    return value;
}

static int write_fresh(struct objects *objects, const struct arrival *arrivals, size_t count,
                       size_t fresh_size)
{
    AUTO_INTAKE intake;
    TRY(intake_start(objects, fresh_size, &intake));

    unsigned misses = 0;
    g_autofree uint8_t *buffer = g_malloc(RECORD_HEAD_MAX + MIN(fresh_size, OBJECT_SIZE_MAX));
    for (const struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
        if (!arrival->fresh)
            continue;
        struct parcel parcel = {arrival->id, encode_arrival(arrival, &misses, buffer)};
        TRY(intake_add(&intake, parcel, &arrival->record.digest));
    }
    return intake_finish(&intake);
}

int objects_put(struct objects *objects, bool lists, const struct bytes *items, size_t count,
                uint64_t *ids)
{
    g_autofree struct arrival *arrivals = g_new(struct arrival, count);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        arrivals[i] = (struct arrival){items[i], {.kind = lists ? RECORD_LIST : RECORD_ZSTD}};
        size += items[i].size;
    }
    if (size > QUICK_SIZE)
        expect_delay();

    size_t fresh_size = identify(objects, arrivals, count);
    if (fresh_size > 0)
        TRY(write_fresh(objects, arrivals, count, fresh_size));
    for (size_t i = 0; i < count; i++)
        ids[i] = arrivals[i].id;
    return 0;
}
