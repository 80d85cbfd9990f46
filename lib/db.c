#include "lib/db_logs.h"
#include "lib/db_private.h"
#include "lib/db_witness.h"
#include "lib/room.h"

#include <sys/stat.h>

enum {
    CACHE_SIZE = 96 << 20,
    PREFIX_MAX = 512,
};

struct db_batch {
    struct db *db;
    rocksdb_writebatch_t *rocks;
};

struct db_cursor {
    struct db *db;
    rocksdb_iterator_t *rocks;
    rocksdb_readoptions_t *options;
    bool revoked; /* its snapshot was, before it was made */
    uint8_t lower[PREFIX_MAX], upper[PREFIX_MAX];
};

static const char *text(struct bytes bytes)
{
    return (const char *)bytes.data;
}

int db_new(const char *path, bool create, struct db **out)
{
    AUTO(db) db = g_new0(struct db, 1);
    db->path = g_strdup(path);
    db->cache = rocksdb_cache_create_lru(CACHE_SIZE);
    db->present = rocksdb_readoptions_create();
    db->logged = rocksdb_writeoptions_create();
    rocksdb_writeoptions_set_ignore_missing_column_families(db->logged, true);
    db->handles =
        g_ptr_array_new_with_free_func((GDestroyNotify)rocksdb_column_family_handle_destroy);

    pthread_mutex_init(&db->loading, NULL);
    pthread_mutex_init(&db->snapshots_lock, NULL);
    pthread_mutex_init(&db->syncing, NULL);
    pthread_mutex_init(&db->shedding, NULL);
    pthread_mutex_init(&db->reopening, NULL);
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        TRY(db_make_options(db, family, create));
    *out = g_steal_pointer(&db);
    return 0;
}

int db_attach(struct db *db, const struct db_opening *opening)
{
    const char *names[DB_FAMILIES];
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        names[family] = db_family_name(family);
    const rocksdb_options_t *const *families = (const rocksdb_options_t *const *)db->options;
    rocksdb_column_family_handle_t *handles[DB_FAMILIES] = {0};
    rocksdb_options_t *options = rocksdb_options_create();
    char *message = NULL;
    rocksdb_get_options_from_string(db->options[0], opening->settings, options, &message);
    if (!message && opening->writable)
        db->rocks = rocksdb_open_column_families(options, db->path, opening->families, names,
                                                 families, handles, &message);
    else if (!message)
        db->rocks = rocksdb_open_for_read_only_column_families(
            options, db->path, opening->families, names, families, handles, false, &message);
    rocksdb_options_destroy(options);
    TRY(db_outcome(message));
    for (int family = 0; family < opening->families; family++) {
        db->families[family] = handles[family];
        g_ptr_array_add(db->handles, handles[family]);
    }
    return 0;
}

