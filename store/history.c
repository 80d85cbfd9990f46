/* Questions about one path, or one instant. */
#include "lib/paths.h"
#include "store/promises.h"
#include "store/stays.h"

/* Takes the snapshot, and makes sure that what it shows up to `until` stays true. */
static int take_snapshot(struct history *history, int64_t until)
{
    struct store *store = history->store;
    LOCKED(&store->lock);
    history->now = store_now(store);
    history->until = MIN(until, history->now);
    history->snapshot = db_snapshot_new(store->db);
    if (history->until <= store->totals.settled)
        return 0;
    store->totals.settled = history->until;

    /* Recovery must not keep a promise at a time that this look shows without it. */
    if (promises_earliest(store) <= history->until && store_keep_settled(store) != 0)
        failure_clear(); /* but reading goes on when writing cannot */
    return 0;
}

struct history *history_new(struct store *store, struct db_snapshot *snapshot)
{
    struct history *history = g_new0(struct history, 1);
    history->store = store;
    history->snapshot = snapshot;
    history->stays = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);
    return history;
}

int history_open(struct store *store, int64_t until, struct history **out)
{
    TRY(store_admit(store));
    AUTO(history) history = history_new(store, NULL);
    TRY(take_snapshot(history, until));
    *out = g_steal_pointer(&history);
    return 0;
}

void history_close(struct history *history)
{
    g_clear_pointer(&history->index, index_reader_free);
    g_clear_pointer(&history->cursor, db_cursor_free);
    g_clear_pointer(&history->recent, stay_release);
    g_hash_table_unref(history->stays);
    g_clear_pointer(&history->snapshot, db_snapshot_free);
    g_free(history);
}

struct store *history_store(const struct history *history)
{
    return history->store;
}

int64_t history_now(const struct history *history)
{
    return history->now;
}

int64_t history_until(const struct history *history)
{
    return history->until;
}

const struct cost *history_cost(const struct history *history)
{
    return &history->cost;
}

uint64_t history_gaps(const struct history *history)
{
    return history->gaps;
}

void history_ignore_gaps(struct history *history)
{
    history->ignores_gaps = true;
}

int history_index(struct history *history, struct index_reader **out)
{
    if (!history->index)
        TRY(index_reader_new(history->store->index, history->snapshot, &history->cost,
                             &history->index));
    *out = history->index;
    return 0;
}

struct db_cursor *history_cursor(struct history *history, struct bytes prefix)
{
    if (history->cursor)
        db_cursor_aim(history->cursor, prefix);
    else
        history->cursor = db_cursor_new(history->store->db, history->snapshot, DB_HISTORY, prefix);
    return history->cursor;
}

int history_next_entry(struct history *history, uint64_t dir, const char *name, int64_t time,
                       struct entry *out)
{
    if (strlen(name) > NAME_MAX)
        return -ENOENT;
    int open = lookup_entry(history->store, history->snapshot, dir, name, TIME_NEVER, out);
    if (open == 0 ? out->begin <= time : open != -ENOENT)
        return open;

    WRITER(key, KEY_MAX);
    struct db_cursor *cursor = history_cursor(history, key_of_ended_entries(&key, dir, name));
    if (db_seek(cursor, key_of_ended_entry(&key, dir, name, time + 1)))
        return entry_decode(db_cursor_key(cursor), db_cursor_value(cursor), out);
    TRY(db_cursor_error(cursor));
    return open;
}

int history_entry(struct history *history, uint64_t dir, const char *name, int64_t time,
                  struct entry *out)
{
    TRY(history_next_entry(history, dir, name, time, out));
    return out->begin <= time ? 0 : -ENOENT;
}

int history_indexed_entry(struct history *history, const struct interval *interval,
                          struct entry *out)
{
    char name[NAME_MAX + 1] = "";
    memcpy(name, interval->name.data, MIN(interval->name.size, NAME_MAX));
    return must_exist(lookup_entry(history->store, history->snapshot, interval_dir(interval), name,
                                   interval->end, out),
                      "an indexed version");
}

static int take_place(void *context, const struct place *place)
{
    *(struct place *)context = *place;
    return VISIT_STOP;
}

int history_place(struct history *history, uint64_t dir, int64_t time, struct place *out)
{
    int found = lookup_places(history_cursor(history, bytes_of("", 0)), dir, time, take_place, out);
    if (found < 0)
        return found;
    return must_exist(found && out->begin <= time ? 0 : -ENOENT, "a directory's place");
}

static int take_place_of_name(void *context, const struct place *place)
{
    const struct place *sought = context;
    if (place->end == TIME_NEVER)
        return VISIT_STOP; /* there may be very many, and a lookup finds the one */
    bool matches = place->dir == sought->dir && g_str_equal(place->name, sought->name);
    return matches ? take_place(context, place) : 0;
}

