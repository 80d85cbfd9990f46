/* Opening and closing a store, and what it knows of itself. */
#include "lib/db_salvage.h"
#include "store/janitor.h"
#include "store/journal_private.h"
#include "store/layout.h"
#include "store/promises.h"
#include "store/rewrites.h"
#include "store/upkeep.h"

#include <stdlib.h>
#include <unistd.h>

static struct totals empty_totals(void)
{
    return (struct totals){
        .salt = (uint64_t)g_random_int() << 32 | g_random_int(),
        .last_inode = TOP_INODE,
        .last_serial = 1,
        .settled = TIME_DAWN,
        .summary = {.first_save = TIME_DAWN, .last_save = TIME_DAWN},
    };
}

/* Writes the records of an empty store. The top has been there since before every instant. */
static int found_store(struct store *store)
{
    struct totals totals = empty_totals();
    struct timespec now = timespec_of(clock_now());
    struct stat status;
    if (fstat(store->directory, &status) != 0)
        return fail_errno("cannot examine %s", store->path);
    struct state state = {S_IFDIR | 0755, status.st_uid, status.st_gid, .mtime = now};
    struct inode top = {TOP_INODE, totals.last_serial, state, .links = 2, now, now, NO_DIR};
    struct entry entry = {NO_DIR, "", TIME_DAWN, TIME_NEVER, top.id, top.serial, state};

    AUTO(db_batch) batch = db_batch_new(store->db);
    totals_put(batch, &totals);
    inode_put(batch, &top);
    entry_put(batch, totals.salt, &entry);
    TRY(db_write(batch));
    return db_sync(store->db);
}

static int load_totals(struct store *store)
{
    int result = lookup_totals(store, NULL, &store->totals);
    if (result != 0)
        store->totals = empty_totals();
    store->salt = store->totals.salt;
    store->latest = MAX(store->totals.settled, store->totals.summary.last_save);
    TRY(result);

    struct rewritten rewritten;
    TRY(rewrites_sum(store, NULL, &rewritten));
    store->removed_entries = rewritten.entries;
    store->removed_until = rewritten.until;
    return 0;
}

int store_admit(const struct store *store)
{
    return store->unmended ? fail(-EIO, "the store's repair has not finished") : 0;
}

static int salvage(struct store *store, const char *path)
{
    store->unmended = db_is_unmended(path);
    if (store->purpose != STORE_TO_REPAIR)
        TRY(store_admit(store));
    if (store->purpose == STORE_TO_USE)
        return 0;
    TRY(db_salvage(path, store->purpose == STORE_TO_REINDEX));
    store->unmended = db_is_unmended(path);
    return 0;
}

/* A repair goes on without what the opening could not read, and will derive it. */
static int bear(struct store *store, int error)
{
    if (error != -EIO || store->purpose != STORE_TO_REPAIR)
        return error;
    store->unmended = true;
    return 0;
}

static int open_database(struct store *store, bool is_new)
{
    g_autofree char *path = g_build_filename(store->path, LAYOUT_DATABASE, NULL);
    TRY(salvage(store, path));
    TRY(db_open(path, is_new, &store->db));
    if (is_new && load_totals(store) == -ENOENT)
        TRY(found_store(store));
    TRY(bear(store, must_exist(load_totals(store), "the store's totals")));
    TRY(objects_open(store->db, &store->objects));
    TRY(journal_open(store));
    TRY(index_open(store->db, &store->index));
    if (is_new)
        return layout_finish(store->path, store->directory);
    return store->unmended ? 0 : bear(store, promises_recover(store));
}

static int start(struct store *store, const char *path, bool create, enum layout_state *found)
{
    int result = layout_open(path, create, &store->directory, found);
    if (result == -EINVAL && store->purpose == STORE_TO_REPAIR && store->directory >= 0)
        result = layout_mend(path, store->directory);
    TRY(result);
    struct stat status;
    store->path = realpath(path, NULL);
    if (!store->path || fstat(store->directory, &status) != 0)
        return fail_errno("cannot open the store %s", path);
    store->owner = status.st_uid;

    result = open_database(store, *found != LAYOUT_OLD);
    bool mendable = result == -EIO && store->purpose != STORE_TO_REPAIR && *found == LAYOUT_OLD;
    if (result != 0)
        return fail(result, "cannot open the store %s: %s%s", path, failure(result),
                    mendable ? "; run `pastfs check --repair --store` on it" : "");
    store->janitor = janitor_new(store);
    store->upkeep = upkeep_start(store);
    return 0;
}

static int open_store(const char *path, bool create, enum store_purpose purpose, struct store **out)
{
    struct store *store = g_new(struct store, 1);
    *store = (struct store){
        .directory = -1,
        .purpose = purpose,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .promises = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .journal.listening = PTHREAD_MUTEX_INITIALIZER,
        .folding = PTHREAD_MUTEX_INITIALIZER,
        .tidying = PTHREAD_MUTEX_INITIALIZER,
        .removing = PTHREAD_MUTEX_INITIALIZER,
    };
    enum layout_state found;
    int error = start(store, path, create, &found);
    if (!error) {
        *out = store;
        return 0;
    }
    g_autofree char *message = g_strdup(failure(error));
    AUTO_FD locked = store->directory;
    store->directory = -1;
    store_close(store);
    layout_abandon(path, locked, found);
    return fail(error, "%s", message);
}

