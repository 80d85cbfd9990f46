#include "tests/index_model.h"

#include <glib/gstdio.h>

static void open_index(struct model *model)
{
    g_assert_cmpint(db_open(model->directory, true, &model->db), ==, 0);
    g_assert_cmpint(index_open(model->db, &model->index), ==, 0);
    model->batch = db_batch_new(model->db);
}

static void close_index(struct model *model)
{
    db_batch_free(model->batch);
    index_close(model->index);
    db_close(model->db);
}

struct model *model_new(void)
{
    struct model *model = g_new(struct model, 1);
    model->directory = g_dir_make_tmp("pastfs-index-XXXXXX", NULL);
    model->intervals = g_array_new(false, false, sizeof(struct interval));
    model->names = g_string_chunk_new(1 << 16);
    open_index(model);
    return model;
}

void model_free(struct model *model)
{
    close_index(model);
    g_autoptr(GDir) directory = g_dir_open(model->directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(model->directory, name, NULL);
        g_remove(path);
    }
    g_remove(model->directory);
    g_free(model->directory);
    g_array_unref(model->intervals);
    g_string_chunk_free(model->names);
    g_free(model);
}

void model_reopen(struct model *model)
{
    model_write(model);
    close_index(model);
    open_index(model);
}

size_t model_add(struct model *model, struct interval interval)
{
    interval.value = model->intervals->len;
    interval.flags = (uint8_t)(interval.value % 251);
    interval.name.data = (const uint8_t *)g_string_chunk_insert_len(
        model->names, (const char *)interval.name.data, (gssize)interval.name.size);
    g_array_append_val(model->intervals, interval);
    return interval.value;
}

size_t model_begin(struct model *model, int64_t time, uint64_t scope, struct bytes name)
{
    size_t id = model_add(model, (struct interval){time, TIME_NEVER, scope, name});
    index_begin(model->index, model->batch, model_at(model, id));
    if (db_batch_size(model->batch) > 1 << 20)
        model_write(model);
    return id;
}

void model_end(struct model *model, size_t id, int64_t time)
{
    struct interval *interval = model_at(model, id);
    if (time == interval->begin)
        index_retract(model->index, model->batch, interval);
    interval->end = time;
    if (time != interval->begin)
        index_end(model->index, model->batch, interval);
}

void model_write(struct model *model)
{
    g_assert_cmpint(db_write(model->batch), ==, 0);
}

void model_fold(struct model *model, int64_t horizon)
{
    model_write(model);
    g_assert_cmpint(index_fold(model->index, horizon), ==, 0);
}

int model_source(void *intervals, interval_visitor *visit, void *context)
{
    const GArray *array = intervals;
    for (size_t id = 0; id < array->len; id++) {
        const struct interval *interval = &g_array_index(array, struct interval, id);
        if (interval->begin < interval->end)
            TRY(visit(context, interval));
    }
    return 0;
}

void model_rebuild(struct model *model, int64_t horizon, unsigned jobs)
{
    model_write(model);
    int result = index_rebuild(model->index, model_source, model->intervals, horizon, jobs, NULL);
    if (result != 0)
        g_error("%s", failure(result));
}

int model_revise(struct model *model, const size_t *ids, size_t count, const struct interval *gap)
{
    g_autofree struct interval *removed = g_new(struct interval, count);
    for (size_t i = 0; i < count; i++)
        removed[i] = *model_at(model, ids[i]);
    if (gap)
        gap = model_at(model, model_add(model, *gap));
    TRY(index_revise(model->index, model->batch, &(struct revision){removed, gap, count, !!gap}));
    for (size_t i = 0; i < count; i++)
        model_at(model, ids[i])->end = removed[i].begin;
    return 0;
}

static int count_fault(void *context, const struct index_fault *fault)
{
    struct faults *faults = context;
    faults->of_kind[fault->kind]++;
    faults->total++;
    faults->where = fault->where;
    if (fault->interval)
        faults->value = fault->interval->value;
    return 0;
}

struct faults model_verify(struct model *model)
{
    model_write(model);
    AUTO(db_snapshot) snapshot = db_snapshot_new(model->db);
    struct faults faults = {0};
    int result = index_verify(model->index, snapshot, model_source, model->intervals, count_fault,
                              &faults, NULL);
    if (result != 0)
        g_error("%s", failure(result));
    return faults;
}

struct moment *moment_new(struct model *model)
{
    model_write(model);
    struct moment *moment = g_new0(struct moment, 1);
    moment->snapshot = db_snapshot_new(model->db);
    moment->intervals = g_array_copy(model->intervals);
    return moment;
}

void moment_free(struct moment *moment)
{
    g_clear_pointer(&moment->reader, index_reader_free);
    db_snapshot_free(moment->snapshot);
    g_array_unref(moment->intervals);
    g_free(moment);
}

struct index_reader *moment_reader(struct moment *moment, struct index *index)
{
    if (!moment->reader)
        g_assert_cmpint(index_reader_new(index, moment->snapshot, &moment->cost, &moment->reader),
                        ==, 0);
    return moment->reader;
}

int count_interval(void *count, const struct interval *interval)
{
    (void)interval;
    ++*(uint64_t *)count;
    return 0;
}

/* Which answers an interval belongs in. The first two are by `enum endpoint`. */
enum {
    BEGINS = 1 << ENDPOINT_BEGIN,
    ENDS = 1 << ENDPOINT_END,
    LIVE = 1 << 2,
};

