#include "store/chains.h"

enum {
    TIGHT_LEVEL = 9 /* from here on, several times the work saves a hundredth of the room */
};

int link_get(struct objects *objects, uint64_t id, struct link *out)
{
    *out = (struct link){0};
    struct object_key key = link_key(id);
    AUTO(db_value) value = NULL;
    int error = db_get(objects->db, NULL, DB_OBJECTS, KEY_BYTES(key), &value);
    if (error)
        return error == -ENOENT ? 0 : error;
    return link_decode(id, db_value_bytes(value), out);
}

void link_put(struct db_batch *batch, uint64_t id, struct link link)
{
    struct object_key key = link_key(id);
    WRITER(value, 1 + VARINT_MAX);
    link_encode(&value, id, link);
    if (link.base || link.below)
        db_put(batch, DB_OBJECTS, KEY_BYTES(key), written(&value));
    else
        db_delete(batch, DB_OBJECTS, KEY_BYTES(key));
}

int links_visit(struct objects *objects, int (*visit)(void *context, uint64_t id, struct link link),
                void *context)
{
    struct object_key prefix = floor_key(), first = link_key(1);
    AUTO(db_cursor) cursor = db_cursor_new(objects->db, NULL, DB_OBJECTS, KEY_BYTES(prefix));
    for (bool on = db_seek(cursor, KEY_BYTES(first)); on; on = db_next(cursor)) {
        uint64_t id = object_key_id(db_cursor_key(cursor));
        struct link link;
        TRY(link_decode(id, db_cursor_value(cursor), &link));
        TRY(visit(context, id, link));
    }
    return db_cursor_error(cursor);
}

int chain_end(struct objects *objects, uint64_t id, uint64_t *end, unsigned *length)
{
    for (*length = 0;; ++*length) {
        struct link link;
        TRY(link_get(objects, id, &link));
        if (!link.base)
            break;
        id = link.base;
    }
    *end = id;
    return 0;
}

/* Tells each chunk from `base` on that a chain of `below` deltas rests on the first. */
static int note_below(struct objects *objects, struct db_batch *batch, uint64_t base,
                      unsigned below)
{
    for (struct link link; base; base = link.base, below++) {
        TRY(link_get(objects, base, &link));
        if (link.below >= below)
            break;
        link.below = below;
        link_put(batch, base, link);
    }
    return 0;
}

/* Reads past the cache: a base has to be sound on disk. */
static int read_chunk(struct objects *objects, uint64_t id, struct digest *digest,
                      struct object **out)
{
    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(objects, id, &value, &record));
    if (record.kind == RECORD_LIST)
        return object_damaged(id, "is not a chunk");
    TRY(objects_decode(objects, id, &record, out));
    *digest = record.digest;
    return digest_check(id, digest, object_bytes(*out));
}

int chunk_rewrite(struct objects *objects, uint64_t id, struct link link, size_t limit)
{
    struct record record = {link.base ? RECORD_DELTA : RECORD_ZSTD, .base = link.base};
    struct digest unused;
    AUTO(object) chunk = NULL;
    AUTO(object) base = NULL;
    TRY(read_chunk(objects, id, &record.digest, &chunk));
    if (link.base)
        TRY(read_chunk(objects, link.base, &unused, &base));

    g_autofree uint8_t *buffer = g_malloc(RECORD_HEAD_MAX + chunk->ref.size);
    struct bytes value =
        record_encode(id, &record, object_bytes(chunk), object_bytes(base), TIGHT_LEVEL, buffer);
    if (value.size >= limit)
        return 0;
    TRY(record_parse(id, value, &record));
    link.base = record.base;

    AUTO(db_batch) batch = db_batch_new(objects->db);
    struct object_key key = object_key(id);
    db_put(batch, DB_OBJECTS, KEY_BYTES(key), value);
    link_put(batch, id, link);
    TRY(note_below(objects, batch, link.base, link.below + 1));
    return db_write(batch);
}
