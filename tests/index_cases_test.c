/* The index's bounds, its refusals, and what it does with damage. */
#include "tests/index_model.h"

enum {
    FEW_ROWS = 2000 /* a leaf's worth, with the blocks at its edges */
};

static size_t begin_numbered(struct model *model, int64_t time, uint64_t scope, size_t number)
{
    char name[24];
    return model_begin(model, time, scope,
                       bytes_of(name, (size_t)g_snprintf(name, sizeof name, "%zu", number)));
}

/* Saves `files` names in turn, one every nanosecond from 1 on, and folds. */
static struct model *rotating_history(size_t files, size_t saves)
{
    struct model *model = model_new();
    for (size_t i = 0; i < saves; i++) {
        if (i >= files)
            model_end(model, i - files, (int64_t)i + 1);
        begin_numbered(model, (int64_t)i + 1, 1 + i % files % 2, i % files);
    }
    model_fold(model, (int64_t)saves);
    return model;
}

static struct cost cost_at(struct model *model, uint64_t scope, int64_t time, uint64_t answer)
{
    AUTO(moment) moment = moment_new(model);
    uint64_t count = 0;
    int result = index_live(moment_reader(moment, model->index), scope, (struct window){time, time},
                            PLAN_AUTO, count_interval, &count);
    g_assert_cmpint(result, ==, 0);
    g_assert_cmpuint(count, ==, answer);
    return moment->cost;
}

static void test_empty(void)
{
    AUTO(model) model = model_new();
    for (unsigned round = 0; round < 2; round++) {
        model_fold(model, 0);
        AUTO(moment) moment = moment_new(model);
        moment_check(moment, model->index, INDEX_ALL, WINDOW_ALL);
        g_assert_cmpuint(model_verify(model).total, ==, 0);
        model_rebuild(model, 0, 3);
    }
}

static void assert_stored(struct model *model, enum db_family family, struct bytes key,
                          struct bytes expected)
{
    AUTO(db_value) value = NULL;
    g_assert_cmpint(db_get(model->db, NULL, family, key, &value), ==, 0);
    g_assert_cmpint(bytes_compare(db_value_bytes(value), expected), ==, 0);
}

#define LITERAL(text) bytes_of(text, sizeof(text) - 1)
#define SCOPE_2 "\0\0\0\0\0\0\0\2"
#define HIGHEST "\xff\xff\xff\xff\xff\xff\xff\xff"

/* The example in docs/index.md. */
static void test_format(void)
{
    AUTO(model) model = model_new();
    struct interval rows[] = {{100, 130, 2, LITERAL("a"), 4, 8}, {130, 400, 2, LITERAL("a"), 9, 8}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        index_begin(model->index, model->batch, &rows[i]);
        index_end(model->index, model->batch, &rows[i]);
    }
    model_fold(model, 400);
    assert_stored(model, DB_UPDATES, LITERAL("u" SCOPE_2),
                  LITERAL("\xc8\x01\x1f\x02\x04\x08\x01\x61"));
    assert_stored(model, DB_UPDATES, LITERAL("m"), LITERAL("\x00\x05\xa0\x06\x04"));
    assert_stored(model, DB_MRST, LITERAL("\0l" SCOPE_2 HIGHEST),
                  LITERAL("\x00\xc8\x01\xac\x02\x00\x00\x02\x02"));
    assert_stored(model, DB_EPI, LITERAL("\0b" SCOPE_2 HIGHEST),
                  LITERAL("\x02\xc8\x01\x01\x00\x1e\x00\x00\x3c\x01\x00\xf0\x00\x00"
                          "\x04\x00\x08\x01\x00\x05\x10\x00\x02\x00\x61\x61"));
}

static void test_point_reads_a_path(void)
{
    AUTO(model) model = rotating_history(3000, 60000);
    for (unsigned round = 0; round < 2; round++) {
        struct cost cost = cost_at(model, INDEX_ALL, 30000, 3000);
        g_assert_cmpuint(cost.plans[PLAN_BOTH], ==, 1);
        g_assert_cmpuint(cost.nodes, <=, 7);
        g_assert_cmpuint(cost.rows, <, 3000 + FEW_ROWS);
        g_assert_cmpuint(cost_at(model, INDEX_ALL, 59990, 3000).plans[PLAN_EPI], ==, 1);
        model_rebuild(model, 60000, 2);
    }
}

static void test_small_scope_is_cheap(void)
{
    AUTO(model) model = rotating_history(100, 5000);
    model_end(model, begin_numbered(model, 6000, 7, 0), 6001);
    begin_numbered(model, 6001, 7, 0);
    model_fold(model, 6001);
    g_assert_cmpuint(cost_at(model, 7, 6000, 1).blocks, <=, 3);
    g_assert_cmpuint(cost_at(model, 8, 6000, 0).blocks, ==, 0);
}

