/* Holding an entry to the others of its name, to its place, and to its directory's places. */
#include "store/audit.h"

static bool has_name(const struct entry *entry, uint64_t dir, const char *name)
{
    return entry->dir == dir && strcmp(entry->name, name) == 0;
}

static int test_key(struct audit *audit, struct bytes key, const struct entry *entry)
{
    uint64_t salt = audit->store->salt;
    if (entry->end != TIME_NEVER || open_entry_cookie(key) == name_cookie(salt, entry->name))
        return 0;
    DIAGNOSE(audit, FAULT_MISFILED, SITE_OF(entry), NULL);

    struct entry filed;
    if (lookup_entry(audit->store, NULL, entry->dir, entry->name, TIME_NEVER, &filed) == 0)
        return audit_set_aside(audit, DB_TREE, key);
    db_delete(audit->batch, DB_TREE, key);
    entry_put(audit->batch, salt, entry);
    return 0;
}

static int test_ended_overlap(struct audit *audit, const struct entry *entry)
{
    int64_t end = audit->previous.end;
    bool overlaps = has_name(&audit->previous, entry->dir, entry->name) && end > entry->begin;
    audit->previous = *entry;
    if (!overlaps)
        return 0;
    DIAGNOSE(audit, FAULT_OVERLAP, SITE_OF(entry), NULL);
    audit->previous.begin = end;
    entry_put(audit->batch, audit->store->salt, &audit->previous);
    return 0;
}

/* Such an entry has ended, and shows again because what replaced it is lost. */
static int test_open_overlap(struct audit *audit, struct bytes key, const struct entry *entry)
{
    if (entry->begin == TIME_NEVER)
        return 0;
    WRITER(from, KEY_MAX);
    struct db_cursor *cursor =
        history_cursor(audit->history, key_of_ended_entries(&from, entry->dir, entry->name));
    if (!db_seek(cursor, key_of_ended_entry(&from, entry->dir, entry->name, entry->begin + 1)))
        return db_cursor_error(cursor);
    DIAGNOSE(audit, FAULT_OVERLAP, SITE_OF(entry), NULL);
    return audit_set_aside(audit, DB_TREE, key);
}

/* As history_next_place(), but none is one of inode 0. */
static int find_place(struct audit *audit, const struct entry *entry, int64_t time,
                      struct place *out)
{
    int found = history_next_place(audit->history, entry, time, out);
    if (found != 0)
        out->inode = 0;
    return found == -ENOENT ? 0 : found;
}

static bool is_in_place(const struct entry *entry, const struct place *place)
{
    return place->inode == entry->inode && has_name(entry, place->dir, place->name) &&
           place->begin <= entry->begin && entry->end <= place->end &&
           place->directory == S_ISDIR(entry->state.mode);
}

/* Makes a place for the entry, joined with those of its inode and name that it touches. */
static int derive_place(struct audit *audit, const struct entry *entry)
{
    struct place place = {
        entry->inode,
        entry->dir,
        .begin = entry->begin,
        entry->end,
        S_ISDIR(entry->state.mode),
        .by = entry->by,
        entry->ended_by,
        entry->ending,
    };
    g_strlcpy(place.name, entry->name, sizeof place.name);
    struct place other = {.end = MAX(entry->begin, TIME_DAWN + 1) - 1};
    while (other.end != TIME_NEVER) {
        TRY(find_place(audit, entry, other.end, &other));
        if (!other.inode || other.begin > entry->end)
            break;
        place_delete(audit->batch, &other);
        if (other.begin < place.begin) {
            place.begin = other.begin;
            place.by = other.by;
            place.moved = other.moved;
        }
        if (other.end > place.end) {
            place.end = other.end;
            place.ended_by = other.ended_by;
            place.ending = other.ending;
        }
    }
    place_put(audit->batch, &place);
    return 0;
}

static int test_place(struct audit *audit, const struct entry *entry)
{
    if (!entry_is_indexed(entry) || entry_is_gap(entry) || is_in_place(entry, &audit->place))
        return 0;
    TRY(find_place(audit, entry, entry->end - 1, &audit->place));
    if (is_in_place(entry, &audit->place))
        return 0;
    DIAGNOSE(audit, FAULT_NO_PLACE, SITE_OF(entry), NULL);
    return derive_place(audit, entry);
}

