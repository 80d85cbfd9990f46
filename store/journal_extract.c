/*
 * Reading events out of a store. All of history comes from a scan of the records. What is new comes
 * from the index's endpoints, which lead to the same records as long as nothing was removed.
 */
#include "lib/sorter.h"
#include "store/journal_private.h"
#include "store/stays.h"

enum {
    SORT_MEMORY = 32 << 20,
    EVENT_MAX = 1 + 2 * VARINT_MAX + KEY_MAX + VALUE_MAX,
    SEGMENT_SIZE_SPLIT = 2 * SEGMENT_SIZE, /* past this, a segment ends even within an instant */
};

struct gathering {
    struct extract *extract;
    struct history *history;
    struct window window;
    struct db_cursor *cursor;
};

static int add_event(const struct gathering *gathering, enum event_kind kind, int64_t time,
                     struct bytes key, struct bytes value)
{
    if (!window_holds(gathering->window, time))
        return 0;
    WRITER(event, EVENT_MAX);
    put_u8(&event, kind);
    put_string(&event, key);
    put_string(&event, value);
    return sorter_add(gathering->extract->events, time, written(&event));
}

static void add_root(const struct gathering *gathering, uint64_t id)
{
    if (id)
        id_set_add(gathering->extract->roots, id);
}

static int add_entry_begin(const struct gathering *gathering, struct entry entry)
{
    if (!window_holds(gathering->window, entry.begin))
        return 0;
    add_root(gathering, entry.state.content.root);
    add_root(gathering, entry.state.xattrs.root);
    entry.end = TIME_NEVER;
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    return add_event(gathering, EVENT_ENTRY_BEGIN, entry.begin,
                     key_of_open_entry(&key, entry.dir, 0, entry.name),
                     entry_encode(&value, &entry));
}

static int add_entry_end(const struct gathering *gathering, const struct entry *entry)
{
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    return add_event(gathering, EVENT_ENTRY_END, entry->end,
                     key_of_ended_entry(&key, entry->dir, entry->name, entry->end),
                     entry_encode(&value, entry));
}

static int add_entry(void *context, const struct entry *entry)
{
    const struct gathering *gathering = context;
    if (entry_is_gap(entry) && entry->end > gathering->window.last) {
        /* What was removed reaches past the window, so the next extract has to be whole too. */
        gathering->extract->mark.revision = random_id();
        return 0;
    }
    TRY(add_entry_begin(gathering, *entry));
    return add_entry_end(gathering, entry);
}

static int add_place_event(const struct gathering *gathering, enum event_kind kind,
                           struct place place)
{
    int64_t time = kind == EVENT_PLACE_BEGIN ? place.begin : place.end;
    if (kind == EVENT_PLACE_BEGIN)
        place.end = TIME_NEVER;
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    return add_event(gathering, kind, time, key_of_place(&key, &place),
                     place_encode(&value, &place));
}

static int add_place(void *gathering, const struct place *place)
{
    TRY(add_place_event(gathering, EVENT_PLACE_BEGIN, *place));
    return add_place_event(gathering, EVENT_PLACE_END, *place);
}

/* Adds the mtimes of the directories from `first` to `last`, seeking over those of other times. */
static int add_mtimes(const struct gathering *gathering, uint64_t first, uint64_t last)
{
    WRITER(key, KEY_MAX);
    struct window window = gathering->window;
    struct db_cursor *cursor = gathering->cursor;
    db_cursor_aim(cursor, key_of_kind(&key, KEY_MTIME));
    for (bool on = db_seek(cursor, key_of_time(&key, KEY_MTIME, first, window.first)); on;) {
        uint64_t dir;
        int64_t time;
        struct timespec mtime;
        TRY(mtime_decode(db_cursor_key(cursor), db_cursor_value(cursor), &mtime));
        mtime_key_decode(db_cursor_key(cursor), &dir, &time);
        if (dir > last)
            return 0;
        TRY(add_event(gathering, EVENT_MTIME, time, db_cursor_key(cursor),
                      db_cursor_value(cursor)));
        on = window_holds(window, time)
                 ? db_next(cursor)
                 : db_seek(cursor,
                           key_of_time(&key, KEY_MTIME, dir + (time > window.last), window.first));
    }
    return db_cursor_error(cursor);
}

static int gather_whole(struct gathering *gathering)
{
    const struct history *history = gathering->history;
    TRY(lookup_all_entries(history->store, history->snapshot, add_entry, gathering));
    TRY(lookup_all_places(history->store, history->snapshot, add_place, gathering));
    return add_mtimes(gathering, 0, UINT64_MAX);
}

/* Finds the entry of an interval, and the place that it lies in. */
static int find_records(const struct gathering *gathering, const struct interval *interval,
                        struct entry *entry, struct place *place)
{
    TRY(history_indexed_entry(gathering->history, interval, entry));
    return history_place_of_entry(gathering->history, entry, place);
}

static int add_begun(void *gathering, const struct interval *interval)
{
    struct entry entry;
    struct place place;
    if (interval_is_place(interval))
        return 0;
    TRY(find_records(gathering, interval, &entry, &place));
    if (place.begin == entry.begin)
        TRY(add_place_event(gathering, EVENT_PLACE_BEGIN, place));
    return add_entry_begin(gathering, entry);
}

static int add_ended(void *gathering, const struct interval *interval)
{
    struct entry entry;
    struct place place;
    if (interval_is_place(interval))
        return 0;
    TRY(find_records(gathering, interval, &entry, &place));
    if (place.end == entry.end)
        TRY(add_place_event(gathering, EVENT_PLACE_END, place));
    return add_entry_end(gathering, &entry);
}