/* Many intervals begin at one instant and end at another. Only questions between pay for them. */
static void test_crowded_instants(void)
{
    enum {
        CROWD = 60000 /* more than one step of a fold takes */
    };
    AUTO(model) model = rotating_history(10, 700);
    for (size_t i = 0; i < CROWD; i++)
        begin_numbered(model, 1000, 3, i);
    model_fold(model, 1000);
    g_assert_false(index_wants_fold(model->index));
    for (size_t i = 0; i < CROWD; i++)
        model_end(model, 700 + i, 2000);
    g_assert_true(index_wants_fold(model->index));
    model_fold(model, 2000);

    for (unsigned round = 0; round < 2; round++) {
        g_assert_cmpuint(cost_at(model, INDEX_ALL, 999, 10).rows, <, FEW_ROWS);
        g_assert_cmpuint(cost_at(model, INDEX_ALL, 1000, CROWD + 10).rows, <, CROWD + FEW_ROWS);
        g_assert_cmpuint(cost_at(model, INDEX_ALL, 2000, 10).rows, <, FEW_ROWS);
        g_assert_cmpuint(cost_at(model, 3, 2000, 0).rows, ==, 0);
        model_rebuild(model, 2000, 3);
    }
}

static void test_thinned_blocks_join(void)
{
    AUTO(model) model = rotating_history(20000, 20000);
    for (size_t i = 0; i < 20000; i++)
        if (i % 100)
            model_end(model, i, 30000);
    model_fold(model, 30000);
    g_assert_cmpuint(cost_at(model, INDEX_ALL, 30000, 200).blocks, <, 12);
}

struct nested {
    struct index_reader *reader;
    uint64_t count;
};

static int ask_again(void *context, const struct interval *interval)
{
    struct nested *nested = context;
    uint8_t first = interval->name.data[0];
    struct window instant = {interval->begin, interval->begin};
    TRY(index_endpoints(nested->reader, interval->scope, instant, ENDPOINT_BEGIN, count_interval,
                        &nested->count));
    g_assert_cmpuint(interval->name.data[0], ==, first);
    return nested->count == 900 ? VISIT_STOP : 0;
}

static void test_visitor_asks_again(void)
{
    AUTO(model) model = rotating_history(1000, 5000);
    AUTO(moment) moment = moment_new(model);
    struct nested nested = {moment_reader(moment, model->index)};
    int result = index_live(nested.reader, INDEX_ALL, (struct window){2500, 2500}, PLAN_BOTH,
                            ask_again, &nested);
    g_assert_cmpint(result, ==, VISIT_STOP);
    g_assert_cmpuint(nested.count, ==, 900);
}

static void test_revising_waits_for_the_fold(void)
{
    AUTO(model) model = rotating_history(10, 100);
    size_t id = 95;
    model_end(model, id, 100); /* at the very instant that was folded last */
    model_write(model);
    g_assert_cmpint(model_revise(model, &id, 1, NULL), ==, -EAGAIN);
    model_fold(model, 100);
    g_assert_cmpint(model_revise(model, &id, 1, NULL), ==, 0);
    g_assert_cmpuint(model_verify(model).total, ==, 0);
}

static int give_up_at(void *fatal, const char *stage, uint64_t done, uint64_t total)
{
    (void)done;
    (void)total;
    return g_str_equal(stage, fatal) ? -ECANCELED : 0;
}

static void test_abandoned_rebuild(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    AUTO(model) model = rotating_history(1000, 5000);
    AUTO(model) other = rotating_history(7, 3000);
    char stage[] = "indexing";
    int result = index_rebuild(model->index, model_source, other->intervals, 5000, 2,
                               &(struct progress){give_up_at, stage});
    g_assert_cmpint(result, ==, -ECANCELED);
    model_probe(model, random, 10);
    model_rebuild(model, 5000, 2);
    g_assert_cmpuint(model_verify(model).total, ==, 0);
}

static void test_verify_names_intervals(void)
{
    AUTO(model) model = rotating_history(3000, 9000);
    size_t ids[] = {4000, 8000, begin_numbered(model, 9001, 5, 0)}; /* ended, open, unfolded */
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        model_at(model, ids[i])->flags ^= 1;
        struct faults faults = model_verify(model);
        g_assert_cmpuint(faults.of_kind[INDEX_LACKS], ==, i == 0 ? 4 : 2);
        g_assert_cmpuint(faults.of_kind[INDEX_INVENTS], ==, faults.of_kind[INDEX_LACKS]);
        g_assert_cmpuint(faults.value, ==, ids[i]);
        g_assert_cmpstr(faults.where, ==, i == 0 ? "EPI" : "the updates index");
        model_at(model, ids[i])->flags ^= 1;
    }
}

