/*
 * While marking, objects that come into use queue in `objects->kept`. Once that is empty the marks
 * are final, and an old object without one can no longer come into use: a save stores it anew.
 *
 * The order of the sweep keeps whatever remains readable: deltas get bases that stay, then lists go
 * before what they list, and deltas before their bases.
 */
#include "store/collector.h"

#include "store/chains.h"
#include "store/marks.h"

enum {
    BATCH_SIZE = 256 << 10
};

struct collector {
    struct objects *objects;
    struct marks *marks;
    int error; /* of a mark */
    struct db_batch *batch;
    struct id_set *chained; /* garbage that has a link */
    const struct progress *progress;
    struct swept swept;
};

static struct collector *begin(struct objects *objects, bool purging)
{
    expect_delay();
    pthread_mutex_lock(&objects->upkeep);
    {
        LOCKED(&objects->lock);
        objects->purging = purging;
        objects->kept = refs_new();
        objects->horizon = objects->next_id;
        objects->collection = COLLECTION_MARKING;
    }
    drafts_keep(objects);

    struct collector *collector = g_new(struct collector, 1);
    *collector = (struct collector){objects, marks_new(objects), .batch = db_batch_new(objects->db),
                                    .chained = id_set_new()};
    return collector;
}

struct collector *collector_begin(struct objects *objects)
{
    return begin(objects, false);
}

struct collector *collector_begin_purge(struct objects *objects)
{
    return begin(objects, true);
}

void collector_free(struct collector *collector)
{
    struct objects *objects = collector->objects;
    {
        LOCKED(&objects->lock);
        objects->collection = COLLECTION_NONE;
        objects->marked = NULL;
        g_clear_pointer(&objects->kept, g_array_unref);
    }
    pthread_mutex_unlock(&objects->upkeep);
    marks_free(collector->marks);
    db_batch_free(collector->batch);
    id_set_free(collector->chained);
    g_free(collector);
}

int collector_mark(struct collector *collector, const struct content *content)
{
    int error = marks_add(collector->marks, ref_of(content));
    if (error)
        collector->error = error;
    return error;
}

void collector_mark_chunk(struct collector *collector, const struct content *content)
{
    marks_add(collector->marks, chunk_ref(content->root, content->size));
}

/* Takes the refs that came into use. If there are none, the sweep has begun. */
static GArray *take_kept(struct collector *collector)
{
    struct objects *objects = collector->objects;
    LOCKED(&objects->lock);
    if (objects->kept->len == 0) {
        objects->marked = marks_ids(collector->marks);
        objects->collection = COLLECTION_SWEEPING;
        return NULL;
    }
    GArray *kept = objects->kept;
    objects->kept = refs_new();
    return kept;
}

/* A draft may be open on content that an earlier collection deleted. */
static int mark_kept(struct collector *collector, struct ref ref)
{
    int error = marks_add(collector->marks, ref);
    AUTO(db_value) value = NULL;
    if (error && objects_get(collector->objects, ref.id, &value) == -ENOENT)
        return 0;
    return error;
}

static int finish_marking(struct collector *collector)
{
    for (;;) {
        g_autoptr(GArray) kept = take_kept(collector);
        if (!kept)
            return 0;
        for (unsigned i = 0; i < kept->len; i++)
            TRY(mark_kept(collector, g_array_index(kept, struct ref, i)));
    }
}

static bool is_garbage(const struct collector *collector, uint64_t id)
{
    return id < collector->objects->horizon && !id_set_has(marks_ids(collector->marks), id);
}

static int write_some(struct collector *collector)
{
    if (db_batch_size(collector->batch) < BATCH_SIZE)
        return 0;
    TRY(db_write(collector->batch));
    return progress_report(collector->progress, "deleting content", collector->swept.objects, 0);
}

