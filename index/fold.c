/*
 * Changing the lists and leaves: folding the log into them, and revising what has ended.
 *
 * A fold goes in steps, each of which is one write that also moves the mark. So it needs bounded
 * memory, and may be cut short anywhere, even within an instant. A step rewrites a few blocks for
 * each scope that it meets, however many events that scope has, so a backlog folds cheaply.
 */
#include "index/internal.h"
#include "lib/sorter.h"

enum {
    SORT_MEMORY = 16 << 20,
    STEP_EVENTS_MAX = 6 * FOLD_EVENTS,
    STEP_SCOPES_MAX = 4096,
    TOMBSTONES_MAX = 2048,
    EVENTS_KEPT = 16,
};

/* Applies one scope's changes, which it may reorder. */
typedef int scope_editor(struct editor *editor, uint64_t scope, GArray *changes);

static int scope_compare(const void *a, const void *b)
{
    uint64_t left = ((const struct change *)a)->row->scope;
    uint64_t right = ((const struct change *)b)->row->scope;
    return (left > right) - (left < right);
}

/* Gives `edit` all the changes for INDEX_ALL, and then each scope's own, in their order. */
static int edit_scopes(struct editor *editor, GArray *changes, scope_editor *edit)
{
    g_autoptr(GArray) share = g_array_copy(changes);
    TRY(edit(editor, INDEX_ALL, share));

    g_array_sort(changes, scope_compare);
    const struct change *all = &g_array_index(changes, struct change, 0);
    for (guint from = 0, to = 0; from < changes->len; from = to) {
        while (to < changes->len && all[to].row->scope == all[from].row->scope)
            to++;
        g_array_append_vals(g_array_set_size(share, 0), &all[from], to - from);
        TRY(edit(editor, all[from].row->scope, share));
    }
    return 0;
}

/* Adds to the batch what `edit` makes of the changes. */
static int edit_index(struct index *index, uint8_t generation, struct db_batch *batch,
                      GArray *changes, scope_editor *edit)
{
    struct cost cost = {0};
    AUTO_LENS lens = {index->db, NULL, generation, &cost};
    struct editor editor = {&lens, batch};
    TRY(edit_scopes(&editor, changes, edit));
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        index->tombstones[family] += editor.deleted[family];
    return 0;
}

/* Readers step over deleted blocks one by one, until a flush lets compaction see them. */
static int sweep_tombstones(struct index *index)
{
    for (enum db_family family = 0; family < DB_FAMILIES; family++) {
        if (index->tombstones[family] >= TOMBSTONES_MAX) {
            index->tombstones[family] = 0;
            TRY(db_flush(index->db, family));
        }
    }
    return 0;
}

/* Takes events, in the order of time, as changes to the open intervals. */
static int fold_scope(struct editor *editor, uint64_t scope, GArray *events)
{
    AUTO(mrst) tree = NULL;
    TRY(mrst_load(editor->lens, scope, &tree));
    g_autoptr(GArray) ended = changes_new();
    for (size_t i = 0; i < events->len; i++) {
        const struct interval *row = g_array_index(events, struct change, i).row;
        if (row->end == TIME_NEVER) {
            mrst_count(tree, row->begin, 1, 0);
        } else if (row->end == row->begin) {
            mrst_count(tree, row->begin, -1, 0);
        } else {
            mrst_count(tree, row->end, 0, 1);
            changes_add(ended, row, false);
        }
    }
    TRY(mrst_write(tree, editor->lens->generation, batch_sink(editor->batch)));
    TRY(mrst_edit(tree, editor, ended));

    struct list open = list_of(editor->lens, PART_OPEN, scope);
    changes_sort(events, ENDPOINT_BEGIN);
    return list_edit(editor, &open, events);
}

struct fold {
    struct index *index;
    struct mark mark;
    int64_t horizon;
    struct sorter *due;  /* the events to fold */
    size_t due_count;    /* how many are still in it */
    uint64_t first_kept; /* the first serial that stays unfolded, or 0 */
    uint64_t last_seen;
};

static int sort_event(void *context, const struct event *event)
{
    struct fold *fold = context;
    fold->last_seen = event->serial;
    if (is_folded(&fold->mark, event))
        return 0;
    if (event_time(event) > fold->horizon) {
        if (!fold->first_kept)
            fold->first_kept = event->serial;
        return 0;
    }
    WRITER(record, 8 + EVENT_SIZE_MAX);
    put_u64(&record, event->serial);
    put_interval(&record, &event->interval);
    fold->due_count++;
    return sorter_add(fold->due, event_time(event), written(&record));
}

static int sort_due_events(struct fold *fold)
{
    AUTO(db_cursor) log = updates_cursor(fold->index->db, NULL);
    TRY(updates_visit(log, fold->mark.first, sort_event, fold));
    return sorter_rewind(fold->due);
}

