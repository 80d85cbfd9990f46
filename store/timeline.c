/*
 * Whatever is counted lies in a run of steps. It is added at the first of them and taken away after
 * the last, so that a step's counts are the sums up to it.
 */
#include "store/timeline.h"

#include "store/query.h"

/* Finding a program costs a lookup, so past this many changes in a step only a sample is asked. */
enum {
    SAMPLE_SIZE = 128
};

struct change_of_counts {
    struct step_counts counts; /* these wrap around */
    GHashTable *programs;      /* how their counts change, by name; or NULL */
    uint64_t met;              /* changes whose run starts here */
};

struct timeline {
    struct history *history;
    const struct steps *steps;
    uint64_t count;
    bool programs;
    struct change_of_counts *changes; /* one more than there are steps */
    GStringChunk *names;
    GRand *chance;
};

struct run {
    struct change_of_counts *first, *past;
};

/* The steps that meet the instants from `first` to `last`, which meet the window. */
static struct run run_of(const struct timeline *timeline, int64_t first, int64_t last)
{
    const struct steps *steps = timeline->steps;
    uint64_t start = (uint64_t)steps->window.first, every = (uint64_t)steps->every;
    uint64_t from = (uint64_t)MAX(first, steps->window.first) - start;
    uint64_t to = (uint64_t)MIN(last, steps->window.last) - start;
    from -= from > 0 && first == steps->window.last;

    uint64_t past = MIN(to / every + 1, timeline->count);
    uint64_t lowest =
        from < (uint64_t)steps->width ? 0 : (from - (uint64_t)steps->width) / every + 1;
    return (struct run){timeline->changes + MIN(lowest, past), timeline->changes + past};
}

static void add_to_program(GHashTable **programs, void *name, intptr_t amount)
{
    if (!*programs)
        *programs = g_hash_table_new(NULL, NULL);
    size_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(*programs, name)) + (size_t)amount;
    if (sum)
        g_hash_table_insert(*programs, name, GSIZE_TO_POINTER(sum));
    else
        g_hash_table_remove(*programs, name);
}

static int sample_program(struct timeline *timeline, struct run run, const struct version *version,
                          bool ended)
{
    if (!timeline->programs || run.first == run.past)
        return 0;
    int32_t weight = (int32_t)(run.first->met++ / SAMPLE_SIZE) + 1;
    if (g_rand_int_range(timeline->chance, 0, weight) != 0)
        return 0;

    struct version detailed;
    TRY(history_at(timeline->history, version->path, version->begin, &detailed));
    char *name = g_string_chunk_insert_const(timeline->names,
                                             (ended ? detailed.ended_by : detailed.by).program);
    add_to_program(&run.first->programs, name, weight);
    add_to_program(&run.past->programs, name, -weight);
    return 0;
}

static int count_version(void *context, const struct version *version)
{
    struct timeline *timeline = context;
    struct window window = timeline->steps->window;
    if (window_meets(window, version->begin, version->end)) {
        struct run run = run_of(timeline, version->begin, version->end - 1);
        run.first->counts.live++;
        run.past->counts.live--;
    }
    if (window_holds(window, version->begin)) {
        struct run run = run_of(timeline, version->begin, version->begin);
        run.first->counts.began++;
        run.past->counts.began--;
        run.first->counts.bytes += version->state.content.size;
        run.past->counts.bytes -= version->state.content.size;
        TRY(sample_program(timeline, run, version, false));
    }
    if (!window_holds(window, version->end))
        return 0;
    struct run run = run_of(timeline, version->end, version->end);
    run.first->counts.ended++;
    run.past->counts.ended--;
    return sample_program(timeline, run, version, true);
}

static void apply_change(void *name, void *amount, void *programs)
{
    add_to_program(programs, name, (intptr_t)amount);
}

static const char *busiest(GHashTable *programs)
{
    const char *best = "";
    size_t most = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, programs);
    for (void *name, *amount; g_hash_table_iter_next(&iterator, &name, &amount);) {
        size_t count = GPOINTER_TO_SIZE(amount);
        if (count > most || (count == most && strcmp(name, best) < 0)) {
            best = name;
            most = count;
        }
    }
    return best;
}

static int sum_up(const struct timeline *timeline, step_visitor *visit, void *context)
{
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    struct step_counts sum = {0};
    for (uint64_t i = 0; i < timeline->count; i++) {
        const struct change_of_counts *change = &timeline->changes[i];
        if (change->programs)
            g_hash_table_foreach(change->programs, apply_change, &programs);
        sum.began += change->counts.began;
        sum.ended += change->counts.ended;
        sum.live += change->counts.live;
        sum.bytes += change->counts.bytes;
        sum.program = busiest(programs);
        TRY(visit(context, &sum));
    }
    return 0;
}

int timeline_visit(struct history *history, const struct query *asked, const struct steps *steps,
                   step_visitor *visit, void *context)
{
    uint64_t count = steps_count(steps);
    g_assert(count <= STEPS_MAX);
    g_autofree struct change_of_counts *changes = g_new0(struct change_of_counts, count + 1);
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    struct timeline timeline = {history, steps, count, asked->details, changes, names, chance};

    /* What ends at the first instant is not live in the window, but it did end in it. */
    struct query query = *asked;
    query.window = steps->window;
    query.window.first -= query.window.first != TIME_DAWN && !(query.conditions & ~QUERY_COMPLETE);
    query.details = false;
    int result = query_visit(history, &query, count_version, &timeline);
    if (result == 0)
        result = sum_up(&timeline, visit, context);
    for (uint64_t i = 0; i <= count; i++)
        g_clear_pointer(&changes[i].programs, g_hash_table_unref);
    return result;
}