int history_next_place(struct history *history, const struct entry *entry, int64_t time,
                       struct place *out)
{
    *out = (struct place){.dir = entry->dir};
    g_strlcpy(out->name, entry->name, sizeof out->name);
    if (time < TIME_NEVER - 1) {
        int found = lookup_places(history_cursor(history, bytes_of("", 0)), entry->inode, time,
                                  take_place_of_name, out);
        if (found < 0 || out->inode)
            return MIN(found, 0);
    }
    return lookup_open_place(history->store, history->snapshot, entry, out);
}

int history_place_of_entry(struct history *history, const struct entry *entry, struct place *out)
{
    int found = history_next_place(history, entry, entry->begin, out);
    return must_exist(found == 0 && out->begin > entry->begin ? -ENOENT : found, "a file's place");
}

struct retracing {
    int64_t arrival;
    struct place *source;
};

static int take_renamed(void *context, const struct place *place)
{
    const struct retracing *retracing = context;
    if (place->end > retracing->arrival)
        return VISIT_STOP;
    if (place->ending == ENDING_RENAMED)
        *retracing->source = *place;
    return 0;
}

int history_place_before(struct history *history, const struct place *place, struct place *out)
{
    if (!place->moved)
        return -ENOENT;
    out->inode = 0;
    struct retracing retracing = {place->begin, out};
    struct db_cursor *cursor = history_cursor(history, bytes_of("", 0));
    int result = lookup_places(cursor, place->inode, place->begin - 1, take_renamed, &retracing);
    if (result >= 0 && !out->inode)
        result = lookup_places(cursor, place->inode, TIME_DAWN, take_renamed, &retracing);
    return result < 0 ? result : out->inode ? 0 : -ENOENT;
}

/* The entry of a name at `time`. A directory comes with the mtime that it had then. */
static int entry_at(struct history *history, uint64_t dir, const char *name, int64_t time,
                    struct entry *out)
{
    TRY(history_entry(history, dir, name, time, out));
    if (entry_is_gap(out)) {
        history->gaps++;
        return -ENOENT;
    }
    if (!S_ISDIR(out->state.mode))
        return 0;

    WRITER(key, KEY_MAX);
    struct db_cursor *cursor = history_cursor(history, key_of_id(&key, KEY_MTIME, out->inode));
    if (db_seek_back(cursor, key_of_time(&key, KEY_MTIME, out->inode, time)))
        return mtime_decode(db_cursor_key(cursor), db_cursor_value(cursor), &out->state.mtime);
    return db_cursor_error(cursor);
}

static bool stay_has(const struct stay *stay, const char *path, int64_t time)
{
    size_t size = strlen(path);
    return stay->from <= time && time < stay->to && stay->prefix_size == size + (size > 0) &&
           memcmp(stay->prefix, path, size) == 0;
}

/* Paths tend to be asked for in order, so the last directory is kept. */
static int stay_of_path(struct history *history, const char *path, int64_t time, struct stay **out)
{
    if (history->recent && stay_has(history->recent, path, time)) {
        *out = g_rc_box_acquire(history->recent);
        return 0;
    }
    g_autoptr(GPtrArray) stays = NULL;
    TRY(stays_of_path(history, path, (struct window){time, time}, &stays));
    if (!stays->len)
        return -ENOENT;
    *out = g_ptr_array_steal_index(stays, 0);
    g_clear_pointer(&history->recent, stay_release);
    history->recent = g_rc_box_acquire(*out);
    return 0;
}

int history_at(struct history *history, const char *path, int64_t time, struct version *out)
{
    const char *name = path_name(path);
    g_autofree char *parent = path_parent(path);
    AUTO(stay) stay = NULL;
    struct entry entry;
    TRY(stay_of_path(history, parent, time, &stay));
    TRY(entry_at(history, *path ? stay->dir : NO_DIR, name, time, &entry));

    *out = (struct version){.path = path, .path_size = strlen(path)};
    struct interval interval = entry_interval(&entry);
    version_cut(stay, &interval, out);
    return version_detail(history, stay, &entry, out);
}

int history_pruned(struct history *history, const char *path, int64_t time, bool *pruned)
{
    uint64_t before = history->gaps;
    struct version version;
    int found = history_at(history, path, time, &version);
    *pruned = history->gaps > before;
    return found == -ENOENT ? 0 : found;
}

int history_knows(struct history *history, const char *path, bool *known)
{
    g_autofree char *parent = path_parent(path);
    g_autoptr(GPtrArray) stays = NULL;
    uint64_t gaps = history->gaps;
    TRY(stays_of_path(history, parent, WINDOW_ALL, &stays));
    *known = !*path || history->gaps > gaps;
    history->gaps = gaps;
    for (guint i = 0; i < stays->len && !*known; i++) {
        const struct stay *stay = stays->pdata[i];
        struct entry entry;
        int found = history_next_entry(history, stay->dir, path_name(path), stay->from, &entry);
        if (found != -ENOENT)
            TRY(found);
        *known = found == 0 && (entry.begin < stay->to || stay->to == TIME_NEVER);
    }
    return 0;
}