/* The top's own entries are not indexed. */
static int add_tops(struct gathering *gathering)
{
    for (struct entry top = {.end = gathering->window.first - 1};
         top.end <= gathering->window.last;) {
        TRY(must_exist(history_next_entry(gathering->history, NO_DIR, "", top.end, &top),
                       "the top"));
        TRY(add_entry(gathering, &top));
    }
    return 0;
}

/* The directories that got an mtime after `since`, or NULL if they are not known. */
static GArray *list_touched(struct store *store, int64_t since)
{
    LOCKED(&store->lock);
    if (since < store->journal.touched_since)
        return NULL;
    store->journal.touched_since = since;

    GArray *dirs = g_array_new(false, false, sizeof(uint64_t));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, store->journal.touched);
    for (void *dir, *time; g_hash_table_iter_next(&iterator, &dir, &time);) {
        if (*(int64_t *)time > since)
            g_array_append_vals(dirs, dir, 1);
        else
            g_hash_table_iter_remove(&iterator);
    }
    return dirs;
}

static int gather_new(struct gathering *gathering)
{
    struct index_reader *index;
    struct window window = gathering->window;
    TRY(history_index(gathering->history, &index));
    TRY(index_endpoints(index, INDEX_ALL, window, ENDPOINT_BEGIN, add_begun, gathering));
    TRY(index_endpoints(index, INDEX_ALL, window, ENDPOINT_END, add_ended, gathering));
    TRY(add_tops(gathering));

    g_autoptr(GArray) dirs = list_touched(gathering->history->store, window.first - 1);
    if (!dirs)
        return add_mtimes(gathering, 0, UINT64_MAX);
    for (unsigned i = 0; i < dirs->len; i++)
        TRY(add_mtimes(gathering, g_array_index(dirs, uint64_t, i),
                       g_array_index(dirs, uint64_t, i)));
    return 0;
}

/* Opens history at an instant to which nothing will be added without a new revision. */
static int open_settled(struct store *store, int64_t limit, bool *importing, struct history **out)
{
    for (;;) {
        uint64_t imports;
        int64_t last;
        {
            LOCKED(&store->lock);
            imports = store->journal.imports_begun;
            *importing = store->imports > 0;
            last = store->totals.summary.last_save;
            if (!store->journal.touched) {
                store->journal.touched =
                    g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
                store->journal.touched_since = last;
            }
        }
        AUTO(history) history = NULL;
        TRY(history_open(store, MIN(limit, last - (*importing && last != TIME_DAWN)), &history));
        LOCKED(&store->lock);
        if (imports == store->journal.imports_begun) {
            *out = g_steal_pointer(&history);
            return 0;
        }
    }
}

static int advance(struct extract *extract)
{
    int more = sorter_next(extract->events, &extract->time, &extract->next);
    if (more <= 0)
        extract->next = bytes_of("", 0);
    return MIN(more, 0);
}

static int gather(struct extract *extract, struct history *history, int64_t since)
{
    if (!extract->whole && since == history->until)
        return 0;
    AUTO(db_cursor) cursor =
        db_cursor_new(history->store->db, history->snapshot, DB_HISTORY, bytes_of("", 0));
    struct window window = {extract->whole ? TIME_DAWN : since + 1, history->until};
    struct gathering gathering = {extract, history, window, cursor};
    TRY(extract->whole ? gather_whole(&gathering) : gather_new(&gathering));
    TRY(sorter_rewind(extract->events));
    return advance(extract);
}

int extract_open(struct store *store, const struct journal_mark *since, int64_t limit, bool whole,
                 struct extract **out)
{
    bool importing;
    AUTO(history) history = NULL;
    TRY(open_settled(store, MAX(limit, since->until), &importing, &history));

    AUTO(extract) extract = g_new(struct extract, 1);
    *extract = (struct extract){*since, .roots = id_set_new(),
                                .events = sorter_new(store->path, SORT_MEMORY)};
    if (history->until >= since->until) {
        extract->mark.until = history->until;
        TRY(journal_read_revision(store, history->snapshot, &extract->mark.revision));
        extract->whole = whole || extract->mark.revision != since->revision;
        TRY(gather(extract, history, since->until));
    }
    /* An import's bookmark must not get ahead of the history that it speaks of. */
    if (!importing) {
        TRY(notes_pack(store, history->snapshot, &extract->notes));
        extract->mark.notes = notes_hash(extract->notes);
    }
    *out = g_steal_pointer(&extract);
    return 0;
}

void extract_free(struct extract *extract)
{
    id_set_free(extract->roots);
    g_clear_pointer(&extract->notes, g_bytes_unref);
    sorter_free(extract->events);
    g_free(extract);
}

static bool moves_directory(struct bytes event)
{
    struct reader in = reader_of(event);
    if (get_u8(&in) != EVENT_PLACE_END)
        return false;
    struct place place;
    struct bytes key = get_string(&in);
    return place_decode(key, get_string(&in), &place) == 0 && place.directory &&
           place.ending == ENDING_RENAMED;
}

/* Only an import fills an instant past the size. A replay must see both halves of a move. */
int extract_take(struct extract *extract, int64_t until, struct segment *segment)
{
    for (bool moving = false; extract->next.size && extract->time <= until;) {
        bool within = segment->count && extract->time == segment->last;
        moving = moving && within;
        if (!moving && segment->events->len >= (within ? SEGMENT_SIZE_SPLIT : SEGMENT_SIZE))
            break;
        moving = moving || moves_directory(extract->next);
        append_bytes(segment->events, extract->next);
        segment->count++;
        segment->last = extract->time;
        TRY(advance(extract));
    }
    return 0;
}
