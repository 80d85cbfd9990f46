/*
 * Both passes follow the mount's endpoints, which gives each path's versions oldest first. How far
 * one has come is a note: an instant, and how many endpoints of that instant are done.
 */
#include "store/packing.h"

#include "store/deltas.h"
#include "store/janitor.h"
#include "store/stays.h"

enum {
    TASKS_MAX = 4096,
    WORTH_PACKING = 32, /* up to this size, a zstd frame's own bytes undo what it could save */
};

struct position {
    int64_t time;
    uint64_t done;
};

struct task {
    struct position after;
    struct content older, newer;
};

struct pass {
    struct store *store;
    const char *note, *stage;
    enum endpoint endpoint;
    int64_t until;
    const struct progress *progress;

    struct history *history; /* while tasks are gathered */
    struct position position, read;
    GArray *tasks;
    uint64_t done;
};

static int load_position(struct pass *pass)
{
    g_autoptr(GBytes) note = NULL;
    pass->position = (struct position){TIME_DAWN};
    int found = store_get_note(pass->store, pass->note, &note);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    struct reader in = reader_of(bytes_of_block(note));
    struct position position = {.time = get_time(&in)};
    position.done = get_varint(&in);
    if (reader_done(&in))
        pass->position = position;
    return 0;
}

static int keep_position(const struct pass *pass)
{
    WRITER(value, 2 * VARINT_MAX);
    put_time(&value, pass->position.time);
    put_varint(&value, pass->position.done);
    return store_set_note(pass->store, pass->note, written(&value));
}

/* What the name held next, however it came to: by a write, a rename over it, or anew. */
static int find_successor(struct history *history, const struct entry *entry, struct content *out)
{
    struct entry next;
    int found = history_next_entry(history, entry->dir, entry->name, entry->end, &next);
    if (found == 0 && S_ISREG(next.state.mode))
        *out = next.state.content;
    return found == -ENOENT ? 0 : found;
}

static int plan_task(struct pass *pass, const struct interval *interval, struct task *task)
{
    struct history *history = pass->history;
    struct entry entry;
    TRY(history_indexed_entry(history, interval, &entry));
    if (pass->endpoint == ENDPOINT_END)
        TRY(find_successor(history, &entry, &task->newer));
    if (pass->endpoint == ENDPOINT_BEGIN || task->newer.root)
        task->older = entry.state.content;
    return 0;
}

static int gather_task(void *context, const struct interval *interval)
{
    struct pass *pass = context;
    int64_t time = pass->endpoint == ENDPOINT_END ? interval->end : interval->begin;
    pass->read = (struct position){time, time == pass->read.time ? pass->read.done + 1 : 1};
    if (time == pass->position.time && pass->read.done <= pass->position.done)
        return 0;
    struct task task = {pass->read};
    if (S_ISREG(interval_type(interval)) && interval->value > WORTH_PACKING)
        TRY(plan_task(pass, interval, &task));
    g_array_append_val(pass->tasks, task);
    return pass->tasks->len < TASKS_MAX ? 0 : VISIT_STOP;
}

/* The snapshot is gone before the work starts, so that it holds no room. */
static int gather_tasks(struct pass *pass)
{
    AUTO(history) history = NULL;
    struct index_reader *index;
    TRY(history_open(pass->store, pass->until, &history));
    TRY(history_index(history, &index));
    pass->history = history;
    pass->read = (struct position){TIME_DAWN};
    g_array_set_size(pass->tasks, 0);
    struct window window = {pass->position.time, history_until(history)};
    if (window.first > window.last)
        return 0;
    int result = index_endpoints(index, INDEX_ALL, window, pass->endpoint, gather_task, pass);
    return MIN(result, 0);
}

/* Damaged content is for `pastfs check` to report. It must not hold up the rest. */
static int do_task(struct pass *pass, const struct task *task)
{
    if (task->older.root == task->newer.root || !task->older.root)
        return 0;
    TRY(progress_report(pass->progress, pass->stage, pass->done++, 0));
    TRY(db_admit(pass->store->db, 0));
    int result =
        deltas_store(pass->store->objects, &task->older, task->newer.root ? &task->newer : NULL);
    return result == -EIO ? 0 : result;
}

static int do_tasks(struct pass *pass)
{
    for (guint i = 0; i < pass->tasks->len; i++) {
        const struct task *task = &g_array_index(pass->tasks, struct task, i);
        int result = do_task(pass, task);
        if (result != 0)
            return i > 0 && result != -ENOSPC ? keep_position(pass) ?: result : result;
        pass->position = task->after;
    }
    return pass->tasks->len ? keep_position(pass) : 0;
}

static int run_pass(struct pass *pass)
{
    g_autoptr(GArray) tasks = pass->tasks = g_array_new(false, false, sizeof(struct task));
    TRY(load_position(pass));
    do {
        TRY(progress_report(pass->progress, pass->stage, pass->done, 0));
        TRY(gather_tasks(pass));
        TRY(do_tasks(pass));
    } while (tasks->len == TASKS_MAX);
    return 0;
}

int pack_superseded(struct store *store, int64_t until, const struct progress *progress)
{
    return run_pass(
        &(struct pass){store, "local/deltas", "storing deltas", ENDPOINT_END, until, progress});
}

int pack_the_rest(struct store *store, const struct progress *progress)
{
    return run_pass(&(struct pass){store, "local/compressed", "compressing", ENDPOINT_BEGIN,
                                   janitor_now(store->janitor), progress});
}