int history_holder(struct history *history, const char *path, int64_t time, struct holder *out)
{
    AUTO(stay) stay = NULL;
    TRY(stay_of_path(history, path, time, &stay));
    *out = (struct holder){stay->dir, stay->from, MIN(stay->to - 1, history->until)};
    return 0;
}

int history_child(struct history *history, const struct holder *parent, const char *name,
                  int64_t time, struct version *out, struct holder *holder)
{
    struct entry entry;
    TRY(entry_at(history, parent->inode, name, time, &entry));
    *out = (struct version){
        .begin = MAX(entry.begin, parent->from),
        .state = entry.state,
        .inode = entry.inode,
        .serial = entry.serial,
    };
    if (!S_ISDIR(entry.state.mode))
        return 0;

    struct place place;
    TRY(history_place(history, entry.inode, time, &place));
    *holder = (struct holder){entry.inode, MAX(place.begin, parent->from),
                              MIN(place.end - 1, parent->until)};
    return 0;
}

struct link_count {
    int64_t time;
    uint32_t links;
    GArray *places; /* those counted, if any may have a gap at that time */
};

static int count_link(void *context, const struct place *place)
{
    struct link_count *count = context;
    count->links += place->begin <= count->time;
    if (count->places && place->begin <= count->time)
        g_array_append_vals(count->places, place, 1);
    return 0;
}

int history_links(struct history *history, uint64_t inode, int64_t time, uint32_t *out)
{
    g_autoptr(GArray) places = time < history->store->removed_until
                                   ? g_array_new(false, false, sizeof(struct place))
                                   : NULL;
    struct link_count count = {time, 0, places};
    TRY(lookup_places(history_cursor(history, bytes_of("", 0)), inode, time, count_link, &count));
    *out = count.links;
    for (guint i = 0; places && places->len > 1 && i < places->len; i++) {
        const struct place *place = &g_array_index(places, struct place, i);
        struct entry entry;
        int found = history_entry(history, place->dir, place->name, time, &entry);
        if (found != -ENOENT)
            TRY(found);
        *out -= found != 0 || entry_is_gap(&entry);
    }
    return 0;
}

struct naming {
    struct history *history;
    struct window window;
    path_visitor *visit;
    void *context;
};

static int visit_paths_of_place(void *context, const struct place *place)
{
    const struct naming *naming = context;
    int64_t last = MIN(naming->window.last, place->end - 1);
    for (int64_t time = MAX(naming->window.first, place->begin); time <= last;) {
        AUTO(stay) stay = NULL;
        TRY(stay_at(naming->history, place->dir, time, &stay));
        g_autofree char *path = g_strconcat(stay->prefix, place->name, NULL);
        TRY(naming->visit(naming->context, path));
        time = stay->to;
    }
    return 0;
}

int history_paths(struct history *history, uint64_t inode, struct window window,
                  path_visitor *visit, void *context)
{
    AUTO(db_cursor) cursor =
        db_cursor_new(history->store->db, history->snapshot, DB_HISTORY, bytes_of("", 0));
    return lookup_places(cursor, inode, window.first, visit_paths_of_place,
                         &(struct naming){history, window, visit, context});
}

struct stepping {
    struct history *history;
    change_stepper *step;
    void *context;
};

/* Steps through the endpoints of a scope in (from, to], and through those two if they count. */
static int step_through(const struct stepping *stepping, uint64_t scope, int64_t from, int64_t to)
{
    struct index_reader *index;
    TRY(history_index(stepping->history, &index));
    int64_t time = stepping->history->until;
    if (to <= time)
        time = stepping->step(stepping->context, to);
    while (time >= from && time != TIME_DAWN) {
        TRY(index_latest(index, scope, time, &time));
        time = MAX(time, from);
        if (time != TIME_DAWN)
            time = stepping->step(stepping->context, time);
    }
    return 0;
}

static int step_through_stay(void *context, const struct stay *stay)
{
    return step_through(context, scope_of_entries(stay->dir), stay->from, stay->to);
}

int history_step_back(struct history *history, const char *path, change_stepper *step,
                      void *context)
{
    struct stepping stepping = {history, step, context};
    if (!*path)
        return step_through(&stepping, INDEX_ALL, TIME_DAWN, TIME_NEVER);

    struct window window = {TIME_DAWN, history->until};
    g_autoptr(GPtrArray) stays = NULL;
    TRY(stays_of_path(history, path, window, &stays));
    for (guint i = stays->len; i-- > 0;)
        TRY(stays_walk(history, stays->pdata[i], window, PLAN_AUTO, step_through_stay, &stepping));
    return 0;
}
