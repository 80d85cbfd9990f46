/* The record of removals, which no command shows. */
#include "store/private.h"
#include "store/rewrites.h"

static void record(struct store *store, int64_t first, int64_t step, unsigned count)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(int64_t));
    for (int64_t time = first; count-- > 0; time += step)
        g_array_append_val(times, time);
    AUTO(db_batch) batch = db_batch_new(store->db);
    g_assert_cmpint(rewrites_put(store, batch, times, 1), ==, 0);
    g_assert_cmpint(db_write(batch), ==, 0);
}

static bool covers(struct store *store, uint64_t serial, int64_t time)
{
    g_autoptr(GArray) windows = NULL;
    uint64_t latest;
    g_assert_cmpint(rewrites_since(store, NULL, serial, &latest, &windows), ==, 0);
    for (guint i = 0; i < windows->len; i++)
        if (window_holds(g_array_index(windows, struct window, i), time))
            return true;
    return false;
}

static void test_ranges(void)
{
    g_autofree char *path = g_dir_make_tmp(NULL, NULL);
    struct store *store;
    g_assert_cmpint(store_open(path, true, &store), ==, 0);
    g_assert_false(covers(store, 0, 0));
    record(store, -1000000 * SECOND, 0, 1);
    record(store, 0, 3 * SECOND, 5000);
    g_assert_cmpint(store_close(store), ==, 0);

    g_assert_cmpint(store_open(path, false, &store), ==, 0);
    for (int64_t i = 0; i < 5000; i++)
        g_assert_true(covers(store, 1, i * 3 * SECOND));
    g_assert_true(covers(store, 0, -1000000 * SECOND));
    g_assert_false(covers(store, 1, -1000000 * SECOND));
    g_assert_false(covers(store, 0, -500000 * SECOND));
    g_assert_false(covers(store, 2, 0));
    g_assert_cmpint(store_close(store), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rewrites/ranges", test_ranges);
    return g_test_run();
}
