/*
 * Getting deleted bytes off the disk. They stay in the log until every family is flushed, and in a
 * table until a compaction meets their tombstone with no older snapshot about.
 */
#include "lib/db_logs.h"
#include "lib/db_private.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 2000,
    POLLS_BETWEEN_LOGS = 50,
    SKIP_BOTTOM_LEVEL = 0,
    FORCE_BOTTOM_LEVEL_ONCE = 3,
};

static const int64_t UNLINK_PATIENCE = 10 * SECOND;

static bool has_snapshot_before(struct db *db, uint64_t serial)
{
    LOCKED(&db->snapshots_lock);
    const struct db_snapshot *oldest = g_queue_peek_head(&db->snapshots);
    return oldest && oldest->serial < serial;
}

void db_outlast_snapshots(struct db *db, int64_t patience, bool revoke)
{
    uint64_t serial = db->snapshots_made;
    int64_t deadline = clock_steady() + patience;
    while (has_snapshot_before(db, serial) && clock_steady() < deadline)
        g_usleep(POLL_MICROSECONDS);

    LOCKED(&db->snapshots_lock);
    for (struct db_snapshot *oldest;
         revoke && (oldest = g_queue_peek_head(&db->snapshots)) && oldest->serial < serial;)
        db_snapshot_revoke(oldest);
}

static uint64_t count_of(struct db *db, enum db_family family, const char *property)
{
    ENTERED(db);
    uint64_t count = 0;
    rocksdb_property_int_cf(db->rocks, db->families[family], property, &count);
    return count;
}

uint64_t db_family_size(struct db *db, enum db_family family)
{
    return count_of(db, family, "rocksdb.live-sst-files-size") +
           count_of(db, family, "rocksdb.cur-size-all-mem-tables");
}

/* A compaction that has failed says so a second before it removes what it wrote. */
static void await_compactions(struct db *db)
{
    int64_t deadline = clock_steady() + UNLINK_PATIENCE;
    while (count_of(db, DB_TREE, "rocksdb.num-running-compactions") && clock_steady() < deadline)
        g_usleep(POLL_MICROSECONDS);
}

/* Returns whether it worked, which RocksDB tells only by its count of errors. NULL is no bound. */
static bool compact_range(struct db *db, enum db_family family, unsigned char bottom_level,
                          struct bytes first, struct bytes last)
{
    uint64_t errors = count_of(db, DB_TREE, "rocksdb.background-errors");
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();
    rocksdb_compactoptions_set_exclusive_manual_compaction(options, false);
    rocksdb_compactoptions_set_bottommost_level_compaction(options, bottom_level);
    {
        ENTERED(db);
        rocksdb_compact_range_cf_opt(db->rocks, db->families[family], options,
                                     (const char *)first.data, first.size, (const char *)last.data,
                                     last.size);
    }
    rocksdb_compactoptions_destroy(options);
    if (count_of(db, DB_TREE, "rocksdb.background-errors") == errors)
        return true;
    await_compactions(db);
    return false;
}

static const rocksdb_livefiles_t *list_tables(struct db *db)
{
    ENTERED(db);
    return rocksdb_livefiles(db->rocks);
}

static bool is_of(const rocksdb_livefiles_t *list, int index, enum db_family family)
{
    return g_str_equal(rocksdb_livefiles_column_family_name(list, index), db_family_name(family));
}

/* Once a compaction has run out of room, RocksDB refuses even those that need none. */
static int compact_each_table(struct db *db, enum db_family family, unsigned char bottom_level,
                              bool *all)
{
    const rocksdb_livefiles_t *list = list_tables(db);
    int result = 0;
    *all = true;
    for (int i = 0; i < rocksdb_livefiles_count(list) && result == 0; i++) {
        struct bytes first, last;
        first.data = (const uint8_t *)rocksdb_livefiles_smallestkey(list, i, &first.size);
        last.data = (const uint8_t *)rocksdb_livefiles_largestkey(list, i, &last.size);
        if (!is_of(list, i, family) || compact_range(db, family, bottom_level, first, last))
            continue;
        *all = false;
        result = db_restart(db);
    }
    rocksdb_livefiles_destroy(list);
    return result;
}

/* The tables that free the most need the least room, and make room for the others. */
static int compact_on_full_disk(struct db *db, enum db_family family, unsigned char bottom_level)
{
    TRY(db_restart(db));
    for (;;) {
        uint64_t size = count_of(db, family, "rocksdb.live-sst-files-size");
        bool all;
        TRY(compact_each_table(db, family, bottom_level, &all));
        if (all)
            return 0;
        if (count_of(db, family, "rocksdb.live-sst-files-size") >= size)
            return fail(-ENOSPC,
                        "there is no room to rewrite the tables in %s; free 100 MiB on "
                        "its disk, and try again",
                        db->path);
    }
}

