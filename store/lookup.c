#include "store/lookup.h"

int must_exist(int result, const char *what)
{
    if (result == -ENOENT)
        return fail(-EIO, "the record of %s is missing; run `pastfs check`", what);
    return result;
}

int lookup_totals(struct store *store, const struct db_snapshot *snapshot, struct totals *out)
{
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    TRY(db_get(store->db, snapshot, DB_TREE, key_of_kind(&key, KEY_TOTALS), &value));
    return totals_decode(db_value_bytes(value), out);
}

int lookup_inode(struct store *store, const struct db_snapshot *snapshot, uint64_t id,
                 struct inode *out)
{
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    TRY(db_get(store->db, snapshot, DB_TREE, key_of_id(&key, KEY_INODE, id), &value));
    return inode_decode(written(&key), db_value_bytes(value), out);
}

int lookup_entry(struct store *store, const struct db_snapshot *snapshot, uint64_t dir,
                 const char *name, int64_t end, struct entry *out)
{
    if (strlen(name) > NAME_MAX)
        return -ENAMETOOLONG;
    WRITER(key, KEY_MAX);
    if (end == TIME_NEVER)
        key_of_open_entry(&key, dir, name_cookie(store->salt, name), name);
    else
        key_of_ended_entry(&key, dir, name, end);

    AUTO(db_value) value = NULL;
    TRY(db_get(store->db, snapshot, end == TIME_NEVER ? DB_TREE : DB_HISTORY, written(&key),
               &value));
    return entry_decode(written(&key), db_value_bytes(value), out);
}

int lookup_open_place(struct store *store, const struct db_snapshot *snapshot,
                      const struct entry *entry, struct place *out)
{
    *out = (struct place){.inode = entry->inode, .dir = entry->dir, .end = TIME_NEVER};
    g_strlcpy(out->name, entry->name, sizeof out->name);
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    TRY(db_get(store->db, snapshot, DB_HISTORY, key_of_place(&key, out), &value));
    return place_decode(written(&key), db_value_bytes(value), out);
}

static int visit_places(struct db_cursor *cursor, struct bytes from, place_visitor *visit,
                        void *context)
{
    for (bool on = db_seek(cursor, from); on; on = db_next(cursor)) {
        struct place place;
        TRY(place_decode(db_cursor_key(cursor), db_cursor_value(cursor), &place));
        TRY(visit(context, &place));
    }
    return db_cursor_error(cursor);
}

int lookup_places(struct db_cursor *cursor, uint64_t inode, int64_t time, place_visitor *visit,
                  void *context)
{
    WRITER(key, KEY_MAX);
    db_cursor_aim(cursor, key_of_id(&key, KEY_PLACE, inode));
    return visit_places(cursor, key_of_time(&key, KEY_PLACE, inode, time + 1), visit, context);
}

int lookup_all_places(struct store *store, const struct db_snapshot *snapshot, place_visitor *visit,
                      void *context)
{
    WRITER(key, KEY_MAX);
    AUTO(db_cursor) cursor =
        db_cursor_new(store->db, snapshot, DB_HISTORY, key_of_kind(&key, KEY_PLACE));
    return visit_places(cursor, written(&key), visit, context);
}

int lookup_all_inodes(struct store *store, const struct db_snapshot *snapshot, inode_visitor *visit,
                      void *context)
{
    WRITER(key, KEY_MAX);
    AUTO(db_cursor) cursor =
        db_cursor_new(store->db, snapshot, DB_TREE, key_of_kind(&key, KEY_INODE));
    for (bool on = db_seek(cursor, written(&key)); on; on = db_next(cursor)) {
        struct inode inode;
        TRY(inode_decode(db_cursor_key(cursor), db_cursor_value(cursor), &inode));
        TRY(visit(context, &inode));
    }
    return db_cursor_error(cursor);
}

int lookup_all_promises(struct store *store, const struct db_snapshot *snapshot,
                        promise_visitor *visit, void *context)
{
    WRITER(key, KEY_MAX);
    AUTO(db_cursor) cursor =
        db_cursor_new(store->db, snapshot, DB_TREE, key_of_kind(&key, KEY_PROMISE));
    for (bool on = db_seek(cursor, written(&key)); on; on = db_next(cursor)) {
        struct promise promise;
        TRY(promise_decode(db_cursor_key(cursor), db_cursor_value(cursor), &promise));
        TRY(visit(context, &promise));
    }
    return db_cursor_error(cursor);
}

static int visit_entries(struct store *store, const struct db_snapshot *snapshot,
                         enum db_family family, struct bytes prefix, entry_visitor *visit,
                         void *context)
{
    AUTO(db_cursor) cursor = db_cursor_new(store->db, snapshot, family, prefix);
    for (bool on = db_seek(cursor, prefix); on; on = db_next(cursor)) {
        struct entry entry;
        TRY(entry_decode(db_cursor_key(cursor), db_cursor_value(cursor), &entry));
        TRY(visit(context, &entry));
    }
    return db_cursor_error(cursor);
}

int lookup_all_entries(struct store *store, const struct db_snapshot *snapshot,
                       entry_visitor *visit, void *context)
{
    WRITER(key, KEY_MAX);
    TRY(visit_entries(store, snapshot, DB_HISTORY, key_of_kind(&key, KEY_ENDED_ENTRY), visit,
                      context));
    return visit_entries(store, snapshot, DB_TREE, key_of_kind(&key, KEY_OPEN_ENTRY), visit,
                         context);
}

int lookup_open_entries(struct store *store, const struct db_snapshot *snapshot, uint64_t dir,
                        entry_visitor *visit, void *context)
{
    WRITER(key, KEY_MAX);
    return visit_entries(store, snapshot, DB_TREE, key_of_id(&key, KEY_OPEN_ENTRY, dir), visit,
                         context);
}

struct relay {
    interval_visitor *visit;
    void *context;
};

static int relay_entry(void *context, const struct entry *entry)
{
    const struct relay *relay = context;
    struct interval interval = entry_interval(entry);
    return entry_is_indexed(entry) ? relay->visit(relay->context, &interval) : 0;
}

static int relay_place(void *context, const struct place *place)
{
    const struct relay *relay = context;
    struct interval interval = place_interval(place);
    return place->directory ? relay->visit(relay->context, &interval) : 0;
}

int lookup_all_intervals(struct store *store, const struct db_snapshot *snapshot,
                         interval_visitor *visit, void *context)
{
    struct relay relay = {visit, context};
    TRY(lookup_all_entries(store, snapshot, relay_entry, &relay));
    return lookup_all_places(store, snapshot, relay_place, &relay);
}
