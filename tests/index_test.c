/* Seeded histories, in which every answer of the index is compared with a scan. */
#include "tests/index_model.h"

#include <stdatomic.h>

/* Under a sanitizer a million would take a minute. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define MILLION 100000
#else
#define MILLION 1000000
#endif

struct shape {
    const char *name;
    unsigned slots;  /* names that may be open at once */
    unsigned scopes; /* over which they are spread */
    double ties;     /* how often time stands still */
    int64_t start, stride;
    unsigned name_size; /* the most padding */
    unsigned disorder;  /* how many strides an endpoint may come late */
    int64_t grain;      /* if set, time moves by whole multiples of this and a nanosecond */
};

/* Makes saves and deletions. Low slots are busy and high ones quiet, so lifetimes are mixed. */
struct writer {
    struct model *model;
    const struct shape *shape;
    GRand *random;
    int64_t now;
    struct slot {
        size_t open; /* the place of its open interval, plus 1 */
        int64_t changed;
    } slots[];
};

static struct writer *writer_new(struct model *model, const struct shape *shape, GRand *random)
{
    struct writer *writer = g_malloc0(sizeof *writer + shape->slots * sizeof(struct slot));
    *writer = (struct writer){model, shape, random, shape->start};
    for (unsigned i = 0; i < shape->slots; i++)
        writer->slots[i].changed = shape->start;
    return writer;
}

/* No endpoint is still to come before this. */
static int64_t horizon(const struct writer *writer)
{
    return writer->now - writer->shape->disorder * writer->shape->stride;
}

static size_t begin_slot(struct writer *writer, unsigned number, int64_t time)
{
    const struct shape *shape = writer->shape;
    uint8_t name[INTERVAL_NAME_MAX] = {0};
    memcpy(name, &number, sizeof number);
    size_t size = number ? sizeof number + number * 7919 % (shape->name_size + 1) : 0;
    uint64_t scope = number % 3 ? number % shape->scopes + 1 : UINT64_MAX;
    return model_begin(writer->model, time, scope, bytes_of(name, size));
}

static void change_slot(struct writer *writer)
{
    const struct shape *shape = writer->shape;
    GRand *random = writer->random;
    if (g_rand_double(random) >= shape->ties)
        writer->now +=
            1 + (int64_t)(g_rand_double(random) * (double)shape->stride) * MAX(shape->grain, 1);
    double draw = g_rand_double(random);
    unsigned number = (unsigned)(draw * draw * draw * shape->slots);
    struct slot *slot = &writer->slots[number];
    int64_t late = g_rand_int_range(random, 0, (gint32)shape->disorder + 1) * shape->stride;
    slot->changed = MAX(slot->changed, writer->now - late);

    if (slot->open)
        model_end(writer->model, slot->open - 1, slot->changed);
    bool deleted = slot->open && g_rand_int_range(random, 0, 8) == 0;
    slot->open = deleted ? 0 : begin_slot(writer, number, slot->changed) + 1;
}

static void add_intervals(struct writer *writer, size_t count)
{
    for (size_t goal = writer->model->intervals->len + count; writer->model->intervals->len < goal;)
        change_slot(writer);
}

static void drop_a_batch(struct writer *writer)
{
    model_write(writer->model);
    AUTO(db_batch) batch = db_batch_new(writer->model->db);
    struct interval ghost = {writer->now, TIME_NEVER, 1, bytes_of_text("ghost")};
    index_begin(writer->model->index, batch, &ghost);
}

/* Removes a share of what ended in a stretch of history, and puts a gap in place of one. */
static void prune(struct writer *writer, int64_t before)
{
    struct model *model = writer->model;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(size_t));
    double share = g_rand_double_range(writer->random, 0, 1.5);
    size_t from = (size_t)g_rand_int_range(writer->random, 0, (gint32)model->intervals->len);
    for (size_t id = from; id < MIN(from + 2000, model->intervals->len); id++) {
        const struct interval *interval = model_at(model, id);
        if (interval->begin < interval->end && interval->end <= before &&
            g_rand_double(writer->random) < share)
            g_array_append_val(ids, id);
    }
    if (ids->len == 0)
        return;
    struct interval gap = *model_at(model, g_array_index(ids, size_t, 0));
    gap.end -= (gap.end - gap.begin) / 2;
    g_assert_cmpint(model_revise(model, &g_array_index(ids, size_t, 0), ids->len, &gap), ==, 0);
}

static void maintain(struct writer *writer, unsigned round)
{
    int64_t lag = g_rand_int_range(writer->random, 0, 2) * writer->shape->stride * 100;
    if (round % 11 == 7)
        model_rebuild(writer->model, horizon(writer) - lag, 1 + round % 5);
    else if (round % 5 == 4)
        drop_a_batch(writer);
    else
        model_fold(writer->model, horizon(writer) - lag);
    if (round % 5 == 3)
        prune(writer, horizon(writer) - lag);
}

