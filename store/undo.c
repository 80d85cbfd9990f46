/*
 * What `undo` has to do. The changes that match are marked, each as a path and an instant, and the
 * marks are sorted. A path goes back to before its first mark, if nothing else has changed it
 * since.
 */
#include "lib/codec.h"
#include "lib/sorter.h"
#include "store/id_set.h"
#include "store/query.h"
#include "store/reversal.h"

enum {
    SORT_MEMORY = 32 << 20,
};

struct marking {
    struct history *history;
    const struct query *query;
    struct sorter *marks; /* each is the path, a NUL and the time */
    GByteArray *record;
    struct id_set *followed; /* the renamed inodes; NULL if no filter can tell their names apart */
    uint64_t inode;          /* the only one to mark, or 0 */
    bool ends;               /* which end of the versions is being marked */
};

static int mark_matches(struct marking marking, struct query query);

/* Whether a version began by a rename: its inode had as many names before, and this was none. */
static int began_by_rename(struct history *history, const struct version *version, bool *renamed)
{
    uint32_t before, after;
    *renamed = false;
    TRY(history_links(history, version->inode, version->begin - 1, &before));
    if (!before)
        return 0;
    struct version previous;
    TRY(version_or_none(history, version->path, version->begin - 1, &previous));
    if (previous.inode == version->inode)
        return 0;
    TRY(history_links(history, version->inode, version->begin, &after));
    *renamed = before == after;
    return 0;
}

static int mark_other_name(void *context, const char *path)
{
    const struct marking *marking = context;
    struct query query = *marking->query;
    query.paths = (char *[]){(char *)path, NULL};
    query.depth = DEPTH_ITSELF;
    query.names = NULL;
    query.conditions = query.types = 0;
    query.min_life = 0;
    return mark_matches(*marking, query);
}

/* Marks what happened to a renamed file under its other names, a temporary one's start included. */
static int follow(const struct marking *marking, const struct version *version)
{
    if (id_set_has(marking->followed, version->inode))
        return 0;
    bool renamed = version->ending == ENDING_RENAMED;
    if (!marking->ends)
        TRY(began_by_rename(marking->history, version, &renamed));
    if (!renamed)
        return 0;

    id_set_add(marking->followed, version->inode);
    struct marking one = *marking;
    one.inode = version->inode;
    struct window window = marking->query->window;
    window.first -= window.first != TIME_DAWN;
    return history_paths(marking->history, version->inode, window, mark_other_name, &one);
}

static int mark(void *context, const struct version *version)
{
    const struct marking *marking = context;
    if (marking->inode && version->inode != marking->inode)
        return 0;

    WRITER(time, sizeof(int64_t));
    put_time(&time, marking->ends ? version->end : version->begin);
    GByteArray *record = g_byte_array_set_size(marking->record, 0);
    append_bytes(record, bytes_of(version->path, version->path_size + 1));
    append_bytes(record, written(&time));
    TRY(sorter_add(marking->marks, 0, bytes_of_array(record)));
    return marking->followed ? follow(marking, version) : 0;
}

static int mark_matches(struct marking marking, struct query query)
{
    uint32_t asked = query.conditions;
    query.types = query.types ? query.types : TYPES_ALL;
    query.details = marking.followed;
    marking.ends = asked & QUERY_BY_ENDING;
    if (asked & (QUERY_BY_ENDING | QUERY_BEGAN))
        return query_visit(marking.history, &query, mark, &marking);

    query.conditions = asked | QUERY_BEGAN;
    TRY(query_visit(marking.history, &query, mark, &marking));
    marking.ends = true;
    query.conditions = asked | QUERY_ENDED;
    return query_visit(marking.history, &query, mark, &marking);
}

static bool tells_names_apart(const struct query *query)
{
    return query->conditions || query->min_life || (query->names && *query->names) ||
           !g_strv_contains((const char *const *)query->paths, "");
}

