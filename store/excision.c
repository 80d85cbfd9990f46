#include "store/excision.h"

enum {
    TRIMS_MAX = 2048 /* gaps that one amendment takes out of a directory */
};

static struct entry gap_for(const struct entry *entry, int64_t begin, int64_t end, uint32_t kind)
{
    struct entry gap = {entry->dir, .begin = begin, end, .state.mode = kind};
    g_strlcpy(gap.name, entry->name, sizeof gap.name);
    return gap;
}

static void store_gap(struct excision *excision)
{
    if (excision->gap_state == GAP_NEW) {
        amendment_add(excision->amendment, &excision->gap);
        excision->gap_state = GAP_STORED;
    }
}

/* Whether the gap in hand may span the absence that follows it, up to `until`. */
static int may_span(struct excision *excision, int64_t until, bool *may)
{
    struct history *history = excision->amendment->history;
    const struct entry *gap = &excision->gap;
    *may = gap->end == until;
    if (*may)
        return 0;
    struct place place = {.end = TIME_NEVER};
    if (gap->dir != TOP_INODE)
        TRY(history_place(history, gap->dir, gap->end - 1, &place));
    if (place.end <= until)
        return 0;
    bool of_directory = gap->state.mode == GAP_OF_DIRECTORY, any;
    struct entry absence = gap_for(gap, gap->end, until, of_directory ? S_IFDIR : S_IFREG);
    return judge_whole(excision->judge, history, &absence, may, &any);
}

static int take_gap(struct excision *excision, const struct entry *gap, bool stored)
{
    bool joins = false;
    if (excision->gap_state != GAP_NONE)
        TRY(may_span(excision, gap->begin, &joins));
    if (!joins) {
        store_gap(excision);
        excision->gap = *gap;
        excision->gap_state = stored ? GAP_STORED : GAP_NEW;
        return 0;
    }
    if (excision->gap_state == GAP_STORED)
        amendment_delete(excision->amendment, &excision->gap);
    if (stored)
        amendment_delete(excision->amendment, gap);
    excision->gap.end = gap->end;
    excision->gap.state.mode |= gap->state.mode;
    excision->gap_state = GAP_NEW;
    return 0;
}

static void keep_until(struct excision *excision, int64_t end)
{
    store_gap(excision);
    excision->gap_state = GAP_NONE;
    excision->kept_any = true;
    excision->kept_until = end;
}

/* Deletes the place in hand if it has ended by `time`, and none of its entries stays. */
static void leave_place(struct excision *excision, int64_t time)
{
    struct place *place = &excision->place;
    if (!place->inode || place->end > time || place->end == TIME_NEVER)
        return;
    if (!excision->kept_any || excision->kept_until <= place->begin)
        amendment_delete_place(excision->amendment, place);
    place->inode = 0;
}

static void store_piece(struct excision *excision)
{
    struct entry *piece = &excision->piece;
    if (piece->begin == piece->end)
        return;
    keep_until(excision, piece->end);
    amendment_add(excision->amendment, piece);
    piece->begin = piece->end;
}

/* A piece takes over who began and ended its versions, which the moves above it no longer tell. */
static int take_verdict(void *context, struct verdict *verdict)
{
    struct excision *excision = context;
    const struct entry *entry = excision->entry;
    struct version *version = &verdict->version;
    if (verdict->requests->len > 0) {
        store_piece(excision);
        excision->versions++;
        struct entry gap = gap_for(entry, version->begin, version->end, GAP_OF_FILES);
        return take_gap(excision, &gap, false);
    }

    struct entry *piece = &excision->piece;
    TRY(version_detail(excision->amendment->history, verdict->stay, entry, version));
    if (piece->begin == piece->end) {
        *piece = *entry;
        piece->begin = version->begin;
        piece->by = version->by;
    }
    piece->end = version->end;
    piece->ended_by = version->ended_by;
    piece->ending = version->ending;
    return 0;
}

static int take_file(struct excision *excision, const struct entry *entry)
{
    struct history *history = excision->amendment->history;
    bool all, any;
    TRY(judge_whole(excision->judge, history, entry, &all, &any));
    if (!any) {
        keep_until(excision, entry->end);
        return 0;
    }
    if (excision->place.inode != entry->inode)
        TRY(history_place_of_entry(history, entry, &excision->place));
    amendment_delete(excision->amendment, entry);
    excision->entry = entry;
    TRY(judge_entry(excision->judge, history, entry, take_verdict, excision));
    store_piece(excision);
    return 0;
}

static int is_place_condemned(struct excision *excision, const struct place *place, bool *all)
{
    struct history *history = excision->amendment->history;
    struct entry entry = {.end = place->begin};
    for (*all = place->end <= excision->judge->now; *all && entry.end < place->end;) {
        bool any;
        TRY(must_exist(history_next_entry(history, place->dir, place->name, entry.end, &entry),
                       "a directory"));
        TRY(judge_whole(excision->judge, history, &entry, all, &any));
    }
    return 0;
}

