/*
 * The bulk build. It fills the generation of keys that is not in use, and then switches to it in
 * one write.
 *
 * A sample of the source cuts time, and the scopes, into a slice for each worker. Each worker scans
 * the source, sorts its two slices and cuts its stretch of time into leaves. Those are joined into
 * the tree of INDEX_ALL, and then each worker writes its slices as tables.
 */
#include "index/internal.h"
#include "index/slice.h"

enum {
    JOBS_MAX = 32,
    BUILD_MEMORY = 96 << 20,
    BUFFERS_PER_JOB = 4,
    SAMPLE_SIZE = 4096,
    SURVEY_REPORT_EVERY = 1 << 16,
    REPORT_INTERVAL = SECOND / 10,
};

/* What a first pass over the source finds. */
struct survey {
    struct index *index;
    const struct progress *progress;
    int64_t horizon;
    struct db_batch *batch; /* the new log: the endpoints after the horizon */
    int64_t latest;         /* of the others */
    uint64_t count;         /* of the others */
    GRand *random;
    int64_t times[SAMPLE_SIZE], scopes[SAMPLE_SIZE]; /* of a fair sample of them */
};

static int survey_endpoint(struct survey *survey, const struct interval *interval, int64_t end)
{
    struct event event = {0, *interval};
    event.interval.end = end;
    int64_t time = event_time(&event);
    if (time > survey->horizon) {
        event.serial = survey->index->next_serial++;
        updates_put(survey->batch, &event);
        return 0;
    }
    survey->latest = MAX(survey->latest, time);
    uint64_t slot = survey->count++;
    if (slot >= SAMPLE_SIZE)
        slot = (uint64_t)(g_rand_double(survey->random) * (double)survey->count);
    if (slot < SAMPLE_SIZE) {
        survey->times[slot] = time;
        survey->scopes[slot] = scope_rank(interval->scope);
    }
    if (survey->count % SURVEY_REPORT_EVERY)
        return 0;
    return progress_report(survey->progress, "counting", survey->count, 0);
}

static int survey_interval(void *survey, const struct interval *interval)
{
    g_assert(interval->scope != INDEX_ALL && interval->name.size <= INTERVAL_NAME_MAX);
    g_assert(interval->begin < interval->end);
    TRY(survey_endpoint(survey, interval, TIME_NEVER));
    return interval->end == TIME_NEVER ? 0 : survey_endpoint(survey, interval, interval->end);
}