/* Takes the next event that is due, and moves the mark past it. */
static int take_event(struct fold *fold, GStringChunk *names, struct interval *out)
{
    struct bytes record;
    int result = sorter_next(fold->due, &fold->mark.time, &record);
    if (result <= 0)
        return result ? result : -EIO;
    struct reader in = reader_of(record);
    fold->mark.serial = get_u64(&in);
    TRY(get_interval(&in, out));
    keep_name(names, out);
    fold->due_count--;
    return 0;
}

/*
 * The last few stay, though folded. RocksDB looks behind the key that updates_last() finds, and
 * would step over every deleted one there.
 */
static void drop_folded_events(struct fold *fold, struct db_batch *batch)
{
    uint64_t first = fold->first_kept ? fold->first_kept : fold->last_seen + 1;
    updates_drop(batch, MAX(fold->mark.first, EVENTS_KEPT) - EVENTS_KEPT,
                 MAX(first, EVENTS_KEPT) - EVENTS_KEPT);
    fold->mark.first = first;
}

static int fold_step(struct fold *fold)
{
    size_t count = MIN(fold->due_count, STEP_EVENTS_MAX);
    g_autofree struct interval *rows = g_new(struct interval, count);
    g_autoptr(GStringChunk) names = g_string_chunk_new(NAME_CHUNK_SIZE);
    g_autoptr(GArray) events = changes_new();
    g_autoptr(GHashTable) scopes = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; i < count && g_hash_table_size(scopes) < STEP_SCOPES_MAX; i++) {
        TRY(take_event(fold, names, &rows[i]));
        g_hash_table_add(scopes, &rows[i].scope);
        changes_add(events, &rows[i], rows[i].end != TIME_NEVER);
    }
    AUTO(db_batch) batch = db_batch_new(fold->index->db);
    TRY(edit_index(fold->index, fold->mark.generation, batch, events, fold_scope));
    if (fold->due_count == 0)
        drop_folded_events(fold, batch);
    return index_write_mark(fold->index, batch, &fold->mark);
}

int index_fold(struct index *index, int64_t horizon)
{
    LOCKED(&index->editing);
    AUTO(sorter) due = sorter_new(db_path(index->db), SORT_MEMORY);
    struct fold fold = {.index = index, .horizon = horizon, .due = due};
    TRY(mark_get(index->db, NULL, &fold.mark));
    TRY(sort_due_events(&fold));
    while (fold.due_count > 0)
        TRY(fold_step(&fold));
    return sweep_tombstones(index);
}

/* Where an open interval now begins, another ends: perhaps later than any end that is counted. */
static int count_cuts(struct mrst *tree, struct editor *editor, const GArray *open)
{
    for (guint i = 0; i < open->len; i++) {
        const struct change *change = &g_array_index(open, struct change, i);
        int64_t latest = g_array_index(tree->leaves, struct leaf, tree->leaves->len - 1).latest;
        if (!change->remove)
            mrst_count(tree, MAX(change->row->begin, latest), 1, 1);
    }
    return mrst_write(tree, editor->lens->generation, batch_sink(editor->batch));
}

static int revise_scope(struct editor *editor, uint64_t scope, GArray *changes)
{
    g_autoptr(GArray) open = changes_new();
    g_autoptr(GArray) ended = changes_new();
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        g_array_append_vals(change->row->end == TIME_NEVER ? open : ended, change, 1);
    }
    struct list list = list_of(editor->lens, PART_OPEN, scope);
    changes_sort(open, ENDPOINT_BEGIN);
    TRY(list_edit(editor, &list, open));

    AUTO(mrst) tree = NULL;
    TRY(mrst_load(editor->lens, scope, &tree));
    if (open->len > 0)
        TRY(count_cuts(tree, editor, open));
    return mrst_edit(tree, editor, ended);
}

static int add_revised(GArray *changes, const struct tail *tail, const struct interval *rows,
                       size_t count, bool remove)
{
    for (const struct interval *row = rows; count--; row++) {
        g_assert(row->begin < row->end);
        if (!tail_is_after(tail, row))
            return -EAGAIN;
        changes_add(changes, row, remove);
    }
    return 0;
}

int index_revise(struct index *index, struct db_batch *batch, const struct revision *revision)
{
    LOCKED(&index->editing);
    AUTO_TAIL tail = {0};
    TRY(tail_open(&index->tails, index->db, NULL, &tail));
    g_autoptr(GArray) changes = changes_new();
    TRY(add_revised(changes, &tail, revision->removed, revision->removed_count, true));
    TRY(add_revised(changes, &tail, revision->added, revision->added_count, false));
    if (changes->len > 0)
        TRY(edit_index(index, tail.mark.generation, batch, changes, revise_scope));
    return db_write(batch);
}
