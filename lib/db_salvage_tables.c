/*
 * `old` still has the damaged tables; `new` has them taken out of its manifest. Wherever `old` can
 * be read it is right, so its differences are written to `new`. Wherever it cannot, `new` already
 * has what the other tables hold.
 */
#include "lib/db_salvage_tables.h"

#include "lib/codec.h"
#include "lib/db_manifest.h"
#include "lib/db_private.h"
#include "lib/db_scan.h"

#include <unistd.h>

enum {
    BATCH_SIZE = 1 << 20
};

static const char LENIENT[] = "paranoid_checks=false;wal_recovery_mode=kSkipAnyCorruptedRecords";

static void table_free(void *pointer)
{
    struct stored_table *table = pointer;
    g_free(table->name);
    g_bytes_unref(table->first);
    g_bytes_unref(table->last);
    g_free(table);
}

/* RocksDB's interface tells it only inside a batch, after the head and the kind of the change. */
static uint32_t family_id(struct db *db, enum db_family family)
{
    enum {
        ID_OFFSET = 13
    };
    rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    rocksdb_writebatch_delete_cf(batch, db->families[family], "", 0);
    size_t size;
    const char *data = rocksdb_writebatch_data(batch, &size);
    struct reader in = reader_of(bytes_of(data + ID_OFFSET, size - ID_OFFSET));
    uint32_t id = (uint32_t)get_varint(&in); /* for the default family, the key's length: 0 */
    rocksdb_writebatch_destroy(batch);
    return id;
}

static struct stored_table *table_new(struct db *db, const rocksdb_livefiles_t *list, int index)
{
    struct stored_table *table = g_new0(struct stored_table, 1);
    table->name = g_path_get_basename(rocksdb_livefiles_name(list, index));
    while (!g_str_equal(db_family_name(table->family),
                        rocksdb_livefiles_column_family_name(list, index)))
        table->family++;
    table->family_id = family_id(db, table->family);
    table->level = (unsigned)rocksdb_livefiles_level(list, index);
    size_t size;
    const char *key = rocksdb_livefiles_smallestkey(list, index, &size);
    table->first = g_bytes_new(key, size);
    key = rocksdb_livefiles_largestkey(list, index, &size);
    table->last = g_bytes_new(key, size);
    return table;
}

/* This opening also turns the logs into tables, and leaves a manifest that can be added to. */
static int list_tables(const char *path, GPtrArray *tables)
{
    AUTO(db) db = NULL;
    TRY(db_open_view(path, &(struct db_opening){DB_FAMILIES, LENIENT, .writable = true}, &db));
    const rocksdb_livefiles_t *list = rocksdb_livefiles(db->rocks);
    for (int i = 0; i < rocksdb_livefiles_count(list); i++)
        g_ptr_array_add(tables, table_new(db, list, i));
    rocksdb_livefiles_destroy(list);
    return 0;
}

static int note_key(void *table, struct bytes key G_GNUC_UNUSED, struct bytes value G_GNUC_UNUSED)
{
    ((struct stored_table *)table)->has_readable_keys = true;
    return 0;
}

static int note_damage(void *table, struct bytes key G_GNUC_UNUSED, const char *cause G_GNUC_UNUSED)
{
    ((struct stored_table *)table)->damaged = true;
    return 0;
}

static int examine_table(const char *database, const char *scratch, struct stored_table *table)
{
    g_autofree char *path = g_build_filename(database, table->name, NULL);
    table->damaged = access(path, F_OK) != 0;
    if (table->damaged)
        return 0;
    TRY(manifest_for_table(scratch, path));
    AUTO(db) db = NULL;
    TRY(db_open_view(scratch, &(struct db_opening){1, LENIENT}, &db));
    struct db_scan scan = {db, NULL, DB_TREE, bytes_of_text(""), note_key, note_damage, table};
    return db_scan(&scan, scan.prefix);
}

int tables_find_damaged(const char *path, const char *scratch, bool derived_only, GPtrArray **out)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(table_free);
    TRY(list_tables(path, tables));
    for (guint i = tables->len; i-- > 0;) {
        struct stored_table *table = tables->pdata[i];
        bool derived = table->family >= DB_UPDATES && table->family != DB_OBJECTS;
        if (derived || !derived_only)
            TRY(examine_table(path, scratch, table));
        if (!table->damaged)
            g_ptr_array_remove_index_fast(tables, i);
    }
    *out = g_steal_pointer(&tables);
    return 0;
}

/* Brings one table's range of keys in `new` to what `old` has, by a scan of each. */
struct transfer {
    const struct stored_table *table;
    struct db *other; /* than the one that is scanned */
    bool from_old;
    struct db_batch *batch;
};

static int transfer_key(void *context, struct bytes key, struct bytes value)
{
    struct transfer *transfer = context;
    enum db_family family = transfer->table->family;
    if (bytes_compare(key, bytes_of_block(transfer->table->last)) > 0)
        return VISIT_STOP;
    AUTO(db_value) other = NULL;
    int found = db_get(transfer->other, NULL, family, key, &other);
    if (transfer->from_old && (found != 0 || bytes_compare(value, db_value_bytes(other)) != 0))
        db_put(transfer->batch, family, key, value);
    else if (!transfer->from_old && found == -ENOENT)
        db_delete(transfer->batch, family, key);
    return db_batch_size(transfer->batch) < BATCH_SIZE ? 0 : db_write(transfer->batch);
}

static int transfer_table(const struct stored_table *table, struct db *old, struct db *new)
{
    AUTO(db_batch) batch = db_batch_new(new);
    for (int from_old = 0; from_old <= 1; from_old++) {
        struct transfer transfer = {table, from_old ? new : old, from_old, batch};
        struct db_scan scan = {from_old ? old : new, NULL,         table->family,
                               bytes_of_text(""),    transfer_key, .context = &transfer};
        int result = db_scan(&scan, bytes_of_block(table->first));
        TRY(MIN(result, 0));
    }
    return db_write(batch);
}

int tables_replace(const GPtrArray *tables, const char *old, const char *new)
{
    for (guint i = 0; i < tables->len; i++) {
        const struct stored_table *table = tables->pdata[i];
        uint64_t number = g_ascii_strtoull(table->name, NULL, 10);
        TRY(manifest_drop_table(new, table->family_id, table->level, number));
        if (!table->has_readable_keys)
            TRY(manifest_drop_table(old, table->family_id, table->level, number));
    }
    AUTO(db) source = NULL;
    AUTO(db) target = NULL;
    TRY(db_open_view(old, &(struct db_opening){DB_FAMILIES, LENIENT}, &source));
    TRY(db_open(new, false, &target));
    for (guint i = 0; i < tables->len; i++) {
        const struct stored_table *table = tables->pdata[i];
        if (table->has_readable_keys)
            TRY(transfer_table(table, source, target));
    }
    return db_sync(target);
}