static int rank_compare(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* The share of one job in a sorted sample. The shares do not overlap, and leave nothing out. */
static struct window share_of(const int64_t *sample, size_t size, unsigned job, unsigned jobs)
{
    struct window share = WINDOW_ANY;
    if (job > 0)
        share.first = MIN(sample[size * job / jobs], TIME_NEVER - 1) + 1;
    if (job + 1 < jobs)
        share.last = MIN(sample[size * (job + 1) / jobs], TIME_NEVER - 1);
    return share;
}

struct crew;

struct worker {
    struct crew *crew;
    pthread_t thread;
    struct slice *times, *scopes;
};

struct crew {
    struct build build;
    interval_source *read;
    void *source;
    const struct progress *progress;
    uint64_t steps; /* what `build.done` comes to in each stage */
    int (*task)(struct worker *worker);
    char *message; /* for `build.error`, from the worker that set it */
    unsigned size;
    struct worker workers[JOBS_MAX];
};

static void crew_clear(struct crew *crew)
{
    for (unsigned i = 0; i < crew->size; i++) {
        slice_free(crew->workers[i].times);
        slice_free(crew->workers[i].scopes);
    }
    mrst_free(crew->build.tree);
    g_free(crew->message);
}

static void give_up(struct crew *crew, int error)
{
    int none = 0;
    if (error && atomic_compare_exchange_strong(&crew->build.error, &none, error) && error < 0)
        crew->message = g_strdup(failure(error));
}

static void *work(void *context)
{
    struct worker *worker = context;
    give_up(worker->crew, worker->crew->task(worker));
    return NULL;
}

/* Reports progress until the worker is done. */
static void await(struct worker *worker, const char *stage)
{
    struct crew *crew = worker->crew;
    for (bool done = false; !done;) {
        int64_t until = clock_now() + REPORT_INTERVAL;
        struct timespec deadline = {until / SECOND, until % SECOND};
        done = pthread_timedjoin_np(worker->thread, NULL, &deadline) == 0;
        if (!crew->build.error)
            give_up(crew, progress_report(crew->progress, stage, crew->build.done, crew->steps));
    }
}

static int run_stage(struct crew *crew, const char *stage, int (*task)(struct worker *worker))
{
    crew->task = task;
    crew->build.done = 0;
    unsigned started = 0;
    while (started < crew->size && !crew->build.error) {
        struct worker *worker = &crew->workers[started];
        int error = pthread_create(&worker->thread, NULL, work, worker);
        give_up(crew, -error);
        started += error == 0;
    }
    for (unsigned i = 0; i < started; i++)
        await(&crew->workers[i], stage);
    int error = crew->build.error;
    return crew->message ? fail(error, "%s", crew->message) : error;
}

static int take_interval(void *context, const struct interval *interval)
{
    struct worker *worker = context;
    TRY(slice_add(worker->times, interval));
    return slice_add(worker->scopes, interval);
}

static int sort_slices(struct worker *worker)
{
    TRY(worker->crew->read(worker->crew->source, take_interval, worker));
    TRY(slice_sort(worker->times));
    return slice_sort(worker->scopes);
}

static int write_slices(struct worker *worker)
{
    TRY(slice_write(worker->times));
    return slice_write(worker->scopes);
}

static int build_generation(struct crew *crew, struct survey *survey, unsigned jobs)
{
    size_t size = MIN(survey->count, SAMPLE_SIZE);
    qsort(survey->times, size, sizeof *survey->times, rank_compare);
    qsort(survey->scopes, size, sizeof *survey->scopes, rank_compare);
    crew->steps = 2 * survey->count;
    crew->build.memory = BUILD_MEMORY / BUFFERS_PER_JOB / jobs;
    for (; crew->size < jobs; crew->size++) {
        unsigned job = crew->size;
        crew->workers[job] = (struct worker){
            .crew = crew,
            .times = slice_new(&crew->build, true, share_of(survey->times, size, job, jobs)),
            .scopes = slice_new(&crew->build, false, share_of(survey->scopes, size, job, jobs)),
        };
    }
    TRY(run_stage(crew, "sorting", sort_slices));
    for (unsigned job = 0; job < jobs; job++)
        mrst_append(crew->build.tree, slice_leaves(crew->workers[job].times));
    return run_stage(crew, "indexing", write_slices);
}

static const enum db_family FAMILIES[] = {DB_UPDATES, DB_EPI, DB_MRST};

static void drop_generation(struct db_batch *batch, uint8_t generation)
{
    uint8_t next = generation + 1;
    for (size_t i = 0; i < G_N_ELEMENTS(FAMILIES); i++)
        db_delete_range(batch, FAMILIES[i], bytes_of(&generation, 1), bytes_of(&next, 1));
}

/* An interrupted build may have left keys in the generation. */
static int clear_generation(struct db *db, uint8_t generation)
{
    AUTO(db_batch) batch = db_batch_new(db);
    drop_generation(batch, generation);
    return db_write(batch);
}

static int switch_generation(struct index *index, struct db_batch *batch, const struct mark *mark)
{
    drop_generation(batch, !mark->generation);
    TRY(index_write_mark(index, batch, mark));
    for (size_t i = 0; i < G_N_ELEMENTS(FAMILIES); i++)
        TRY(db_flush(index->db, FAMILIES[i]));
    return 0;
}

int index_rebuild(struct index *index, interval_source *read, void *source, int64_t horizon,
                  unsigned jobs, const struct progress *progress)
{
    LOCKED(&index->editing);
    struct mark old;
    if (mark_get(index->db, NULL, &old) != 0)
        failure_clear(); /* then neither generation is of use */
    struct mark mark = {.generation = !old.generation, .first = ++index->next_serial};
    TRY(clear_generation(index->db, mark.generation));

    AUTO(db_batch) batch = db_batch_new(index->db);
    updates_drop(batch, 0, UINT64_MAX);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree struct survey *survey = g_new(struct survey, 1);
    *survey = (struct survey){index, progress, horizon, batch, TIME_DAWN, 0, random};
    TRY(read(source, survey_interval, survey));
    mark.time = survey->latest;

    __attribute__((cleanup(crew_clear))) struct crew crew = {
        .build = {index->db, mark.generation, horizon, .tree = mrst_new(INDEX_ALL)},
        .read = read,
        .source = source,
        .progress = progress,
    };
    if (survey->count > 0)
        TRY(build_generation(&crew, survey, CLAMP(jobs, 1, JOBS_MAX)));
    return switch_generation(index, batch, &mark);
}
