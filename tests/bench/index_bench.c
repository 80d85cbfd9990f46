/*
 * Times the index in-process, beside SQLite's R*Tree and a plain scan of RocksDB, and prints
 * tables.
 *
 *     index_bench [VERSIONS [short|long|mixed]]
 *
 * Queries are timed as the thread's CPU time, and every method must give the same rows.
 */
#include "lib/codec.h"
#include "tests/index_model.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#define START (INT64_C(1799000000) * SECOND)
#define STEP (SECOND / 100) /* the mean time between saves */
#define REQUIRE(condition) g_assert_true(condition)

enum {
    FILES_PER_DIRECTORY = 20,
    SAVES_PER_FOLD = 4096,
    PLAN_RUNS = 15,
    PEER_RUNS = 3,
};

static const struct workload {
    const char *name;
    size_t versions_per_file;
    unsigned skew; /* how much the saves favour a few files */
} WORKLOADS[] = {{"short", 1000, 1}, {"long", 10, 1}, {"mixed", 10, 6}};

/* The plans are methods too. PLAN_SCAN reads a key for each version. */
enum {
    METHOD_SQLITE = PLANS,
    METHODS
};

struct bench {
    struct model *model;
    int64_t last;
    sqlite3 *sqlite;
    sqlite3_stmt *select;
};

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double cpu(void)
{
    return seconds(CLOCK_THREAD_CPUTIME_ID);
}

static size_t save(struct model *model, size_t file, int64_t time)
{
    char name[32];
    int size = g_snprintf(name, sizeof name, "file%zu.c", file);
    uint64_t scope = 2 + file / FILES_PER_DIRECTORY * 2;
    return model_begin(model, time, scope, bytes_of(name, (size_t)size));
}

static size_t pick_file(GRand *random, size_t files, unsigned skew)
{
    double draw = g_rand_double(random), share = 1;
    for (unsigned i = 0; i < skew; i++)
        share *= draw;
    return (size_t)(share * (double)files);
}

static void make_history(struct bench *bench, const struct workload *workload, size_t versions)
{
    size_t files = MAX(versions / workload->versions_per_file, 1);
    g_autofree size_t *current = g_new(size_t, files);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double folding = 0, start = cpu();
    bench->last = START;
    for (size_t i = 0; i < versions; i++) {
        bench->last += g_rand_int_range(random, 1, 2 * STEP);
        size_t file = i < files ? i : pick_file(random, files, workload->skew);
        if (i >= files)
            model_end(bench->model, current[file], bench->last);
        current[file] = save(bench->model, file, bench->last);
        if (i % SAVES_PER_FOLD == SAVES_PER_FOLD - 1) {
            model_write(bench->model);
            folding -= cpu();
            model_fold(bench->model, bench->last);
            folding += cpu();
        }
    }
    model_write(bench->model);
    printf("\n## %s: %zu versions of %zu files\n\n", workload->name, versions, files);
    printf("CPU for each save: %.1f us to log, %.1f us to fold.\n",
           (cpu() - start - folding) * 1e6 / (double)versions, folding * 1e6 / (double)versions);
}

static double disk_size(const struct model *model)
{
    double size = 0;
    g_autoptr(GDir) directory = g_dir_open(model->directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(model->directory, name, NULL);
        struct stat status;
        if (g_str_has_suffix(name, ".sst") && stat(path, &status) == 0)
            size += (double)status.st_size;
    }
    return size;
}

static void compact(const struct model *model)
{
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        REQUIRE(db_compact(model->db, family) == 0);
}

static void fill_scan(struct model *model)
{
    for (size_t id = 0; id < model->intervals->len; id++) {
        const struct interval *row = model_at(model, id);
        WRITER(key, 16 + INTERVAL_NAME_MAX);
        put_time(&key, row->begin);
        put_u64(&key, row->scope);
        put_bytes(&key, row->name);
        WRITER(value, 17);
        put_time(&value, row->end);
        put_u64(&value, row->value);
        put_u8(&value, row->flags);
        db_put(model->batch, DB_HISTORY, written(&key), written(&value));
        if (id % SAVES_PER_FOLD == 0)
            model_write(model);
    }
    model_write(model);
    REQUIRE(db_compact(model->db, DB_HISTORY) == 0);
}

/* An R*Tree has 32-bit coordinates, so it narrows the search and exact columns settle it. */
static int64_t coarse(int64_t time)
{
    return time == TIME_NEVER ? INT32_MAX : (time - START) / STEP;
}

static sqlite3_stmt *prepare(const struct bench *bench, const char *sql)
{
    sqlite3_stmt *statement;
    REQUIRE(sqlite3_prepare_v2(bench->sqlite, sql, -1, &statement, NULL) == SQLITE_OK);
    return statement;
}