/* What a scan finds. */
struct truth {
    const GArray *intervals;
    uint8_t *answers; /* for each interval */
    uint64_t counts[LIVE + 1];
    int64_t latest;
};

static struct truth scan(const GArray *intervals, uint64_t scope, struct window window)
{
    struct truth truth = {intervals, g_malloc0(intervals->len + 1), .latest = TIME_DAWN};
    for (size_t id = 0; id < intervals->len; id++) {
        const struct interval *interval = &g_array_index(intervals, struct interval, id);
        if (interval->begin == interval->end || (scope != INDEX_ALL && interval->scope != scope))
            continue;
        uint8_t answers = truth.answers[id] =
            (window_holds(window, interval->begin) ? BEGINS : 0) |
            (window_holds(window, interval->end) ? ENDS : 0) |
            (window_meets(window, interval->begin, interval->end) ? LIVE : 0);
        for (unsigned answer = BEGINS; answer <= LIVE; answer *= 2)
            truth.counts[answer] += (answers & answer) != 0;
        if (interval->begin <= window.last)
            truth.latest =
                MAX(truth.latest, interval->end <= window.last ? interval->end : interval->begin);
    }
    return truth;
}

/* One answer, as it arrives. */
struct reply {
    const struct truth *truth;
    unsigned answer;
    uint8_t *awaited;
    uint64_t count;
    int64_t time;
};

static int check_interval(void *context, const struct interval *got)
{
    struct reply *reply = context;
    g_assert_cmpuint(got->value, <, reply->truth->intervals->len);
    const struct interval *want =
        &g_array_index(reply->truth->intervals, struct interval, got->value);
    g_assert_cmpint(got->begin, ==, want->begin);
    g_assert_cmpint(got->end, ==, want->end);
    g_assert_cmpuint(got->scope, ==, want->scope);
    g_assert_cmpuint(got->flags, ==, want->flags);
    g_assert_cmpint(bytes_compare(got->name, want->name), ==, 0);
    g_assert_true(reply->awaited[got->value] & reply->answer);
    reply->awaited[got->value] = 0;
    reply->count++;

    if (reply->answer != LIVE) {
        int64_t time = reply->answer == BEGINS ? got->begin : got->end;
        g_assert_cmpint(time, >=, reply->time);
        reply->time = time;
    }
    return 0;
}

static void check_answer(struct index_reader *reader, const struct truth *truth, uint64_t scope,
                         struct window window, unsigned answer, enum plan plan)
{
    g_autofree uint8_t *awaited = g_memdup2(truth->answers, truth->intervals->len + 1);
    struct reply reply = {truth, answer, awaited, 0, TIME_DAWN};
    enum endpoint endpoint = answer == BEGINS ? ENDPOINT_BEGIN : ENDPOINT_END;
    int result = answer == LIVE
                     ? index_live(reader, scope, window, plan, check_interval, &reply)
                     : index_endpoints(reader, scope, window, endpoint, check_interval, &reply);
    if (result != 0)
        g_error("%s", failure(result));
    g_assert_cmpuint(reply.count, ==, truth->counts[answer]);
}

void moment_check(struct moment *moment, struct index *index, uint64_t scope, struct window window)
{
    struct index_reader *reader = moment_reader(moment, index);
    struct truth truth = scan(moment->intervals, scope, window);
    for (enum plan plan = PLAN_AUTO; plan < PLAN_SCAN; plan++)
        check_answer(reader, &truth, scope, window, LIVE, plan);
    check_answer(reader, &truth, scope, window, BEGINS, PLAN_AUTO);
    check_answer(reader, &truth, scope, window, ENDS, PLAN_AUTO);

    int64_t latest;
    g_assert_cmpint(index_latest(reader, scope, window.last, &latest), ==, 0);
    g_assert_cmpint(latest, ==, truth.latest);

    uint64_t estimate, endpoints = truth.counts[BEGINS] + truth.counts[ENDS];
    g_assert_cmpint(index_estimate(reader, scope, window, &estimate), ==, 0);
    g_assert_true(estimate > 0 || endpoints == 0);
    g_assert_cmpuint(estimate + 4096, >=, endpoints);
    g_free(truth.answers);
}

static const struct interval *pick(const GArray *intervals, GRand *random)
{
    return &g_array_index(intervals, struct interval,
                          g_rand_int_range(random, 0, (gint32)intervals->len));
}

static int64_t pick_time(const GArray *intervals, GRand *random)
{
    const struct interval *interval = pick(intervals, random);
    int64_t time = g_rand_boolean(random) ? interval->begin : interval->end;
    return time == TIME_NEVER ? time - 1 : time + g_rand_int_range(random, -1, 2);
}

void moment_probe(struct moment *moment, struct index *index, GRand *random, unsigned questions)
{
    for (unsigned i = 0; i < questions; i++) {
        int64_t a = pick_time(moment->intervals, random);
        int64_t b = i % 3 ? a : pick_time(moment->intervals, random);
        uint64_t scope = i % 2 ? pick(moment->intervals, random)->scope : INDEX_ALL;
        moment_check(moment, index, scope, (struct window){MIN(a, b), MAX(a, b)});
    }
}

void model_probe(struct model *model, GRand *random, unsigned questions)
{
    AUTO(moment) moment = moment_new(model);
    moment_probe(moment, model->index, random, questions);
}