static void test_shape(const void *shape)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(((const struct shape *)shape)->name));
    AUTO(model) model = model_new();
    g_autofree struct writer *writer = writer_new(model, shape, random);
    for (unsigned round = 0; round < 24; round++) {
        add_intervals(writer, (size_t)1 << g_rand_int_range(random, 2, 13));
        if (round % 10 == 9)
            model_reopen(model);
        AUTO(moment) before = moment_new(model);
        AUTO(moment) unread = moment_new(model);
        moment_probe(before, model->index, random, 4);

        maintain(writer, round);
        model_probe(model, random, 6);
        add_intervals(writer, 20);
        model_probe(model, random, 4);
        g_assert_cmpuint(model_verify(model).total, ==, 0);
        moment_probe(before, model->index, random, 2);
        moment_probe(unread, model->index, random, 2);
    }
    AUTO(moment) moment = moment_new(model);
    moment_check(moment, model->index, INDEX_ALL, WINDOW_ALL);
    moment_check(moment, model->index, 1234567, WINDOW_ALL);
}

static void test_million(void)
{
    static const struct shape SHAPE = {"", 5000, 40, 0.1, 1799000000 * SECOND, 1000000, 12, 5};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    AUTO(model) model = model_new();
    g_autofree struct writer *writer = writer_new(model, &SHAPE, random);
    add_intervals(writer, MILLION);
    model_probe(model, random, 3);
    model_fold(model, horizon(writer));
    model_probe(model, random, 12);
    model_rebuild(model, horizon(writer), 2);
    model_probe(model, random, 12);
}

/* One thread folds and another reads, while the main one makes changes. */
struct race {
    struct index *index;
    _Atomic int64_t horizon, folded;
    atomic_bool over;
    _Atomic(struct moment *) offered;
};

static void *keep_folding(void *context)
{
    struct race *race = context;
    while (!race->over) {
        int64_t until = race->horizon;
        g_assert_cmpint(index_fold(race->index, until), ==, 0);
        race->folded = until == TIME_DAWN ? until : until - 1;
        g_usleep(2000);
    }
    return NULL;
}

static void *keep_reading(void *context)
{
    struct race *race = context;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    while (!race->over || race->offered) {
        AUTO(moment) moment = atomic_exchange(&race->offered, NULL);
        if (moment)
            moment_probe(moment, race->index, random, 2);
        else
            g_usleep(200);
    }
    return NULL;
}

static void test_race(void)
{
    static const struct shape SHAPE = {"", 2000, 20, 0.5, 0, 10, 8, 30};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    AUTO(model) model = model_new();
    g_autofree struct writer *writer = writer_new(model, &SHAPE, random);
    struct race race = {model->index, TIME_DAWN, TIME_DAWN};
    pthread_t folder, reader;
    g_assert_cmpint(pthread_create(&folder, NULL, keep_folding, &race), ==, 0);
    g_assert_cmpint(pthread_create(&reader, NULL, keep_reading, &race), ==, 0);
    for (unsigned round = 0; round < 300; round++) {
        add_intervals(writer, 60);
        model_write(model);
        race.horizon = horizon(writer);
        if (round % 20 == 19)
            prune(writer, race.folded);
        AUTO(moment) unread = atomic_exchange(&race.offered, moment_new(model));
        model_probe(model, random, 1);
    }
    race.over = true;
    pthread_join(folder, NULL);
    pthread_join(reader, NULL);
    g_assert_cmpuint(model_verify(model).total, ==, 0);
}

static const struct shape SHAPES[] = {
    {"/index/one-name", 1, 1, 0, 0, 3, 0, 0},
    {"/index/mixed", 3000, 5, 0.1, 1799000000 * SECOND, SECOND, 20, 0},
    {"/index/whole-seconds", 300, 5, 0.7, -1000 * SECOND - 100, 3, 4, 0, SECOND},
    {"/index/ties", 4000, 3, 0.9995, -5, 1, 4, 0},
    {"/index/retractions", 12, 2, 0.9, -1000, 2, 4, 0},
    {"/index/out-of-order", 500, 4, 0.3, -SECOND, 1000, 4, 50},
    {"/index/many-scopes", 20000, 6000, 0.2, 0, 1000, 4, 2},
    {"/index/long-names", 1500, 2, 0.5, 0, 1000, INTERVAL_NAME_MAX - 4, 0},
    {"/index/all-of-time", 800, 2, 0, TIME_DAWN / 8 * 7, TIME_NEVER / 50000, 4, 0},
};

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(SHAPES); i++)
        g_test_add_data_func(SHAPES[i].name, &SHAPES[i], test_shape);
    g_test_add_func("/index/race", test_race);
    g_test_add_func("/index/million", test_million);
    return g_test_run();
}