void db_pause_compactions(struct db *db, bool pause)
{
    if (atomic_exchange(&db->paused, pause) == pause)
        return;
    ENTERED(db);
    rocksdb_options_set_disable_auto_compactions(db->options[DB_OBJECTS], pause);
    char *message = NULL;
    rocksdb_set_options_cf(db->rocks, db->families[DB_OBJECTS], 1,
                           (const char *[]){"disable_auto_compactions"},
                           (const char *[]){pause ? "true" : "false"}, &message);
    rocksdb_free(message); /* it fails if open only to read, or it cannot write the options down */
}

static int compact(struct db *db, enum db_family family, unsigned char bottom_level)
{
    TRY(db_flush(db, family));
    if (compact_range(db, family, bottom_level, bytes_of(NULL, 0), bytes_of(NULL, 0)))
        return 0;
    TRY(db_write_nothing(db)); /* which fails too, unless the cause was a lack of room */
    bool paused = db->paused;
    db_pause_compactions(db, true);
    int result = compact_on_full_disk(db, family, bottom_level);
    db_pause_compactions(db, paused);
    return result;
}

int db_compact(struct db *db, enum db_family family)
{
    return compact(db, family, FORCE_BOTTOM_LEVEL_ONCE);
}

/* Content goes first, since the room that it frees may be needed for the rest. */
int db_shrink(struct db *db)
{
    TRY(compact(db, DB_OBJECTS, SKIP_BOTTOM_LEVEL));
    TRY(db_flush_all(db));
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        if (family != DB_OBJECTS)
            TRY(compact(db, family, SKIP_BOTTOM_LEVEL));
    return 0;
}

/* A deleted value cannot be in a table without its tombstone being in one too. */
static bool has_tombstones(struct db *db, enum db_family family)
{
    ENTERED(db);
    g_autofree char *properties = rocksdb_property_value_cf(db->rocks, db->families[family],
                                                            "rocksdb.aggregated-table-properties");
    return !properties || !strstr(properties, "# deletions=0;");
}

/* Adds the names of a family's tables to a set. */
static void add_tables(struct db *db, enum db_family family, GHashTable *names)
{
    const rocksdb_livefiles_t *files = list_tables(db);
    for (int i = 0; i < rocksdb_livefiles_count(files); i++)
        if (is_of(files, i, family))
            g_hash_table_add(names, g_path_get_basename(rocksdb_livefiles_name(files, i)));
    rocksdb_livefiles_destroy(files);
}

static GHashTable *list_content_tables(struct db *db)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_tables(db, DB_OBJECTS, names);
    add_tables(db, DB_HASHES, names);
    return names;
}

/* An empty one has nothing to hide. */
static void add_logs(const struct db *db, GHashTable *names)
{
    g_autoptr(GDir) directory = g_dir_open(db->path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(db->path, name, NULL);
        struct stat status;
        if (g_str_has_suffix(name, LOG_SUFFIX) && stat(path, &status) == 0 && status.st_size > 0)
            g_hash_table_add(names, g_strdup(name));
    }
}

static int leave_logs(struct db *db)
{
    TRY(db_write_nothing(db)); /* only a flush that has something to write starts a new log */
    return db_flush_all(db);
}

/*
 * RocksDB unlinks what it no longer needs a moment after it reports the work done. But a family
 * that was being flushed when a log was left holds on to that log until another is started.
 */
static int await_unlink(struct db *db, const char *path, int64_t deadline)
{
    for (unsigned polls = 1; access(path, F_OK) == 0; polls++) {
        if (clock_steady() > deadline)
            return fail(-EBUSY, "%s is still in use", path);
        if (polls % POLLS_BETWEEN_LOGS == 0 && g_str_has_suffix(path, LOG_SUFFIX))
            TRY(leave_logs(db));
        g_usleep(POLL_MICROSECONDS);
    }
    return 0;
}

static int await_unlinking(struct db *db, GHashTable *names)
{
    g_autoptr(GHashTable) live = list_content_tables(db);
    int64_t deadline = clock_steady() + UNLINK_PATIENCE;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        g_autofree char *path = g_build_filename(db->path, name, NULL);
        if (!g_hash_table_contains(live, name))
            TRY(await_unlink(db, path, deadline));
    }
    return 0;
}

static int expunge(struct db *db, enum db_family family)
{
    if (has_tombstones(db, family))
        TRY(db_compact(db, family));
    if (has_tombstones(db, family))
        return fail(-EIO, "cannot rewrite the tables in %s", db->path);
    return 0;
}

int db_expunge_content(struct db *db)
{
    g_autoptr(GHashTable) before = list_content_tables(db);
    add_logs(db, before);
    TRY(leave_logs(db));

    add_tables(db, DB_OBJECTS, before);
    TRY(db_shrink(db));
    add_tables(db, DB_OBJECTS, before);
    TRY(expunge(db, DB_OBJECTS));
    TRY(expunge(db, DB_HASHES));
    return await_unlinking(db, before);
}