int store_open(const char *path, bool create, struct store **out)
{
    return open_store(path, create, STORE_TO_USE, out);
}

int store_open_for(const char *path, enum store_purpose purpose, struct store **out)
{
    return open_store(path, false, purpose, out);
}

/* Leaves the store so that opening it again has nothing to catch up on. */
static int wind_down(struct store *store)
{
    store_tend(store, NULL);
    g_clear_pointer(&store->upkeep, upkeep_stop);
    g_clear_pointer(&store->janitor, janitor_free);
    TRY(store_sync(store));
    if (store->unmended)
        return 0;
    int result = upkeep_fold(store, 0);
    if (result == 0) {
        LOCKED(&store->lock);
        result = store_keep_settled(store);
    }
    /* Every save is on disk by now, so these only leave work for the next time. */
    TRY(result == -ENOSPC || db_has_met_damage(store->db) ? 0 : result);
    return store_sync(store);
}

int store_close(struct store *store)
{
    int result = store->upkeep ? wind_down(store) : 0;
    g_clear_pointer(&store->index, index_close);
    g_clear_pointer(&store->objects, objects_close);
    g_clear_pointer(&store->db, db_close);
    fd_cleanup(&store->directory);
    g_clear_pointer(&store->journal.touched, g_hash_table_unref);
    g_hash_table_unref(store->promises);
    free(store->path);
    g_free(store);
    return result;
}

const char *store_path(const struct store *store)
{
    return store->path;
}

uid_t store_owner(const struct store *store)
{
    return store->owner;
}

struct objects *store_objects(struct store *store)
{
    return store->objects;
}

/* Moves the latest instant to `time`, and on by `step` at the least. */
static int64_t advance(struct store *store, int64_t time, int64_t step)
{
    int64_t latest = store->latest;
    while (!atomic_compare_exchange_weak(&store->latest, &latest, MAX(time, latest + step)))
        ;
    return MAX(time, latest + step);
}

int64_t store_now(struct store *store)
{
    return advance(store, clock_now(), 0);
}

int64_t store_tick(struct store *store)
{
    return advance(store, clock_now(), 1);
}

void store_reach(struct store *store, int64_t time)
{
    advance(store, time, 0);
}

int store_keep_settled(struct store *store)
{
    AUTO(db_batch) batch = db_batch_new(store->db);
    totals_put(batch, &store->totals);
    return db_write(batch);
}

int store_sync(struct store *store)
{
    return db_sync(store->db);
}

int store_room(struct store *store, struct statvfs *out)
{
    return db_room(store->db, objects_unsaved(store->objects), out);
}

int store_begin_freeing(struct store *store)
{
    return db_begin_freeing(store->db);
}

void store_end_freeing(struct store *store)
{
    db_end_freeing(store->db);
}

void store_summarize(struct store *store, struct store_summary *out)
{
    LOCKED(&store->lock);
    *out = store->totals.summary;
    out->saves -= (uint64_t)store->removed_entries;
}

int store_get_note(struct store *store, const char *name, GBytes **out)
{
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    TRY(db_get(store->db, NULL, DB_TREE, key_of_note(&key, name), &value));
    *out = g_bytes_new(db_value_bytes(value).data, db_value_bytes(value).size);
    return 0;
}

int store_set_note(struct store *store, const char *name, struct bytes value)
{
    TRY(journal_admit_note(store, name));
    WRITER(key, KEY_MAX);
    AUTO(db_batch) batch = db_batch_new(store->db);
    db_put(batch, DB_TREE, key_of_note(&key, name), value);
    TRY(db_write(batch));
    upkeep_notice_write(store->upkeep);
    return 0;
}

int store_delete_note(struct store *store, const char *name)
{
    TRY(journal_admit_note(store, name));
    WRITER(key, KEY_MAX);
    AUTO(db_batch) batch = db_batch_new(store->db);
    db_delete(batch, DB_TREE, key_of_note(&key, name));
    TRY(db_write(batch));
    upkeep_notice_write(store->upkeep);
    return 0;
}

int store_visit_notes(struct store *store, const char *prefix, note_visitor *visit, void *context)
{
    WRITER(start, KEY_MAX);
    AUTO(db_cursor) cursor = db_cursor_new(store->db, NULL, DB_TREE, key_of_note(&start, prefix));
    for (bool on = db_seek(cursor, written(&start)); on; on = db_next(cursor)) {
        struct bytes key = db_cursor_key(cursor);
        g_autofree char *name = g_strndup((const char *)key.data + 1, key.size - 1);
        TRY(visit(context, name, db_cursor_value(cursor)));
    }
    return db_cursor_error(cursor);
}
