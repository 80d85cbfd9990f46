/* Opening a database only to look at it, with none of the guards of ordinary use. */
#include "lib/db_logs.h"
#include "lib/db_private.h"
#include "lib/db_witness.h"

int db_open_view(const char *path, const struct db_opening *opening, struct db **out)
{
    AUTO(db) db = NULL;
    TRY(db_new(path, false, &db));
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        rocksdb_options_set_disable_auto_compactions(db->options[family], true);
    TRY(db_attach(db, opening));
    *out = g_steal_pointer(&db);
    return 0;
}

/* The logs are replayed as an opening would, but for one family, and with nothing changed. */
bool db_falls_short(const char *path, uint64_t sequence)
{
    AUTO(db) db = NULL;
    return sequence > 0 && logs_mark_holes(path) == 0 &&
           db_open_view(path, &(struct db_opening){1, "max_open_files=11"}, &db) == 0 &&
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
