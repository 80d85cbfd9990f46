/* Opening a database only to look at it, with none of the guards of ordinary use. */
#include "lib/db_logs.h"
#include "lib/db_private.h"
#include "lib/db_witness.h"

int db_open_view(const char *path, const struct db_view *view, struct db **out)
{
    AUTO(db) db = NULL;
    TRY(db_new(path, false, &db));
    const char *names[DB_FAMILIES];
    for (enum db_family family = 0; family < DB_FAMILIES; family++) {
        names[family] = db_family_name(family);
        rocksdb_options_set_disable_auto_compactions(db->options[family], true);
    }
    const rocksdb_options_t *const *families = (const rocksdb_options_t *const *)db->options;
    rocksdb_column_family_handle_t *handles[DB_FAMILIES] = {0};
    rocksdb_options_t *options = rocksdb_options_create();
    char *message = NULL;
    rocksdb_get_options_from_string(db->options[0], view->settings, options, &message);
    if (!message && view->writable)
        db->rocks = rocksdb_open_column_families(options, path, view->families, names, families,
                                                 handles, &message);
    else if (!message)
        db->rocks = rocksdb_open_for_read_only_column_families(options, path, view->families, names,
                                                               families, handles, false, &message);
    rocksdb_options_destroy(options);
    TRY(db_outcome(message));
    for (int family = 0; family < view->families; family++) {
        db->families[family] = handles[family];
        g_ptr_array_add(db->handles, handles[family]);
    }
    *out = g_steal_pointer(&db);
    return 0;
}

/* The logs are replayed as an opening would, but for one family, and with nothing changed. */
bool db_falls_short(const char *path, uint64_t sequence)
{
    AUTO(db) db = NULL;
    return sequence > 0 && logs_mark_holes(path) == 0 &&
           db_open_view(path, &(struct db_view){1, "max_open_files=11"}, &db) == 0 &&
           rocksdb_get_latest_sequence_number(db->rocks) < sequence;
}

int db_vouch(const char *path)
{
    g_autofree char *name = NULL;
    g_autoptr(GBytes) mended = witness_mended_manifest(path, &name);
    if (mended)
        return fail(-EIO, "the list of files in %s is damaged", path);
    if (db_falls_short(path, witness_synced(path)))
        return fail(-EIO, "the log in %s is damaged, and saves that had been synced are missing",
                    path);
    return 0;
}
