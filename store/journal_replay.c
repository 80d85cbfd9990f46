/*
 * Applying events to a follower. The records of history are in the events; the inodes, the totals
 * and the index are made from them. A batch cannot be read back, so what a segment has touched so
 * far is also kept in memory.
 */
#include "lib/import_step.h"
#include "store/change.h"
#include "store/journal_private.h"
#include "store/lookout.h"
#include "store/upkeep.h"

/* An inode, as the events so far leave it. */
struct staged {
    struct inode inode;
    uint32_t names, subdirectories;
    GHashTable *places; /* those of its places that were begun or ended, by name_key() */
};

struct replay {
    struct store *store;
    struct db_batch *batch;
    struct totals totals;
    int64_t until;
    int64_t last_gap;    /* its end */
    GHashTable *entries; /* the latest `struct entry` of each name, by name_key() */
    GHashTable *inodes;  /* by id */
};

static int misfit(const char *what)
{
    return fail(-EBADMSG, "the journal holds %s", what);
}

static char *name_key(uint64_t dir, const char *name)
{
    return g_strdup_printf("%" G_GINT64_MODIFIER "x/%s", dir, name);
}

static void staged_free(void *pointer)
{
    struct staged *staged = pointer;
    g_hash_table_unref(staged->places);
    g_free(staged);
}

