/*
 * Starting a follower over while it is being read. The new history is replayed into a store of its
 * own, and only the records that differ are then written, with history closed to new readers.
 */
#include "lib/files.h"
#include "store/freight.h"
#include "store/journal_private.h"
#include "store/lookout.h"
#include "store/lookup.h"
#include "store/upkeep.h"

enum {
    BATCH_SIZE = 64 << 20,
};

struct adoption {
    struct store *store, *fresh;
    struct db_batch *batch;
    GPtrArray *changed; /* the keys of DB_TREE that differ, as GBytes */
};

/* Open entries are keyed by a salted hash, so the two stores need the same salt. */
static int share_salt(struct store *fresh, uint64_t salt)
{
    LOCKED(&fresh->lock);
    struct entry top;
    TRY(lookup_entry(fresh, NULL, NO_DIR, "", TIME_NEVER, &top));
    AUTO(db_batch) batch = db_batch_new(fresh->db);
    entry_delete(batch, fresh->salt, &top);
    fresh->salt = fresh->totals.salt = salt;
    entry_put(batch, salt, &top);
    return db_write(batch);
}

static int adopt_record(struct adoption *adoption, enum db_family family, struct bytes key,
                        const struct db_cursor *theirs)
{
    if (theirs)
        db_put(adoption->batch, family, key, db_cursor_value(theirs));
    else
        db_delete(adoption->batch, family, key);
    if (family == DB_TREE)
        g_ptr_array_add(adoption->changed, g_bytes_new(key.data, key.size));
    return db_batch_size(adoption->batch) < BATCH_SIZE ? 0 : db_write(adoption->batch);
}

static int adopt_records(struct adoption *adoption, enum db_family family, uint8_t kind)
{
    WRITER(start, KEY_MAX);
    struct bytes prefix = key_of_kind(&start, kind);
    AUTO(db_cursor) ours = db_cursor_new(adoption->store->db, NULL, family, prefix);
    AUTO(db_cursor) theirs = db_cursor_new(adoption->fresh->db, NULL, family, prefix);
    bool we_have = db_seek(ours, prefix), they_have = db_seek(theirs, prefix);
    while (we_have || they_have) {
        int order = we_have && they_have ? bytes_compare(db_cursor_key(ours), db_cursor_key(theirs))
                                         : they_have - we_have;
        if (order < 0)
            TRY(adopt_record(adoption, family, db_cursor_key(ours), NULL));
        else if (order > 0 || bytes_compare(db_cursor_value(ours), db_cursor_value(theirs)) != 0)
            TRY(adopt_record(adoption, family, db_cursor_key(theirs), theirs));
        we_have = order <= 0 ? db_next(ours) : we_have;
        they_have = order >= 0 ? db_next(theirs) : they_have;
    }
    TRY(db_cursor_error(ours));
    return db_cursor_error(theirs);
}

static int set_position(struct adoption *adoption, struct journal_position position)
{
    position_put(adoption->batch, &position);
    TRY(db_write(adoption->batch));
    adoption->store->journal.position = position;
    return 0;
}

static int adopt(struct adoption *adoption)
{
    struct store *store = adoption->store;
    LOCKED(&store->folding);
    LOCKED(&store->lock);
    TRY(set_position(adoption, (struct journal_position){0, 1, store->journal.position.until}));
    TRY(adopt_records(adoption, DB_HISTORY, KEY_ENDED_ENTRY));
    TRY(adopt_records(adoption, DB_HISTORY, KEY_PLACE));
    TRY(adopt_records(adoption, DB_HISTORY, KEY_MTIME));
    TRY(adopt_records(adoption, DB_TREE, KEY_INODE));
    TRY(adopt_records(adoption, DB_TREE, KEY_OPEN_ENTRY));
    {
        LOCKED(&adoption->fresh->lock);
        store->totals = adoption->fresh->totals;
    }
    TRY(follower_note_gap(store, adoption->batch, adoption->fresh->removed_until));
    totals_put(adoption->batch, &store->totals);
    TRY(db_write(adoption->batch));
    store_reach(store, store->totals.summary.last_save);
    return upkeep_rebuild(store, 1, NULL);
}

static void tell(const GPtrArray *changed, const struct journal_watcher *watcher)
{
    for (unsigned i = 0; i < changed->len; i++) {
        struct reader key = reader_of(bytes_of_block(changed->pdata[i]));
        bool is_inode = get_u8(&key) == KEY_INODE;
        uint64_t id = get_u64(&key);
        if (is_inode) {
            watcher->changed_inode(watcher->context, id);
        } else if (id != NO_DIR) {
            char name[NAME_MAX + 1];
            get_u64(&key);
            get_text(&key, get_bytes(&key, reader_left(&key)), name, sizeof name);
            watcher->changed_name(watcher->context, id, name);
        }
    }
}

static int start_over(struct store *store, const char *path, bool drops_content,
                      int (*fill)(void *context, struct store *fresh), void *context,
                      GPtrArray *changed)
{
    AUTO(store) fresh = NULL;
    TRY(store_open(path, true, &fresh));
    TRY(share_salt(fresh, store->salt));
    TRY(follower_begin(fresh));
    TRY(fill(context, fresh));

    AUTO(db_batch) batch = db_batch_new(store->db);
    struct adoption adoption = {store, fresh, batch, changed};
    TRY(adopt(&adoption));
    if (drops_content)
        TRY(objects_discard(store->objects));
    LOCKED(&store->lock);
    TRY(set_position(&adoption, follower_position(fresh)));
    upkeep_notice_write(store->upkeep);
    lookout_notice(store);
    return 0;
}

int follower_start_over(struct store *store, bool drops_content,
                        int (*fill)(void *context, struct store *fresh), void *context,
                        const struct journal_watcher *watcher)
{
    g_autofree char *path = g_build_filename(store->path, "next", NULL);
    g_autoptr(GPtrArray) changed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    remove_tree(path);
    int error = start_over(store, path, drops_content, fill, context, changed);
    remove_tree(path);
    if (watcher)
        tell(changed, watcher);
    return error;
}
