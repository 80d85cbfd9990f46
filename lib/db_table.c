/*
 * Tables: sorted files that are written beside the database and then loaded into it.
 *
 * If RocksDB cannot write or sync its manifest while it loads a table, it deletes the table, though
 * the manifest may come to name it all the same, and the database would never open again. So tables
 * are loaded one at a time, under a name of ours that outlasts a failure, and the next opening puts
 * the table back if it is missed.
 */
#include "lib/db_private.h"
#include "lib/room.h"

#include <stdio.h>
#include <unistd.h>

struct db_table {
    struct db *db;
    enum db_family family;
    char *path;
    rocksdb_sstfilewriter_t *rocks;
    bool empty;
};

static char *table_path(const struct db *db, unsigned number)
{
    return g_strdup_printf("%s/table-%u.unloaded", db->path, number);
}

static char *loading_path(const struct db *db)
{
    return g_build_filename(db->path, "table.loading", NULL);
}

void db_remove_unloaded_tables(const struct db *db)
{
    g_autoptr(GDir) directory = g_dir_open(db->path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(db->path, name, NULL);
        if (g_str_has_suffix(name, ".unloaded"))
            unlink(path);
    }
}

int db_put_back_table(const struct db *db, const char *complaint, char **out)
{
    g_autoptr(GRegex) missing =
        g_regex_new("(?:Missing sst file |random read: .*/)([0-9]+)\\.(?:sst|ldb)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *valid = g_utf8_make_valid(complaint, -1);
    if (!g_regex_match(missing, valid, 0, &match))
        return -ENOENT;
    g_autofree char *number = g_match_info_fetch(match, 1);
    g_autofree char *path = g_strdup_printf("%s/%s.sst", db->path, number);
    g_autofree char *loading = loading_path(db);
    if (link(loading, path) != 0)
        return -errno;
    *out = g_steal_pointer(&path);
    return 0;
}

void db_forget_table(const struct db *db)
{
    g_autofree char *loading = loading_path(db);
    unlink(loading);
}

int db_table_new(struct db *db, enum db_family family, struct db_table **out)
{
    rocksdb_envoptions_t *environment = rocksdb_envoptions_create();
    AUTO(db_table) table = g_new(struct db_table, 1);
    *table =
        (struct db_table){db, family, table_path(db, db->tables_made++),
                          rocksdb_sstfilewriter_create(environment, db->options[family]), true};
    rocksdb_envoptions_destroy(environment);

    char *message = NULL;
    rocksdb_sstfilewriter_open(table->rocks, table->path, &message);
    TRY(db_outcome(message));
    *out = g_steal_pointer(&table);
    return 0;
}

void db_table_free(struct db_table *table)
{
    rocksdb_sstfilewriter_destroy(table->rocks);
    unlink(table->path);
    g_free(table->path);
    g_free(table);
}

int db_table_put(struct db_table *table, struct bytes key, struct bytes value)
{
    TRY(room_take(table->db->room, key.size + value.size));
    char *message = NULL;
    rocksdb_sstfilewriter_put(table->rocks, (const char *)key.data, key.size,
                              (const char *)value.data, value.size, &message);
    table->empty = false;
    return db_outcome(message);
}

int db_table_load(struct db_table *table)
{
    if (table->empty)
        return 0;
    expect_delay();
    char *message = NULL;
    rocksdb_sstfilewriter_finish(table->rocks, &message);
    TRY(db_outcome(message));

    LOCKED(&table->db->loading);
    TRY(db_write_nothing(table->db)); /* lib/db_logs.h says why */
    ENTERED(table->db);
    TRY(db_refusal(table->db));
    g_autofree char *path = loading_path(table->db);
    if (rename(table->path, path) != 0)
        return fail_errno("cannot rename %s", table->path);

    rocksdb_ingestexternalfileoptions_t *options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(options, true);
    rocksdb_ingest_external_file_cf(table->db->rocks, table->db->families[table->family],
                                    (const char *[]){path}, 1, options, &message);
    rocksdb_ingestexternalfileoptions_destroy(options);
    return db_write_outcome(table->db, message);
}