int db_open(const char *path, bool create, struct db **out)
{
    AUTO(db) db = NULL;
    TRY(db_new(path, create, &db));
    if (create && mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
        return fail_errno("cannot create %s", path);
    db_remove_unloaded_tables(db);
    db_remove_salvage_work(path);
    TRY(room_open(path, &db->room));
    TRY(create ? 0 : db_vouch(path));
    TRY(db_start(db));
    db->witness = witness_new(path);
    db_tend_reserve(db);
    *out = g_steal_pointer(&db);
    return 0;
}

void db_close(struct db *db)
{
    if (db->witness)
        db_tidy(db);
    db_finish(db);
    if (db->witness && !db->stopped)
        witness_note_manifest(db->witness);
    g_clear_pointer(&db->witness, witness_free);
    g_ptr_array_unref(db->handles);
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        g_clear_pointer(&db->options[family], rocksdb_options_destroy);
    g_clear_pointer(&db->room, room_free);
    rocksdb_cache_destroy(db->cache);
    rocksdb_readoptions_destroy(db->present);
    rocksdb_writeoptions_destroy(db->logged);
    g_free(db->path);
    g_free(db);
}

const char *db_path(const struct db *db)
{
    return db->path;
}

int db_flush(struct db *db, enum db_family family)
{
    expect_delay();
    ENTERED(db);
    TRY(db_refusal(db));
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    char *message = NULL;
    rocksdb_flush_cf(db->rocks, options, db->families[family], &message);
    rocksdb_flushoptions_destroy(options);
    return db_write_outcome(db, message);
}

static int replace_family(struct db *db, enum db_family family)
{
    expect_delay();
    TRY(db_prepare_write(db, 0));
    ENTERED(db);
    char *message = NULL;
    rocksdb_drop_column_family(db->rocks, db->families[family], &message);
    TRY(db_write_outcome(db, message));
    rocksdb_column_family_handle_t *handle = rocksdb_create_column_family(
        db->rocks, db->options[family], db_family_name(family), &message);
    TRY(db_write_outcome(db, message));
    db->families[family] = handle;
    g_ptr_array_add(db->handles, handle);
    return 0;
}

/* The latest sequence number, which a sync vouches for, must not go with the family. */
int db_discard(struct db *db, enum db_family family)
{
    TRY(replace_family(db, family));
    return db_write_nothing(db);
}

struct db_snapshot *db_snapshot_new(struct db *db)
{
    db_enter(db);
    struct db_snapshot *snapshot = g_new(struct db_snapshot, 1);
    LOCKED(&db->snapshots_lock);
    *snapshot = (struct db_snapshot){db,
                                     rocksdb_create_snapshot(db->rocks),
                                     rocksdb_readoptions_create(),
                                     db->snapshots_made++,
                                     {snapshot}};
    rocksdb_readoptions_set_snapshot(snapshot->options, snapshot->rocks);
    g_queue_push_tail_link(&db->snapshots, &snapshot->member);
    return snapshot;
}

void db_snapshot_revoke(struct db_snapshot *snapshot)
{
    if (atomic_exchange(&snapshot->revoked, true))
        return;
    while (snapshot->readers > 0)
        sched_yield();
    g_queue_unlink(&snapshot->db->snapshots, &snapshot->member);
    rocksdb_release_snapshot(snapshot->db->rocks, snapshot->rocks);
}

void db_snapshot_free(struct db_snapshot *snapshot)
{
    {
        LOCKED(&snapshot->db->snapshots_lock);
        db_snapshot_revoke(snapshot);
    }
    rocksdb_readoptions_destroy(snapshot->options);
    db_leave(&snapshot->db);
    g_free(snapshot);
}

/* Whether a snapshot may be given to RocksDB, up to the call of end_reading() that must follow. */
static bool begin_reading(const struct db_snapshot *snapshot)
{
    if (snapshot)
        ((struct db_snapshot *)snapshot)->readers++;
    return !snapshot || !snapshot->revoked;
}

static void end_reading(const struct db_snapshot *snapshot)
{
    if (snapshot)
        ((struct db_snapshot *)snapshot)->readers--;
}

static int fail_as_revoked(void)
{
    return fail(-ESTALE, "history was purged while this was reading it; try again");
}

/* Whoever has a snapshot has entered already, and must not wait for that to end. */
static struct db *enter_with(struct db *db, const struct db_snapshot *snapshot)
{
    if (!snapshot)
        return db_enter(db);
    db->users++;
    return db;
}

int db_get(struct db *db, const struct db_snapshot *snapshot, enum db_family family,
           struct bytes key, struct db_value **out)
{
    char *message = NULL;
    enter_with(db, snapshot);
    bool valid = begin_reading(snapshot);
    *out = !valid ? NULL
                  : (struct db_value *)rocksdb_get_pinned_cf(
                        db->rocks, snapshot ? snapshot->options : db->present, db->families[family],
                        text(key), key.size, &message);
    end_reading(snapshot);
    db_leave(&db);
    if (!valid)
        return fail_as_revoked();
    TRY(db_outcome(message));
    return *out ? 0 : -ENOENT;
}

struct bytes db_value_bytes(const struct db_value *value)
{
    size_t size;
    const char *data = rocksdb_pinnableslice_value((const rocksdb_pinnableslice_t *)value, &size);
    return bytes_of(data, size);
}

void db_value_free(struct db_value *value)
{
    rocksdb_pinnableslice_destroy((rocksdb_pinnableslice_t *)value);
}

struct db_batch *db_batch_new(struct db *db)
{
    struct db_batch *batch = g_new(struct db_batch, 1);
    *batch = (struct db_batch){db, rocksdb_writebatch_create()};
    return batch;
}

void db_batch_free(struct db_batch *batch)
{
    rocksdb_writebatch_destroy(batch->rocks);
    g_free(batch);
}

void db_put(struct db_batch *batch, enum db_family family, struct bytes key, struct bytes value)
{
    ENTERED(batch->db);
    rocksdb_writebatch_put_cf(batch->rocks, batch->db->families[family], text(key), key.size,
                              text(value), value.size);
}

void db_delete(struct db_batch *batch, enum db_family family, struct bytes key)
{
    ENTERED(batch->db);
    rocksdb_writebatch_delete_cf(batch->rocks, batch->db->families[family], text(key), key.size);
}

void db_delete_range(struct db_batch *batch, enum db_family family, struct bytes from,
                     struct bytes to)
{
    ENTERED(batch->db);
    rocksdb_writebatch_delete_range_cf(batch->rocks, batch->db->families[family], text(from),
                                       from.size, text(to), to.size);
}

size_t db_batch_size(const struct db_batch *batch)
{
    size_t size;
    rocksdb_writebatch_data(batch->rocks, &size);
    return size;
}

bool db_batch_is_empty(const struct db_batch *batch)
{
    return rocksdb_writebatch_count(batch->rocks) == 0;
}

static int write_once(struct db_batch *batch)
{
    struct db *db = batch->db;
    size_t size = db_batch_size(batch);
    TRY(db_prepare_write(db, size));
    ENTERED(db);
    TRY(db_refusal(db));
    char *message = NULL;
    rocksdb_write(db->rocks, db->logged, batch->rocks, &message);
    room_note_logged(db->room, size);
    return db_write_outcome(db, message);
}

/* If the disk has filled since the last look at it, the second try has the reserve. */
int db_write(struct db_batch *batch)
{
    while (rocksdb_writebatch_count(batch->rocks) < BATCH_KEYS_MIN)
        db_delete(batch, DB_TREE, bytes_of_text("")); /* lib/db_logs.h says why */
    int result = write_once(batch);
    if (result == -ENOSPC)
        result = write_once(batch);
    rocksdb_writebatch_clear(batch->rocks);
    return result;
}

int db_write_nothing(struct db *db)
{
    AUTO(db_batch) nothing = db_batch_new(db);
    return db_write(nothing);
}

/* The iterator points at the bounds inside its options, so it follows when they are set again. */
void db_cursor_aim(struct db_cursor *cursor, struct bytes prefix)
{
    g_assert(prefix.size <= PREFIX_MAX);
    memcpy(cursor->lower, prefix.data, prefix.size);
    memcpy(cursor->upper, prefix.data, prefix.size);

    size_t size = prefix.size;
    while (size > 0 && cursor->upper[size - 1] == UINT8_MAX)
        size--;
    if (size > 0) {
        cursor->upper[size - 1]++;
    } else {
        size = PREFIX_MAX;
        memset(cursor->upper, UINT8_MAX, size);
    }
    rocksdb_readoptions_set_iterate_lower_bound(cursor->options, (char *)cursor->lower,
                                                prefix.size);
    rocksdb_readoptions_set_iterate_upper_bound(cursor->options, (char *)cursor->upper, size);
}

struct db_cursor *db_cursor_new(struct db *db, const struct db_snapshot *snapshot,
                                enum db_family family, struct bytes prefix)
{
    struct db_cursor *cursor = g_new(struct db_cursor, 1);
    cursor->db = enter_with(db, snapshot);
    cursor->options = rocksdb_readoptions_create();
    cursor->revoked = !begin_reading(snapshot);
    if (snapshot && !cursor->revoked)
        rocksdb_readoptions_set_snapshot(cursor->options, snapshot->rocks);
    db_cursor_aim(cursor, prefix);
    cursor->rocks = rocksdb_create_iterator_cf(db->rocks, cursor->options, db->families[family]);
    end_reading(snapshot);
    return cursor;
}

void db_cursor_free(struct db_cursor *cursor)
{
    rocksdb_iter_destroy(cursor->rocks);
    rocksdb_readoptions_destroy(cursor->options);
    db_leave(&cursor->db);
    g_free(cursor);
}

bool db_seek(struct db_cursor *cursor, struct bytes key)
{
    rocksdb_iter_seek(cursor->rocks, text(key), key.size);
    return !cursor->revoked && rocksdb_iter_valid(cursor->rocks);
}

bool db_seek_back(struct db_cursor *cursor, struct bytes key)
{
    rocksdb_iter_seek_for_prev(cursor->rocks, text(key), key.size);
    return !cursor->revoked && rocksdb_iter_valid(cursor->rocks);
}

bool db_next(struct db_cursor *cursor)
{
    rocksdb_iter_next(cursor->rocks);
    return rocksdb_iter_valid(cursor->rocks);
}

bool db_previous(struct db_cursor *cursor)
{
    rocksdb_iter_prev(cursor->rocks);
    return rocksdb_iter_valid(cursor->rocks);
}

struct bytes db_cursor_key(const struct db_cursor *cursor)
{
    size_t size;
    const char *data = rocksdb_iter_key(cursor->rocks, &size);
    return bytes_of(data, size);
}

struct bytes db_cursor_value(const struct db_cursor *cursor)
{
    size_t size;
    const char *data = rocksdb_iter_value(cursor->rocks, &size);
    return bytes_of(data, size);
}

int db_cursor_error(const struct db_cursor *cursor)
{
    if (cursor->revoked)
        return fail_as_revoked();
    char *message = NULL;
    rocksdb_iter_get_error(cursor->rocks, &message);
    return db_outcome(message);
}
