/* Making room, by leaving chunks to a copy elsewhere. */
#include "store/chains.h"
#include "store/freight.h"
#include "store/lookup.h"
#include "store/marks.h"

enum {
    BATCH_SIZE = 256 << 10,
    EVICTED_SIZE_MAX = RECORD_HEAD_MAX,
};

struct eviction {
    struct objects *objects;
    object_test *held;
    void *context;
    uint64_t excess; /* bytes that are still to go */
    const struct id_set *spared;
    struct id_set *bases; /* of the deltas that stay */
    struct db_batch *batch;
};

uint64_t store_content_size(struct store *store)
{
    return db_family_size(store->db, DB_OBJECTS);
}

int store_trim_log(struct store *store, uint64_t size)
{
    return db_trim_log(store->db, size);
}

int store_has_evicted(struct store *store, const struct progress *progress)
{
    AUTO(db_cursor) cursor = db_cursor_new(store->db, NULL, DB_OBJECTS, bytes_of_text(""));
    struct object_key first = object_key(1);
    uint64_t done = 0;
    for (bool on = db_seek(cursor, KEY_BYTES(first)); on; on = db_next(cursor)) {
        struct record record;
        TRY(record_parse(object_key_id(db_cursor_key(cursor)), db_cursor_value(cursor), &record));
        if (record.kind == RECORD_EVICTED)
            return 1;
        TRY(progress_report(progress, "looking for evicted content", done++, 0));
    }
    return db_cursor_error(cursor);
}

/* Returns 1 if the chunk is to go. A delta comes before its base, which has a higher id. */
static int is_expendable(const struct eviction *eviction, uint64_t id, const struct record *record,
                         size_t size)
{
    if (record->kind == RECORD_LIST || (size <= EVICTED_SIZE_MAX && !record->base) ||
        id_set_has(eviction->bases, id) || id_set_has(eviction->spared, id))
        return 0;
    return eviction->held(eviction->context, id);
}

static int consider(struct eviction *eviction, uint64_t id, struct bytes value)
{
    struct record record;
    TRY(record_parse(id, value, &record));
    int expendable = is_expendable(eviction, id, &record, value.size);
    if (expendable <= 0) {
        if (record.base)
            id_set_add(eviction->bases, record.base);
        return expendable;
    }
    struct link link;
    TRY(link_get(eviction->objects, id, &link));
    if (link.base || link.below)
        link_put(eviction->batch, id, (struct link){0});
    WRITER(trace, EVICTED_SIZE_MAX);
    struct object_key key = object_key(id);
    db_put(eviction->batch, DB_OBJECTS, KEY_BYTES(key), record_encode_evicted(&trace, &record));
    eviction->excess -= MIN(eviction->excess, value.size);
    return db_batch_size(eviction->batch) < BATCH_SIZE ? 0 : db_write(eviction->batch);
}

static int evict_oldest(struct eviction *eviction)
{
    LOCKED(&eviction->objects->upkeep);
    AUTO(id_set) bases = eviction->bases = id_set_new();
    AUTO(db_cursor) cursor =
        db_cursor_new(eviction->objects->db, NULL, DB_OBJECTS, bytes_of_text(""));
    struct object_key first = object_key(1);
    for (bool on = db_seek(cursor, KEY_BYTES(first)); on && eviction->excess; on = db_next(cursor))
        TRY(consider(eviction, object_key_id(db_cursor_key(cursor)), db_cursor_value(cursor)));
    TRY(db_cursor_error(cursor));
    return db_write(eviction->batch);
}

/*
 * Lookups and writes need the live tree's links and extended attributes. What cannot be marked, as
 * content that was collected meanwhile cannot, is merely evicted early.
 */
static int mark_essentials(void *marks, const struct inode *inode)
{
    if (S_ISLNK(inode->state.mode))
        marks_add(marks, ref_of(&inode->state.content));
    marks_add(marks, ref_of(&inode->state.xattrs));
    return 0;
}

static int mark_everything(void *marks, const struct inode *inode)
{
    marks_add(marks, ref_of(&inode->state.content));
    return mark_essentials(marks, inode);
}

static int evict_sparing(struct store *store, inode_visitor *mark, struct eviction *eviction)
{
    if (!eviction->excess)
        return 0;
    AUTO(marks) live = marks_new(store->objects);
    if (!store->objects->sparse)
        TRY(lookup_all_inodes(store, NULL, mark, live));
    eviction->spared = marks_ids(live);
    return evict_oldest(eviction);
}

int store_evict(struct store *store, uint64_t size, object_test *held, void *context,
                uint64_t *excess)
{
    *excess = 0;
    TRY(db_flush(store->db, DB_OBJECTS));
    uint64_t used = store_content_size(store);
    if (used <= size)
        return 0;

    AUTO(db_batch) batch = db_batch_new(store->db);
    struct eviction eviction = {store->objects, held, context, used - size, .batch = batch};
    TRY(evict_sparing(store, mark_everything, &eviction));
    TRY(evict_sparing(store, mark_essentials, &eviction));
    *excess = eviction.excess;
    TRY(db_flush_all(store->db)); /* which drops the log, with its copy of the content */
    TRY(db_compact(store->db, DB_OBJECTS));
    db_tend_reserve(store->db);
    return 0;
}
