/* Reading the live tree. */
#include "store/lookup.h"

int tree_inode(struct store *store, uint64_t id, struct inode *out)
{
    return lookup_inode(store, NULL, id, out);
}

int tree_find(struct store *store, uint64_t dir, const char *name, uint64_t *id)
{
    struct entry entry;
    TRY(lookup_entry(store, NULL, dir, name, TIME_NEVER, &entry));
    *id = entry.inode;
    return 0;
}

int tree_lookup(struct store *store, uint64_t dir, const char *name, struct inode *out)
{
    uint64_t id;
    TRY(tree_find(store, dir, name, &id));
    return tree_inode(store, id, out);
}

int tree_path(struct store *store, uint64_t id, char **out)
{
    AUTO(db_snapshot) snapshot = db_snapshot_new(store->db);
    g_autoptr(GString) path = g_string_new(NULL);
    for (struct inode inode = {.dir = id}; inode.dir != TOP_INODE;) {
        TRY(lookup_inode(store, snapshot, inode.dir, &inode));
        if (path->len > TREE_PATH_MAX)
            return -ENAMETOOLONG;
        if (path->len)
            g_string_prepend_c(path, '/');
        g_string_prepend(path, inode.name);
    }
    *out = g_strdup(path->str);
    return 0;
}

int tree_list(struct store *store, uint64_t dir, uint64_t after, tree_visitor *visit, void *context)
{
    WRITER(key, KEY_MAX);
    AUTO(db_cursor) cursor =
        db_cursor_new(store->db, NULL, DB_TREE, key_of_id(&key, KEY_OPEN_ENTRY, dir));
    for (bool on = db_seek(cursor, key_of_open_entry(&key, dir, after + 1, "")); on;
         on = db_next(cursor)) {
        struct entry entry;
        TRY(entry_decode(db_cursor_key(cursor), db_cursor_value(cursor), &entry));
        struct tree_name name = {entry.name, open_entry_cookie(db_cursor_key(cursor)), entry.inode,
                                 entry.state.mode};
        TRY(visit(context, &name));
    }
    return db_cursor_error(cursor);
}
