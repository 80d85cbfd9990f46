#include "store/freight.h"

#include "lib/log.h"
#include "store/chains.h"

#include <inttypes.h>

enum {
    EXPORT_LEVEL = 3
};

void objects_set_source(struct objects *objects, object_source *fetch, void *context)
{
    objects->fetch = fetch;
    objects->source = context;
}

void objects_expect_gaps(struct objects *objects, bool expected)
{
    objects->sparse = expected;
}

int parcel_verify(struct parcel parcel, struct record *out)
{
    TRY(record_parse(parcel.id, parcel.record, out));
    if (out->kind == RECORD_DELTA || out->kind == RECORD_EVICTED)
        return object_damaged(parcel.id, "is not whole");
    if (out->kind != RECORD_ZSTD)
        return digest_check(parcel.id, &out->digest, out->payload);
    g_autofree uint8_t *bytes = g_malloc(out->size);
    TRY(record_decode(parcel.id, out, bytes_of(NULL, 0), bytes));
    return digest_check(parcel.id, &out->digest, bytes_of(bytes, out->size));
}

void objects_expect_evicted(struct objects *objects)
{
    objects->evicting = true;
}

int objects_describe(struct objects *objects, uint64_t id, struct record *out)
{
    AUTO(db_value) value = NULL;
    TRY(objects_get(objects, id, &value));
    TRY(record_parse(id, db_value_bytes(value), out));
    out->payload = bytes_of(NULL, 0);
    return 0;
}

bool objects_evicted(struct objects *objects, uint64_t id)
{
    struct record record;
    int found = objects_describe(objects, id, &record);
    return found == 0 ? record.kind == RECORD_EVICTED : found != -ENOENT;
}

bool objects_away(struct objects *objects, uint64_t id)
{
    struct record record;
    return objects->evicting && objects_describe(objects, id, &record) == 0 &&
           record.kind == RECORD_EVICTED;
}

int objects_replace(struct objects *objects, struct parcel parcel)
{
    struct link link;
    struct object_key key = object_key(parcel.id);
    AUTO(db_batch) batch = db_batch_new(objects->db);
    db_put(batch, DB_OBJECTS, KEY_BYTES(key), parcel.record);
    if (link_get(objects, parcel.id, &link) == 0 && link.base)
        link_put(batch, parcel.id, (struct link){.below = link.below});
    return db_write(batch);
}

/*
 * A read never waits for upkeep: what it cannot put back now, it fetches again. An object that is
 * missing from an ordinary store may have been purged, and stays out.
 */
static void put_back(struct objects *objects, struct parcel parcel)
{
    LOCKED(&objects->putting_back);
    if (pthread_mutex_trylock(&objects->upkeep) != 0)
        return;
    AUTO(db_value) value = NULL;
    if (objects->sparse || objects_get(objects, parcel.id, &value) != -ENOENT)
        objects_replace(objects, parcel);
    pthread_mutex_unlock(&objects->upkeep);
}

int objects_fetch(struct objects *objects, uint64_t id, int error, GBytes **out)
{
    if (error != -EIO || !objects->fetch)
        return error;
    g_autofree char *cause = g_strdup(failure(error));
    struct record left = {RECORD_KINDS};
    objects_describe(objects, id, &left);

    expect_delay();
    g_autoptr(GBytes) fetched = NULL;
    int result = objects->fetch(objects->source, id, &fetched);
    if (result == -ENOTCONN)
        return fail(-EIO, "%s", cause);
    if (result != 0)
        return fail(-EIO, "%s; %s", cause, failure(result));

    struct record record;
    TRY(record_parse(id, bytes_of_block(fetched), &record));
    if (left.kind == RECORD_EVICTED && memcmp(&left.digest, &record.digest, DIGEST_SIZE) != 0)
        return object_damaged(id, "is another one on the remote than the one that was evicted");
    if (left.kind != RECORD_EVICTED && !objects->sparse)
        log_line(LOG_WARNING, "fetched object %" PRIu64 " from the remote: %s", id, cause);
    failure_clear();
    *out = g_steal_pointer(&fetched);
    return 0;
}

int objects_recover(struct objects *objects, uint64_t id, int error, struct object **out)
{
    g_autoptr(GBytes) fetched = NULL;
    struct record record;
    TRY(objects_fetch(objects, id, error, &fetched));
    TRY(record_parse(id, bytes_of_block(fetched), &record));
    TRY(objects_decode(objects, id, &record, out));
    put_back(objects, (struct parcel){id, bytes_of_block(fetched)});
    object_cache_add(objects->cache, *out);
    return 0;
}

static int export_stored(struct objects *objects, uint64_t id, GByteArray *out)
{
    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(objects, id, &value, &record));
    if (record.kind != RECORD_DELTA && record.kind != RECORD_EVICTED) {
        append_bytes(out, db_value_bytes(value));
        return 0;
    }
    AUTO(object) chunk = NULL;
    TRY(objects_decode_cached(objects, id, &record, &chunk));
    g_autofree uint8_t *buffer = g_malloc(RECORD_HEAD_MAX + record.size);
    append_bytes(out, record_encode(id, &(struct record){RECORD_ZSTD, record.digest},
                                    object_bytes(chunk), bytes_of(NULL, 0), EXPORT_LEVEL, buffer));
    return 0;
}

int objects_export(struct objects *objects, uint64_t id, GByteArray *out)
{
    g_byte_array_set_size(out, 0);
    int error = export_stored(objects, id, out);
    if (!error)
        return 0;
    g_autoptr(GBytes) fetched = NULL;
    TRY(objects_fetch(objects, id, error, &fetched));
    append_bytes(out, bytes_of_block(fetched));
    return 0;
}

int objects_listed(struct objects *objects, uint64_t id, struct ref *refs)
{
    AUTO(db_value) value = NULL;
    g_autoptr(GBytes) fetched = NULL;
    struct record record;
    int error = objects_record(objects, id, &value, &record);
    if (error) {
        TRY(objects_fetch(objects, id, error, &fetched));
        TRY(record_parse(id, bytes_of_block(fetched), &record));
    }
    return record.kind == RECORD_LIST ? list_decode(id, record.payload, refs) : 0;
}

int objects_import(struct objects *objects, const struct parcel *parcels, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parcels[i].record.size;
    AUTO_INTAKE intake;
    TRY(intake_start(objects, size, &intake));
    for (const struct parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        struct record record;
        TRY(record_parse(parcel->id, parcel->record, &record));
        TRY(intake_add(&intake, *parcel, &record.digest));
    }
    return intake_finish(&intake);
}

int objects_discard(struct objects *objects)
{
    LOCKED(&objects->upkeep);
    TRY(db_discard(objects->db, DB_OBJECTS));
    TRY(db_discard(objects->db, DB_HASHES));
    object_cache_clear(objects->cache);
    return db_flush_all(objects->db); /* which drops the log */
}
