/* Saving an inode's state. */
#include "store/change.h"

/* The open entries of one inode. */
struct names {
    struct store *store;
    GArray *entries;
};

static int add_entry(struct names *names, uint64_t dir, const char *name)
{
    struct entry entry;
    TRY(must_exist(lookup_entry(names->store, NULL, dir, name, TIME_NEVER, &entry),
                   "a file's name"));
    g_array_append_val(names->entries, entry);
    return 0;
}

static int add_entry_of_place(void *context, const struct place *place)
{
    return add_entry(context, place->dir, place->name);
}

static int find_entries(struct names *names, const struct inode *inode)
{
    if (inode->links == 1 || S_ISDIR(inode->state.mode))
        return add_entry(names, inode->dir, inode->name);
    AUTO(db_cursor) cursor = db_cursor_new(names->store->db, NULL, DB_HISTORY, bytes_of("", 0));
    return lookup_places(cursor, inode->id, TIME_NEVER - 1, add_entry_of_place, names);
}

static int add_versions(struct change *change, struct inode *inode)
{
    bool first = !inode->serial;
    inode->serial = ++change->totals.last_serial;
    if (first) {
        change_begin_name(change, inode->dir, inode->name, inode, false);
        return 0;
    }

    g_autoptr(GArray) array = g_array_new(false, false, sizeof(struct entry));
    TRY(find_entries(&(struct names){change->store, array}, inode));
    const struct entry *entries = (struct entry *)array->data;
    for (guint i = 0; i < array->len && change->act->when == ACT_SINCE; i++)
        change->time = MAX(change->time, entries[i].begin + 1);
    for (guint i = 0; i < array->len; i++) {
        change_end_entry(change, &entries[i], ENDING_REPLACED);
        change_begin_entry(change, entries[i].dir, entries[i].name, inode);
    }
    return 0;
}

static bool needs_version(const struct act *act, const struct inode *stored, struct state state)
{
    if (act->when == ACT_AT && S_ISDIR(state.mode))
        state.mtime = stored->state.mtime;
    return !stored->serial || !state_equal(&stored->state, &state);
}

int tree_save(struct store *store, const struct act *act, struct inode *inode)
{
    AUTO(change) change = NULL;
    TRY(change_start(store, act, &change));
    struct inode stored;
    int found = tree_inode(store, inode->id, &stored);
    if (found == -ENOENT) {
        inode->links = 0;
        return 0;
    }
    TRY(found);

    struct inode saved = stored;
    saved.state = inode->state;
    saved.atime = inode->atime;
    saved.ctime = inode->ctime;
    if (needs_version(act, &stored, saved.state))
        TRY(add_versions(change, &saved));
    if (S_ISDIR(saved.state.mode) && !state_equal(&stored.state, &saved.state))
        change_put_directory(change, &saved);
    else
        inode_put(change->batch, &saved);
    change_drop_promise(change, saved.id);
    TRY(change_commit(change));
    *inode = saved;
    return 0;
}
