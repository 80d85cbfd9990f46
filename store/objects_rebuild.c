/* Deriving the hints and the links anew from the objects' records. */
#include "store/chains.h"

enum {
    BATCH_SIZE = 256 << 10
};

struct rebuilding {
    struct objects *objects;
    const struct progress *progress;
    struct db_batch *batch;
    GHashTable *below; /* for the bases still to come, by id */
    uint64_t next, end, unreadable;
};

static int rebuild_one(struct rebuilding *rebuilding, uint64_t id, struct bytes value)
{
    struct record record;
    if (record_parse(id, value, &record) != 0) {
        rebuilding->unreadable++;
        return 0;
    }
    objects_put_hint(rebuilding->batch, &record.digest, id);

    struct link link = {record.base, GPOINTER_TO_UINT(g_hash_table_lookup(rebuilding->below, &id))};
    g_hash_table_remove(rebuilding->below, &id);
    if (link.base || link.below)
        link_put(rebuilding->batch, id, link);
    if (link.base &&
        link.below >= GPOINTER_TO_UINT(g_hash_table_lookup(rebuilding->below, &link.base)))
        g_hash_table_insert(rebuilding->below, g_memdup2(&link.base, sizeof link.base),
                            GUINT_TO_POINTER(link.below + 1));

    if (db_batch_size(rebuilding->batch) < BATCH_SIZE)
        return 0;
    TRY(db_write(rebuilding->batch));
    return progress_report(rebuilding->progress, "rebuilding hashes", id, rebuilding->end);
}

/* Goes on from `next` to the end, or to an id that cannot be read, which it steps over. */
static int rebuild_run(struct rebuilding *rebuilding)
{
    AUTO(db_cursor) cursor =
        db_cursor_new(rebuilding->objects->db, NULL, DB_OBJECTS, bytes_of_text(""));
    struct object_key first = object_key(rebuilding->next);
    for (bool on = db_seek(cursor, KEY_BYTES(first)); on; on = db_next(cursor)) {
        uint64_t id = object_key_id(db_cursor_key(cursor));
        if (id >= rebuilding->end)
            break;
        TRY(rebuild_one(rebuilding, id, db_cursor_value(cursor)));
        rebuilding->next = MAX(rebuilding->next, id + 1);
    }
    bool damaged = db_cursor_error(cursor) != 0;
    rebuilding->unreadable += damaged;
    rebuilding->next = damaged ? rebuilding->next + 1 : rebuilding->end;
    return 0;
}

int objects_rebuild(struct objects *objects, const struct progress *progress, uint64_t *unreadable)
{
    expect_delay();
    LOCKED(&objects->upkeep);
    TRY(db_discard(objects->db, DB_HASHES));

    AUTO(db_batch) batch = db_batch_new(objects->db);
    g_autoptr(GHashTable) below = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct rebuilding rebuilding = {objects, progress, batch, below, 1, objects->next_id};
    while (rebuilding.next < rebuilding.end)
        TRY(rebuild_run(&rebuilding));
    *unreadable = rebuilding.unreadable;
    return db_write(batch);
}