static void fill_sqlite(struct bench *bench)
{
    REQUIRE(sqlite3_open_v2(":memory:", &bench->sqlite, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                            NULL) == SQLITE_OK);
    REQUIRE(
        sqlite3_exec(bench->sqlite,
                     "CREATE VIRTUAL TABLE v USING rtree_i32(id, lo, hi, +b, +e, +flags, +name);"
                     "BEGIN",
                     NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_stmt *insert = prepare(bench, "INSERT INTO v VALUES (?, ?, ?, ?, ?, ?, ?)");
    for (size_t id = 0; id < bench->model->intervals->len; id++) {
        const struct interval *row = model_at(bench->model, id);
        int64_t numbers[] = {(int64_t)id, coarse(row->begin), coarse(row->end),
                             row->begin,  row->end,           row->flags};
        for (int i = 0; i < (int)G_N_ELEMENTS(numbers); i++)
            sqlite3_bind_int64(insert, i + 1, numbers[i]);
        sqlite3_bind_blob(insert, 7, row->name.data, (int)row->name.size, SQLITE_STATIC);
        REQUIRE(sqlite3_step(insert) == SQLITE_DONE);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    REQUIRE(sqlite3_exec(bench->sqlite, "COMMIT", NULL, NULL, NULL) == SQLITE_OK);
    bench->select = prepare(bench, "SELECT b, e, id, flags, name FROM v WHERE lo <= ? AND hi >= ?");
}

struct digest {
    uint64_t rows, sum;
};

static int digest_row(void *context, const struct interval *row)
{
    struct digest *digest = context;
    digest->rows++;
    digest->sum += ((uint64_t)row->begin ^ (uint64_t)row->end) + row->value + row->flags +
                   row->name.data[row->name.size - 3];
    return 0;
}

static void ask_sqlite(const struct bench *bench, struct window window, struct digest *digest)
{
    sqlite3_stmt *select = bench->select;
    sqlite3_bind_int64(select, 1, coarse(window.last));
    sqlite3_bind_int64(select, 2, coarse(window.first));
    while (sqlite3_step(select) == SQLITE_ROW) {
        struct interval row = {sqlite3_column_int64(select, 0), sqlite3_column_int64(select, 1)};
        row.value = (uint64_t)sqlite3_column_int64(select, 2);
        row.flags = (uint8_t)sqlite3_column_int(select, 3);
        row.name.data = sqlite3_column_blob(select, 4);
        row.name.size = (size_t)sqlite3_column_bytes(select, 4);
        if (window_meets(window, row.begin, row.end))
            digest_row(digest, &row);
    }
    sqlite3_reset(select);
}

static void ask_scan(const struct bench *bench, struct window window, struct digest *digest)
{
    AUTO(db_cursor) cursor = db_cursor_new(bench->model->db, NULL, DB_HISTORY, bytes_of("", 0));
    for (bool on = db_seek(cursor, bytes_of("", 0)); on; on = db_next(cursor)) {
        struct reader key = reader_of(db_cursor_key(cursor));
        struct reader value = reader_of(db_cursor_value(cursor));
        struct interval row = {.begin = get_time(&key), .end = get_time(&value)};
        row.scope = get_u64(&key);
        row.name = get_bytes(&key, reader_left(&key));
        row.value = get_u64(&value);
        row.flags = get_u8(&value);
        if (window_meets(window, row.begin, row.end))
            digest_row(digest, &row);
    }
}

/* Each question pays for its own snapshot and reader. */
static void ask_index(const struct bench *bench, struct window window, enum plan plan,
                      struct digest *digest)
{
    AUTO(db_snapshot) snapshot = db_snapshot_new(bench->model->db);
    AUTO(index_reader) reader = NULL;
    REQUIRE(index_reader_new(bench->model->index, snapshot, NULL, &reader) == 0);
    REQUIRE(index_live(reader, INDEX_ALL, window, plan, digest_row, digest) == 0);
}

static int double_compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double time_method(const struct bench *bench, unsigned method, struct window window,
                          struct digest *digest)
{
    *digest = (struct digest){0};
    double start = cpu();
    if (method == METHOD_SQLITE)
        ask_sqlite(bench, window, digest);
    else if (method == PLAN_SCAN)
        ask_scan(bench, window, digest);
    else
        ask_index(bench, window, method, digest);
    return (cpu() - start) * 1e3;
}

/* Runs the methods in [from, to) by turns, and gives the median of each in milliseconds. */
static void measure(const struct bench *bench, unsigned from, unsigned to, size_t runs,
                    struct window window, double ms[METHODS], struct digest digests[METHODS])
{
    double times[METHODS][PLAN_RUNS];
    for (size_t run = 0; run < runs; run++)
        for (unsigned method = from; method < to; method++) {
            if (to - from > 1) /* or it would pay for the caches that the one before it emptied */
                time_method(bench, method, window, &digests[method]);
            times[method][run] = time_method(bench, method, window, &digests[method]);
        }
    for (unsigned method = from; method < to; method++) {
        qsort(times[method], runs, sizeof(double), double_compare);
        ms[method] = times[method][runs / 2];
    }
}

static void print_row(const struct bench *bench, double position, double width)
{
    double span = (double)(bench->last - START);
    int64_t first = START + (int64_t)(span * position * (1 - width));
    struct window window = {first, first + (int64_t)(span * width)};
    double ms[METHODS];
    struct digest digests[METHODS];
    measure(bench, PLAN_AUTO, PLAN_SCAN, PLAN_RUNS, window, ms, digests);
    measure(bench, PLAN_SCAN, PLAN_SCAN + 1, PEER_RUNS, window, ms, digests);
    measure(bench, METHOD_SQLITE, METHODS, PEER_RUNS, window, ms, digests);
    for (unsigned method = 0; method < METHODS; method++)
        REQUIRE(digests[method].rows == digests[0].rows && digests[method].sum == digests[0].sum);
    double best = MIN(ms[PLAN_EPI], MIN(ms[PLAN_MRST], ms[PLAN_BOTH]));
    printf("| %g%% | %g%% | %" G_GUINT64_FORMAT " | %.3f | %.3f | %.3f | %.3f | %.2f | %.2f | %.1f "
           "| %.0f | %.0f |\n",
           position * 100, width * 100, digests[0].rows, ms[PLAN_EPI], ms[PLAN_MRST], ms[PLAN_BOTH],
           ms[PLAN_AUTO], ms[PLAN_AUTO] / best, ms[METHOD_SQLITE],
           ms[METHOD_SQLITE] / ms[PLAN_AUTO], ms[PLAN_SCAN], ms[PLAN_SCAN] / ms[PLAN_AUTO]);
}

static void print_plans(const struct bench *bench)
{
    static const double POSITIONS[] = {0.001, 0.5, 0.99, 1}, WIDTHS[] = {0, 0.001, 0.1};
    puts(
        "\nTimes are in ms.\n\n| At | Width | Rows | EPI | MRST | Both | Planner | / best | R*Tree "
        "| / planner | Scan | / planner |\n|---|---|---|---|---|---|---|---|---|---|---|---|");
    for (size_t i = 0; i < G_N_ELEMENTS(POSITIONS); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(WIDTHS); j++)
            print_row(bench, POSITIONS[i], WIDTHS[j]);
    putchar('\n');
}

static void print_rebuilds(const struct bench *bench)
{
    for (unsigned jobs = 1; jobs <= 2; jobs++) {
        double start = seconds(CLOCK_MONOTONIC), busy = seconds(CLOCK_PROCESS_CPUTIME_ID);
        double serial = cpu();
        model_rebuild(bench->model, bench->last, jobs);
        serial = cpu() - serial;
        busy = seconds(CLOCK_PROCESS_CPUTIME_ID) - busy;
        double taken = seconds(CLOCK_MONOTONIC) - start;
        printf(
            "Rebuild, %u at work: %.0f versions a second, on %.1f cores; %.0f%% of it is serial.\n",
            jobs, bench->model->intervals->len / taken, busy / taken, 100 * serial / busy);
    }
}

static void run(const struct workload *workload, size_t versions)
{
    AUTO(model) model = model_new();
    struct bench bench = {model};
    make_history(&bench, workload, versions);
    compact(model);
    printf("On disk: %.0f bytes for each version.\n", disk_size(model) / (double)versions);
    fill_scan(model);
    fill_sqlite(&bench);
    print_plans(&bench);
    sqlite3_finalize(bench.select);
    sqlite3_close(bench.sqlite);
    print_rebuilds(&bench);
}

int main(int argc, char **argv)
{
    guint64 versions = 1000000;
    bool valid = argc < 2 || g_ascii_string_to_unsigned(argv[1], 10, 1, 100000000, &versions, NULL);
    bool ran = false;
    for (size_t i = 0; valid && i < G_N_ELEMENTS(WORKLOADS); i++) {
        if (argc < 3 || g_str_equal(argv[2], WORKLOADS[i].name)) {
            run(&WORKLOADS[i], versions);
            ran = true;
        }
    }
    if (!ran)
        fputs("usage: index_bench [VERSIONS [short|long|mixed]]\n", stderr);
    return ran ? 0 : 2;
}