static int stage(struct replay *replay, uint64_t id, struct staged **out)
{
    if ((*out = g_hash_table_lookup(replay->inodes, &id)))
        return 0;
    struct inode inode = {.id = id};
    int found = id <= replay->totals.last_inode ? tree_inode(replay->store, id, &inode) : -ENOENT;
    if (found != -ENOENT)
        TRY(found);

    bool directory = S_ISDIR(inode.state.mode);
    *out = g_new(struct staged, 1);
    **out = (struct staged){inode, directory ? 1 : inode.links, directory ? inode.links - 2 : 0,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_hash_table_insert(replay->inodes, &(*out)->inode.id, *out);
    replay->totals.last_inode = MAX(replay->totals.last_inode, id);
    return 0;
}

/* Ids stay far from those of the past's nodes, and from overflowing a scope. */
static int admit(struct replay *replay, int64_t time, uint64_t dir, uint64_t inode)
{
    const uint64_t id_max = UINT64_C(1) << 56;
    struct store_summary *summary = &replay->totals.summary;
    if (time < summary->last_save || time > replay->until)
        return misfit("an event that is out of order");
    if (dir > id_max || inode > id_max)
        return misfit("an inode that cannot be");
    summary_reach(summary, time);
    return 0;
}

static int check_name(uint64_t dir, const char *name, uint64_t inode, int64_t begin)
{
    bool sound = dir == NO_DIR ? !*name && inode == TOP_INODE
                               : !import_name_fault(bytes_of_text(name)) && inode != TOP_INODE &&
                                     inode != dir && begin != TIME_DAWN;
    return sound ? 0 : misfit("a name that no file can have");
}

/* Gives the open entry of a name, or one that has ended if there is none. */
static int find_open_entry(struct replay *replay, const struct entry *entry, struct entry *out)
{
    g_autofree char *key = name_key(entry->dir, entry->name);
    const struct entry *latest = g_hash_table_lookup(replay->entries, key);
    *out = latest ? *latest : (struct entry){0};
    int found =
        latest ? 0 : lookup_entry(replay->store, NULL, entry->dir, entry->name, TIME_NEVER, out);
    g_hash_table_insert(replay->entries, g_steal_pointer(&key), g_memdup2(entry, sizeof *entry));
    return found == -ENOENT ? 0 : found;
}

static int follow_entry(struct replay *replay, const struct entry *entry)
{
    struct staged *staged;
    TRY(stage(replay, entry->inode, &staged));
    staged->inode.serial = entry->serial;
    staged->inode.state = entry->state;
    staged->inode.atime = entry->state.mtime;
    staged->inode.ctime =
        entry->begin == TIME_DAWN ? entry->state.mtime : timespec_of(entry->begin);
    replay->totals.last_serial = MAX(replay->totals.last_serial, entry->serial);
    return 0;
}

static int begin_entry(struct replay *replay, const struct entry *entry)
{
    struct entry open;
    TRY(admit(replay, entry->begin, entry->dir, entry->inode));
    TRY(find_open_entry(replay, entry, &open));
    if (open.end == TIME_NEVER && entry->begin != TIME_DAWN)
        return misfit("two files of one name");

    entry_put(replay->batch, replay->store->salt, entry);
    if (entry_is_indexed(entry)) {
        struct interval interval = entry_interval(entry);
        index_begin(replay->store->index, replay->batch, &interval);
        summary_count(&replay->totals.summary, entry, +1);
        replay->totals.summary.saves += !S_ISDIR(entry->state.mode) && !entry_is_gap(entry);
    }
    return entry_is_gap(entry) ? 0 : follow_entry(replay, entry);
}

static int end_entry(struct replay *replay, const struct entry *entry)
{
    struct entry open;
    TRY(admit(replay, entry->end, entry->dir, entry->inode));
    TRY(find_open_entry(replay, entry, &open));
    if (open.end != TIME_NEVER || open.begin != entry->begin ||
        !state_equal(&open.state, &entry->state))
        return misfit("the end of a version that it did not begin");

    if (entry_is_gap(entry))
        replay->last_gap = entry->end;
    entry_delete(replay->batch, replay->store->salt, &open);
    entry_put(replay->batch, replay->store->salt, entry);
    if (entry_is_indexed(entry)) {
        struct interval interval = entry_interval(entry);
        index_end(replay->store->index, replay->batch, &interval);
        summary_count(&replay->totals.summary, entry, -1);
    }
    return 0;
}

static int replay_entry(struct replay *replay, bool begins, struct bytes key, struct bytes value)
{
    struct entry entry;
    if (entry_decode(key, value, &entry) != 0 || begins != (entry.end == TIME_NEVER) ||
        entry.serial > UINT64_C(1) << 56 || (entry.dir == NO_DIR && !S_ISDIR(entry.state.mode)))
        return misfit("a malformed entry");
    TRY(check_name(entry.dir, entry.name, entry.inode, entry.begin));
    return begins ? begin_entry(replay, &entry) : end_entry(replay, &entry);
}

/* Like find_open_entry(). */
static int find_open_place(struct replay *replay, struct staged *staged, const struct place *place,
                           struct place *out)
{
    g_autofree char *key = name_key(place->dir, place->name);
    const struct place *latest = g_hash_table_lookup(staged->places, key);
    struct entry name = {.dir = place->dir, .inode = place->inode};
    g_strlcpy(name.name, place->name, sizeof name.name);
    int found =
        latest || !staged->names ? -ENOENT : lookup_open_place(replay->store, NULL, &name, out);
    if (found == -ENOENT)
        *out = latest ? *latest : (struct place){0};
    g_hash_table_insert(staged->places, g_steal_pointer(&key), g_memdup2(place, sizeof *place));
    return found == -ENOENT ? 0 : found;
}

static int follow_directory(struct replay *replay, const struct place *place, bool begins)
{
    struct staged *parent;
    TRY(stage(replay, place->dir, &parent));
    parent->subdirectories += begins ? 1 : -1;
    struct interval interval = place_interval(place);
    (begins ? index_begin : index_end)(replay->store->index, replay->batch, &interval);
    return 0;
}

static int replay_place(struct replay *replay, bool begins, struct bytes key, struct bytes value)
{
    struct place place, open;
    struct staged *staged;
    if (place_decode(key, value, &place) != 0 || begins != (place.end == TIME_NEVER) ||
        place.dir == NO_DIR)
        return misfit("a malformed place");
    TRY(check_name(place.dir, place.name, place.inode, place.begin));
    TRY(admit(replay, begins ? place.begin : place.end, place.dir, place.inode));
    TRY(stage(replay, place.inode, &staged));
    TRY(find_open_place(replay, staged, &place, &open));
    if (begins ? open.end == TIME_NEVER || (place.directory && staged->names)
               : open.end != TIME_NEVER || open.begin != place.begin ||
                     open.directory != place.directory || open.moved != place.moved)
        return misfit("a place that does not fit the ones before it");

    if (begins) {
        staged->inode.dir = place.dir;
        g_strlcpy(staged->inode.name, place.name, sizeof staged->inode.name);
        staged->inode.state.mode |= place.directory ? S_IFDIR : 0;
    } else {
        place_delete(replay->batch, &open);
    }
    staged->names += begins ? 1 : -1;
    place_put(replay->batch, &place);
    return place.directory ? follow_directory(replay, &place, begins) : 0;
}

static int replay_mtime(struct replay *replay, struct bytes key, struct bytes value)
{
    uint64_t dir;
    int64_t time;
    struct timespec mtime;
    struct staged *staged;
    if (mtime_decode(key, value, &mtime) != 0)
        return misfit("a malformed mtime");
    mtime_key_decode(key, &dir, &time);
    TRY(admit(replay, time, dir, dir));
    TRY(stage(replay, dir, &staged));
    staged->inode.state.mtime = mtime;
    staged->inode.ctime = timespec_of(time);
    mtime_put(replay->batch, dir, time, mtime);
    return 0;
}

static int replay_event(struct replay *replay, uint8_t kind, struct bytes key, struct bytes value)
{
    switch (kind) {
    case EVENT_ENTRY_BEGIN:
    case EVENT_ENTRY_END:
        return replay_entry(replay, kind == EVENT_ENTRY_BEGIN, key, value);
    case EVENT_PLACE_BEGIN:
    case EVENT_PLACE_END:
        return replay_place(replay, kind == EVENT_PLACE_BEGIN, key, value);
    case EVENT_MTIME:
        return replay_mtime(replay, key, value);
    default:
        return misfit("an event of no known kind");
    }
}

static int take_if_open(void *context, const struct place *place)
{
    struct staged *staged = context;
    g_autofree char *key = name_key(place->dir, place->name);
    const struct place *latest = g_hash_table_lookup(staged->places, key);
    if (latest && latest->end != TIME_NEVER)
        return 0;
    staged->inode.dir = place->dir;
    g_strlcpy(staged->inode.name, place->name, sizeof staged->inode.name);
    return VISIT_STOP;
}

/* An inode names one of its places, and a hard link may have lost just that one. */
static int find_name(struct replay *replay, struct staged *staged)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, staged->places);
    for (void *place; g_hash_table_iter_next(&iterator, NULL, &place);)
        if (take_if_open(staged, place))
            return 0;
    if (g_hash_table_size(staged->places) == 0)
        return 0;
    AUTO(db_cursor) cursor = db_cursor_new(replay->store->db, NULL, DB_HISTORY, bytes_of("", 0));
    int found = lookup_places(cursor, staged->inode.id, TIME_NEVER - 1, take_if_open, staged);
    return MIN(found, 0);
}

