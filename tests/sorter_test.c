/* The sorter against a plain sort, in memory and through one or several rounds of merging. */
#include "lib/sorter.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

struct record {
    int64_t time;
    GBytes *bytes;
};

struct shape {
    const char *name;
    unsigned count, longest;
    int time_bits; /* 0 makes all times equal, and -1 makes them ascend */
    size_t memory;
};

static const struct shape shapes[] = {
    {"/sorter/empty", 0, 8, 64, 1 << 20},
    {"/sorter/three", 3, 8, 64, 1 << 20},
    {"/sorter/any-times", 30000, 8, 64, 1 << 24},
    {"/sorter/many-ties", 30000, 3, 7, 1 << 24},
    {"/sorter/one-time", 5000, 6, 0, 1 << 24},
    {"/sorter/in-order", 5000, 6, -1, 1 << 24},
    {"/sorter/spilled", 30000, 60, 12, 1 << 19},
    {"/sorter/merged-in-rounds", 30000, 8, 10, 4096},
    {"/sorter/records-larger-than-memory", 40, 100000, 2, 1},
};

static int record_compare(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return g_bytes_compare(a->bytes, b->bytes);
}

static void record_clear(void *record)
{
    g_bytes_unref(((struct record *)record)->bytes);
}

static struct record random_record(GRand *random, const struct shape *shape, unsigned index)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32;
    bits |= g_rand_int(random);
    int64_t time = shape->time_bits < 0 ? index : 0;
    if (shape->time_bits > 0)
        time = (int64_t)bits >> (64 - shape->time_bits);
    size_t size = g_rand_int(random) % (shape->longest + 1);
    uint8_t *data = g_malloc(size + 1);
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)(g_rand_int(random) % 4 * 85);
    return (struct record){time, g_bytes_new_take(data, size)};
}

static struct bytes record_bytes(const struct record *record)
{
    return bytes_of(g_bytes_get_data(record->bytes, NULL), g_bytes_get_size(record->bytes));
}

static void expect_records(struct sorter *sorter, const GArray *records, unsigned count)
{
    int64_t time;
    struct bytes bytes;
    g_assert_cmpint(sorter_rewind(sorter), ==, 0);
    for (unsigned i = 0; i < count; i++) {
        const struct record *record = &g_array_index(records, struct record, i);
        g_assert_cmpint(sorter_next(sorter, &time, &bytes), ==, 1);
        g_assert_cmpint(time, ==, record->time);
        g_assert_cmpint(bytes_compare(bytes, record_bytes(record)), ==, 0);
    }
    for (int i = 0; i < 2 && count == records->len; i++)
        g_assert_cmpint(sorter_next(sorter, &time, &bytes), ==, 0);
}

static void test_shape(const void *data)
{
    const struct shape *shape = data;
    g_autofree char *directory = g_dir_make_tmp("sorter-XXXXXX", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct record));
    g_array_set_clear_func(records, record_clear);
    AUTO(sorter) sorter = sorter_new(directory, shape->memory);
    for (unsigned i = 0; i < shape->count; i++) {
        struct record record = random_record(random, shape, i);
        g_array_append_val(records, record);
        g_assert_cmpint(sorter_add(sorter, record.time, record_bytes(&record)), ==, 0);
    }
    g_array_sort(records, record_compare);

    expect_records(sorter, records, shape->count / 2);
    expect_records(sorter, records, shape->count);
    expect_records(sorter, records, shape->count);
    g_assert_cmpint(rmdir(directory), ==, 0);
}

static void expect_failure(const char *directory, int expected)
{
    AUTO(sorter) sorter = sorter_new(directory, 1000);
    int error = 0;
    for (int i = 0; i < 10000 && !error; i++)
        error = sorter_add(sorter, i, bytes_of_text("record"));
    g_assert_cmpint(error, ==, expected);
    g_assert_nonnull(strstr(failure(error), directory));
    g_assert_cmpint(sorter_rewind(sorter), ==, expected);
}

static void test_missing_directory(void)
{
    expect_failure("/nonexistent/directory", -ENOENT);
}

static void test_failed_write(void)
{
    struct rlimit usual;
    g_assert_cmpint(getrlimit(RLIMIT_FSIZE, &usual), ==, 0);
    g_assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    g_assert_cmpint(setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, usual.rlim_max}), ==, 0);
    expect_failure(g_get_tmp_dir(), -EFBIG);
    g_assert_cmpint(setrlimit(RLIMIT_FSIZE, &usual), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        g_test_add_data_func(shapes[i].name, &shapes[i], test_shape);
    g_test_add_func("/sorter/missing-directory", test_missing_directory);
    g_test_add_func("/sorter/failed-write", test_failed_write);
    return g_test_run();
}