static int ask_everything(struct model *model)
{
    AUTO(db_snapshot) snapshot = db_snapshot_new(model->db);
    AUTO(index_reader) reader = NULL;
    TRY(index_reader_new(model->index, snapshot, NULL, &reader));
    uint64_t count = 0;
    int64_t latest;
    for (uint64_t scope = INDEX_ALL; scope <= 2; scope++) {
        for (enum plan plan = PLAN_AUTO; plan < PLAN_SCAN; plan++) {
            TRY(index_live(reader, scope, WINDOW_ALL, plan, count_interval, &count));
            TRY(index_live(reader, scope, (struct window){1700, 1800}, plan, count_interval,
                           &count));
        }
        TRY(index_endpoints(reader, scope, WINDOW_ALL, ENDPOINT_BEGIN, count_interval, &count));
        TRY(index_endpoints(reader, scope, WINDOW_ALL, ENDPOINT_END, count_interval, &count));
        TRY(index_latest(reader, scope, 1700, &latest));
        TRY(index_estimate(reader, scope, WINDOW_ALL, &count));
    }
    return 0;
}

static void overwrite(struct model *model, enum db_family family, struct bytes key,
                      struct bytes value)
{
    db_put(model->batch, family, key, value);
    model_write(model);
}

static void damage_key(struct model *model, enum db_family family, struct bytes key,
                       struct bytes value, GRand *random)
{
    overwrite(model, family, key, bytes_of(value.data, value.size - 1));
    g_assert_cmpint(ask_everything(model), ==, -EIO);
    g_assert_cmpuint(model_verify(model).of_kind[INDEX_DAMAGED], >, 0);

    for (unsigned i = 0; i < 4; i++) {
        g_autofree uint8_t *bytes = g_memdup2(value.data, value.size);
        size_t reach = i % 2 ? value.size : MIN(value.size, 12);
        bytes[g_rand_int_range(random, 0, (gint32)reach)] = (uint8_t)g_rand_int(random);
        overwrite(model, family, key, bytes_of(bytes, value.size));
        int result = ask_everything(model);
        g_assert_true(result == 0 || result == -EIO);
    }
    model_verify(model);

    db_delete(model->batch, family, key);
    g_assert_cmpuint(model_verify(model).total, >, 0);
    overwrite(model, family, key, value);
}

/* Cuts short, garbles and deletes each key in turn, but for the log's. */
static void test_damage(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    AUTO(model) model = rotating_history(1300, 2700);
    for (enum db_family family = DB_UPDATES; family <= DB_MRST; family++) {
        AUTO(db_cursor) cursor = db_cursor_new(model->db, NULL, family, bytes_of("", 1));
        g_assert_true(db_seek(cursor, bytes_of("", 1)));
        do
            damage_key(model, family, db_cursor_key(cursor), db_cursor_value(cursor), random);
        while (db_next(cursor));
    }
    g_assert_cmpuint(model_verify(model).total, ==, 0);
}

static void test_rebuild_mends_the_updates(void)
{
    static const struct bytes KEYS[] = {{(const uint8_t *)"m", 1},
                                        {(const uint8_t *)"u\1", 2},
                                        {(const uint8_t *)"u\0\0\0\0\0\1\0\0", 9}};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        AUTO(model) model = rotating_history(100, 1000);
        overwrite(model, DB_UPDATES, KEYS[i], bytes_of_text("junk"));
        model_reopen(model);
        g_assert_cmpint(ask_everything(model), ==, -EIO);
        g_assert_cmpint(index_fold(model->index, 1000), ==, -EIO);
        g_assert_cmpuint(model_verify(model).of_kind[INDEX_DAMAGED], ==, 1);
        model_rebuild(model, 1000, 1);
        g_assert_cmpint(ask_everything(model), ==, 0);
        g_assert_cmpuint(model_verify(model).total, ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/index/empty", test_empty);
    g_test_add_func("/index/format", test_format);
    g_test_add_func("/index/point-reads-a-path", test_point_reads_a_path);
    g_test_add_func("/index/small-scope-is-cheap", test_small_scope_is_cheap);
    g_test_add_func("/index/crowded-instants", test_crowded_instants);
    g_test_add_func("/index/thinned-blocks-join", test_thinned_blocks_join);
    g_test_add_func("/index/visitor-asks-again", test_visitor_asks_again);
    g_test_add_func("/index/revising-waits-for-the-fold", test_revising_waits_for_the_fold);
    g_test_add_func("/index/abandoned-rebuild", test_abandoned_rebuild);
    g_test_add_func("/index/verify-names-intervals", test_verify_names_intervals);
    g_test_add_func("/index/damage", test_damage);
    g_test_add_func("/index/rebuild-mends-the-updates", test_rebuild_mends_the_updates);
    return g_test_run();
}