/* Stops at anything but a gap. Gathers one more than may be trimmed, to tell if more remain. */
static int gather_gap(void *gaps, const struct interval *interval)
{
    if (interval_type(interval))
        return VISIT_STOP;
    if (((GArray *)gaps)->len > TRIMS_MAX)
        return 0;
    struct entry gap = {interval_dir(interval), .begin = interval->begin, interval->end};
    gap.state.mode = interval->flags & FLAG_GAP_OF_DIRECTORY ? GAP_OF_DIRECTORY : GAP_OF_FILES;
    memcpy(gap.name, interval->name.data, interval->name.size);
    g_array_append_val(gaps, gap);
    return 0;
}

/* Takes a place's time out of a gap in its directory. */
static void trim_gap(struct amendment *amendment, const struct entry *gap,
                     const struct place *place)
{
    struct entry before = gap_for(gap, gap->begin, place->begin, gap->state.mode);
    struct entry after = gap_for(gap, place->end, gap->end, gap->state.mode);
    amendment_delete(amendment, gap);
    if (before.begin < before.end)
        amendment_add(amendment, &before);
    if (after.begin < after.end)
        amendment_add(amendment, &after);
}

/* Empties a directory for the time of a place, or a part of it, if it holds nothing but gaps. */
static int empty_directory(struct amendment *amendment, const struct place *place, bool *empty)
{
    *empty = false;
    if (amendment_touches(amendment, place->inode))
        return 0;
    struct index_reader *index;
    TRY(history_index(amendment->history, &index));
    g_autoptr(GArray) gaps = g_array_new(false, false, sizeof(struct entry));
    int result =
        index_live(index, scope_of_entries(place->inode),
                   (struct window){place->begin, place->end - 1}, PLAN_AUTO, gather_gap, gaps);
    if (result != 0)
        return MIN(result, 0);
    for (guint i = 0; i < MIN(gaps->len, TRIMS_MAX); i++)
        trim_gap(amendment, &g_array_index(gaps, struct entry, i), place);
    *empty = gaps->len <= TRIMS_MAX;
    return 0;
}

/* A directory that moved on took its last mtime along. */
static int delete_mtimes(struct amendment *amendment, const struct place *place)
{
    WRITER(key, KEY_MAX);
    WRITER(first, KEY_MAX);
    AUTO(db_cursor) cursor = db_cursor_new(amendment->store->db, amendment->history->snapshot,
                                           DB_HISTORY, key_of_id(&key, KEY_MTIME, place->inode));
    key_of_time(&first, KEY_MTIME, place->inode, place->begin);
    bool on = db_seek_back(cursor, key_of_time(&key, KEY_MTIME, place->inode, place->end));
    if (on && place->ending == ENDING_RENAMED)
        on = db_previous(cursor);
    for (; on && bytes_compare(db_cursor_key(cursor), written(&first)) >= 0;
         on = db_previous(cursor))
        db_delete(amendment->batch, DB_HISTORY, db_cursor_key(cursor));
    return db_cursor_error(cursor);
}

/* At the first entry of a directory's place, takes that place in hand if it can go. */
static int try_directory(struct excision *excision, const struct entry *entry)
{
    struct place place;
    bool condemned = false, empty = false;
    TRY(history_place(excision->amendment->history, entry->inode, entry->begin, &place));
    if (place.begin == entry->begin)
        TRY(is_place_condemned(excision, &place, &condemned));
    if (condemned && excision->takes_directories)
        TRY(empty_directory(excision->amendment, &place, &empty));
    excision->directory_waits |= condemned && !empty;
    if (!empty)
        return 0;
    excision->place = place;
    return delete_mtimes(excision->amendment, &place);
}

static int take_directory(struct excision *excision, const struct entry *entry)
{
    if (excision->place.inode != entry->inode)
        TRY(try_directory(excision, entry));
    if (excision->place.inode != entry->inode) {
        keep_until(excision, entry->end);
        return 0;
    }
    amendment_delete(excision->amendment, entry);
    struct entry gap = gap_for(entry, entry->begin, entry->end, GAP_OF_DIRECTORY);
    return take_gap(excision, &gap, false);
}

int excision_take(struct excision *excision, const struct entry *entry)
{
    leave_place(excision, entry->begin);
    if (entry_is_gap(entry))
        return take_gap(excision, entry, true);
    return (S_ISDIR(entry->state.mode) ? take_directory : take_file)(excision, entry);
}

/* A place that is still in hand must have an entry to come, or a crash would leave it behind. */
bool excision_may_pause(const struct excision *excision, const struct entry *next)
{
    const struct place *place = &excision->place;
    return !place->inode || place->end <= next->begin || (!place->directory && !entry_is_gap(next));
}

void excision_pause(struct excision *excision, const struct entry *next)
{
    store_gap(excision);
    leave_place(excision, next ? next->begin : TIME_NEVER);
    excision->place.inode = 0;
}