static int write_inodes(struct replay *replay)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, replay->inodes);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct staged *staged = value;
        struct inode *inode = &staged->inode;
        WRITER(key, KEY_MAX);
        if (!staged->names) {
            db_delete(replay->batch, DB_TREE, key_of_id(&key, KEY_INODE, inode->id));
            continue;
        }
        TRY(find_name(replay, staged));
        inode->links = S_ISDIR(inode->state.mode) ? 2 + staged->subdirectories : staged->names;
        inode_put(replay->batch, inode);
    }
    return 0;
}

static int apply(struct replay *replay, struct bytes segment, uint64_t skip,
                 const struct journal_position *to)
{
    struct store *store = replay->store;
    LOCKED(&store->lock);
    g_assert(store->journal.following);
    replay->totals = store->totals;
    uint64_t count = 0;
    for (struct reader in = reader_of(segment); reader_left(&in) > 0; count++) {
        uint8_t kind = get_u8(&in);
        struct bytes key = get_string(&in), value = get_string(&in);
        if (in.bad)
            return misfit("an event that is cut short");
        if (count >= skip)
            TRY(replay_event(replay, kind, key, value));
    }
    if (count < skip || store->journal.position.events + count - skip != to->events)
        return misfit("more or fewer events than it lists");

    /* Unless the journal ends here, more may follow at the instant of the last event. */
    struct journal_position position = *to;
    int64_t last = replay->totals.summary.last_save;
    if (segment.size)
        position.until = MAX(store->journal.position.until, last - (last != TIME_DAWN));
    TRY(write_inodes(replay));
    TRY(follower_note_gap(store, replay->batch, replay->last_gap));
    totals_put(replay->batch, &replay->totals);
    position_put(replay->batch, &position);
    TRY(db_write(replay->batch));
    store->totals = replay->totals;
    store->journal.position = position;
    store_reach(store, MAX(last, position.until));
    upkeep_notice_write(store->upkeep);
    lookout_notice(store);
    return 0;
}

static void tell(const struct replay *replay, const struct journal_watcher *watcher)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, replay->entries);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct entry *entry = value;
        if (entry->dir != NO_DIR)
            watcher->changed_name(watcher->context, entry->dir, entry->name);
    }
    g_hash_table_iter_init(&iterator, replay->inodes);
    for (void *id; g_hash_table_iter_next(&iterator, &id, NULL);)
        watcher->changed_inode(watcher->context, *(uint64_t *)id);
}

int follower_replay(struct store *store, struct bytes segment, uint64_t skip,
                    const struct journal_position *to, const struct journal_watcher *watcher)
{
    AUTO(db_batch) batch = db_batch_new(store->db);
    g_autoptr(GHashTable) entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) inodes =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, staged_free);
    struct replay replay = {store, batch, .until = to->until, TIME_DAWN, entries, inodes};
    TRY(apply(&replay, segment, skip, to));
    if (watcher)
        tell(&replay, watcher);
    return 0;
}