static int add_stretch(void *context, const struct place *place)
{
    GArray *stretches = context;
    struct stretch stretch = {place->begin, place->end};
    while (stretches->len > 0) {
        const struct stretch *last = &g_array_index(stretches, struct stretch, stretches->len - 1);
        if (last->end < stretch.begin)
            break;
        stretch.begin = MIN(stretch.begin, last->begin);
        g_array_set_size(stretches, stretches->len - 1);
    }
    g_array_append_val(stretches, stretch);
    return 0;
}

static int load_stretches(struct audit *audit, uint64_t dir)
{
    if (audit->dir_stretches && audit->dir == dir)
        return 0;
    g_clear_pointer(&audit->dir_stretches, g_array_unref);
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(struct stretch));
    if (dir == TOP_INODE || dir == NO_DIR)
        g_array_append_vals(stretches, &(struct stretch){TIME_DAWN, TIME_NEVER}, 1);
    else
        TRY(lookup_places(history_cursor(audit->history, bytes_of_text("")), dir, TIME_DAWN,
                          add_stretch, stretches));
    audit->dir = dir;
    audit->dir_stretches = g_steal_pointer(&stretches);
    return 0;
}

int audit_find_stretch(struct audit *audit, uint64_t dir, struct stretch within, bool placed,
                       struct stretch *out)
{
    TRY(load_stretches(audit, dir));
    const GArray *all = audit->dir_stretches;
    const struct stretch *stretches = (const struct stretch *)all->data;
    for (guint i = 0; i < all->len + !placed; i++) {
        *out = placed ? stretches[i]
                      : (struct stretch){i > 0 ? stretches[i - 1].end : TIME_DAWN,
                                         i < all->len ? stretches[i].begin : TIME_NEVER};
        *out = (struct stretch){MAX(out->begin, within.begin), MIN(out->end, within.end)};
        if (out->begin < out->end)
            return 0;
    }
    return -ENOENT;
}

static int test_directory(struct audit *audit, const struct entry *entry)
{
    struct stretch lack;
    if (entry->begin == TIME_NEVER)
        return 0;
    int found = audit_find_stretch(audit, entry->dir, (struct stretch){entry->begin, entry->end},
                                   false, &lack);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    struct site site = {entry->dir, entry->name, lack.begin, lack.end};
    DIAGNOSE(audit, FAULT_NO_DIRECTORY, &site, NULL);

    struct state state = {S_IFDIR | S_IRWXU, entry->state.uid, entry->state.gid};
    struct inode inode = {entry->dir, 1, state};
    if (lookup_inode(audit->store, NULL, entry->dir, &inode) != 0 || !S_ISDIR(inode.state.mode))
        inode.state = state;
    struct entry directory = entry_of_inode(&inode, TOP_INODE, "", lack.begin);
    directory.end = lack.end;
    directory.ending = ENDING_RENAMED;
    entry_move_to_lost(&directory);
    entry_put(audit->batch, audit->store->salt, &directory);
    TRY(derive_place(audit, &directory));
    return audit_report_loss(audit, FAULT_NO_DIRECTORY, SITE_OF(&directory),
                             "this stands in for a directory whose name is lost");
}

static bool has_mended(const struct audit *audit)
{
    return audit->batch && !db_batch_is_empty(audit->batch);
}

/* After one mend, the other tests of that entry wait for the next pass. */
int audit_entry(struct audit *audit, struct bytes key, const struct entry *entry)
{
    bool open = entry->end == TIME_NEVER;
    TRY(audit_state(audit, SITE_OF(entry), &entry->state));
    TRY(test_key(audit, key, entry));
    if (!has_mended(audit))
        TRY(open ? test_open_overlap(audit, key, entry) : test_ended_overlap(audit, entry));
    if (!has_mended(audit))
        TRY(test_place(audit, entry));
    if (!has_mended(audit))
        TRY(test_directory(audit, entry));
    return open && !has_mended(audit) ? audit_live_entry(audit, entry) : 0;
}