/* One path, as its marks are read. */
struct trail {
    struct history *history;
    GString *path;
    int64_t first, last;
    struct version wanted, outcome; /* before the first mark, and after the last */
    uint64_t gaps;                  /* as counted before the path was looked at */
    bool broken;                    /* something else changed it between two marks */
};

static int start_trail(struct trail *trail, const char *path, int64_t time)
{
    g_string_assign(trail->path, path);
    *trail = (struct trail){trail->history, trail->path, time, time,
                            .gaps = history_gaps(trail->history)};
    TRY(version_or_none(trail->history, trail->path->str, time - 1, &trail->wanted));
    return version_or_none(trail->history, trail->path->str, time, &trail->outcome);
}

/* Gives the version at a later `time`, and whether it is as the last mark left the path. */
static int check_outcome(const struct trail *trail, int64_t time, struct version *out, bool *intact)
{
    *out = trail->outcome;
    *intact = true;
    if (out->inode && out->end > time)
        return 0;
    TRY(version_or_none(trail->history, trail->path->str, time, out));
    return states_alike(history_store(trail->history), &out->state, &trail->outcome.state, intact);
}

static int extend_trail(struct trail *trail, int64_t time)
{
    struct version before;
    bool intact;
    TRY(check_outcome(trail, time - 1, &before, &intact));
    trail->broken |= !intact;
    trail->last = time;
    return version_or_none(trail->history, trail->path->str, time, &trail->outcome);
}

static int finish_trail(struct trail *trail, int64_t start, reversal_visitor *visit, void *context)
{
    struct history *history = trail->history;
    struct version *wanted = &trail->wanted;
    struct version present;
    bool intact, done;
    bool pruned = history_gaps(history) > trail->gaps;
    TRY(check_outcome(trail, history_until(history), &present, &intact));
    TRY(states_alike(history_store(history), &wanted->state, &present.state, &done));

    /* A directory gets the mtime that it had before its entries started to change. */
    if (S_ISDIR(wanted->state.mode))
        TRY(history_at(history, trail->path->str, wanted->begin < start ? start - 1 : wanted->begin,
                       wanted));

    struct reversal reversal = {trail->path->str, trail->first - 1, wanted->inode ? wanted : NULL,
                                present.inode ? &present : NULL};
    if (pruned && !(done && wanted->inode))
        reversal.obstacle = OBSTACLE_PRUNED;
    else if (!done && (trail->broken || !intact))
        reversal.obstacle = OBSTACLE_CHANGED;
    return visit(context, &reversal);
}

static int read_marks(const struct marking *marking, reversal_visitor *visit, void *context)
{
    int64_t start = marking->query->window.first;
    g_autoptr(GString) held = g_string_new(NULL);
    struct trail trail = {marking->history, held};
    struct bytes record;
    int taken;
    TRY(sorter_rewind(marking->marks));
    while ((taken = sorter_next(marking->marks, &(int64_t){0}, &record)) == 1) {
        const char *path = (const char *)record.data;
        struct reader in = reader_of(bytes_of(path + strlen(path) + 1, sizeof(int64_t)));
        int64_t time = get_time(&in);
        if (!g_str_equal(path, held->str)) {
            if (held->len)
                TRY(finish_trail(&trail, start, visit, context));
            TRY(start_trail(&trail, path, time));
        } else if (time > trail.last) {
            TRY(extend_trail(&trail, time));
        }
    }
    return taken || !held->len ? taken : finish_trail(&trail, start, visit, context);
}

int undo_visit(struct history *history, const struct query *query, reversal_visitor *visit,
               void *context)
{
    AUTO(sorter) marks = sorter_new(store_path(history_store(history)), SORT_MEMORY);
    AUTO(id_set) followed = tells_names_apart(query) ? id_set_new() : NULL;
    g_autoptr(GByteArray) record = g_byte_array_new();
    struct marking marking = {history, query, marks, record, followed};
    TRY(mark_matches(marking, *query));
    return read_marks(&marking, visit, context);
}