/* Gives a delta that stays the nearest base in its chain that stays too, or makes it whole. */
static int rebase(void *context, uint64_t id, struct link link)
{
    struct collector *collector = context;
    if (is_garbage(collector, id)) {
        id_set_add(collector->chained, id);
        return 0;
    }
    if (!link.base || !is_garbage(collector, link.base))
        return 0;
    while (link.base && is_garbage(collector, link.base)) {
        struct link next;
        TRY(link_get(collector->objects, link.base, &next));
        link.base = next.base;
    }
    TRY(chunk_rewrite(collector->objects, id, link, SIZE_MAX));
    return progress_report(collector->progress, "rewriting deltas", id,
                           collector->objects->horizon);
}

static int delete_object(struct collector *collector, uint64_t id, size_t size)
{
    struct object_key key = object_key(id);
    db_delete(collector->batch, DB_OBJECTS, KEY_BYTES(key));
    collector->swept.objects++;
    collector->swept.bytes += size;
    return write_some(collector);
}

/* Seeks from one unmarked id to the next, so that what stays is not read. */
static int sweep_unchained(struct collector *collector)
{
    AUTO(db_cursor) cursor =
        db_cursor_new(collector->objects->db, NULL, DB_OBJECTS, bytes_of_text(""));
    uint64_t found = UINT64_MAX;
    for (uint64_t id = collector->objects->horizon - 1; id > 0; id--) {
        if (!is_garbage(collector, id) || id_set_has(collector->chained, id))
            continue;
        struct object_key key = object_key(id);
        bool on = found == id + 1 ? db_previous(cursor) : db_seek_back(cursor, KEY_BYTES(key));
        if (!on && db_cursor_error(cursor) != 0) {
            /* Damaged garbage goes too. A cursor stays failed, so it takes a new one. */
            db_cursor_free(cursor);
            cursor = db_cursor_new(collector->objects->db, NULL, DB_OBJECTS, bytes_of_text(""));
            found = UINT64_MAX;
            TRY(delete_object(collector, id, 0));
            continue;
        }
        if (!on || db_cursor_key(cursor).size != key.size)
            break;
        id = found = object_key_id(db_cursor_key(cursor));
        if (id == 0)
            break;
        if (is_garbage(collector, id) && !id_set_has(collector->chained, id))
            TRY(delete_object(collector, id, db_cursor_value(cursor).size));
    }
    return 0;
}

static int sweep_chained(void *context, uint64_t id, struct link link G_GNUC_UNUSED)
{
    struct collector *collector = context;
    if (!is_garbage(collector, id))
        return 0;
    AUTO(db_value) value = NULL;
    bool readable = objects_get(collector->objects, id, &value) == 0;
    link_put(collector->batch, id, (struct link){0});
    return delete_object(collector, id, readable ? db_value_bytes(value).size : 0);
}

static int sweep_hints(struct collector *collector)
{
    AUTO(db_cursor) cursor =
        db_cursor_new(collector->objects->db, NULL, DB_HASHES, bytes_of_text(""));
    for (bool on = db_seek(cursor, bytes_of_text("")); on; on = db_next(cursor)) {
        if (is_garbage(collector, hint_id(db_cursor_value(cursor))))
            db_delete(collector->batch, DB_HASHES, db_cursor_key(cursor));
        TRY(write_some(collector));
    }
    return db_cursor_error(cursor);
}

static int sweep(struct collector *collector)
{
    TRY(links_visit(collector->objects, rebase, collector));
    objects_put_floor(collector->batch, collector->objects->horizon);

    TRY(sweep_hints(collector));
    TRY(sweep_unchained(collector));
    TRY(links_visit(collector->objects, sweep_chained, collector));
    return db_write(collector->batch);
}

int collector_sweep(struct collector *collector, const struct progress *progress, struct swept *out)
{
    *out = (struct swept){0};
    if (collector->error)
        return fail(collector->error, "no content was deleted, because some could not be read");
    TRY(finish_marking(collector));
    collector->progress = progress;
    int error = sweep(collector);
    object_cache_clear(collector->objects->cache);
    *out = collector->swept;
    return error;
}
