/* The database on its own, at moments that a test of the mount cannot arrange. */
#include "lib/db.h"
#include "lib/db_logs.h"
#include "lib/files.h"
#include "tests/ok.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SECRET "bytes that must leave the disk"

enum {
    POLL_MICROSECONDS = 1000,
    SWITCH_MICROSECONDS = 50000, /* from when RocksDB creates a log until it has taken it up */
};

static char *directory;
static atomic_bool hold_next_table, table_is_held;

static bool is_table(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    return path && g_str_has_suffix(path, ".sst");
}

static uint64_t newest_log(void)
{
    uint64_t newest = 0;
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, LOG_SUFFIX))
            newest = MAX(newest, g_ascii_strtoull(name, NULL, 10));
    return newest;
}

/* RocksDB calls this one. It can keep a flush from ending until another log has been started. */
int fdatasync(int fildes)
{
    if (is_table(fildes) && atomic_exchange(&hold_next_table, false)) {
        uint64_t log = newest_log();
        table_is_held = true;
        while (newest_log() == log)
            g_usleep(POLL_MICROSECONDS);
        g_usleep(SWITCH_MICROSECONDS);
    }
    return (int)syscall(SYS_fdatasync, fildes);
}

static bool secret_is_on_disk(void)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_autofree char *data = NULL;
        size_t size;
        if (g_file_get_contents(path, &data, &size, NULL) &&
            memmem(data, size, SECRET, strlen(SECRET)))
            return true;
    }
    return false;
}

static void *flush_index(void *db)
{
    OK(db_flush(db, DB_EPI));
    return NULL;
}

static void test_expunging_beside_a_flush(void)
{
    AUTO(db) db = NULL;
    OK(db_open(directory, true, &db));
    AUTO(db_batch) batch = db_batch_new(db);
    struct bytes key = bytes_of_text("key");
    db_put(batch, DB_EPI, key, bytes_of_text("row"));
    OK(db_write(batch));

    hold_next_table = true;
    GThread *flusher = g_thread_new("flusher", flush_index, db);
    while (!table_is_held)
        g_usleep(POLL_MICROSECONDS);

    db_put(batch, DB_OBJECTS, key, bytes_of_text(SECRET));
    OK(db_write(batch));
    db_delete(batch, DB_OBJECTS, key);
    OK(db_write(batch));
    g_assert_true(secret_is_on_disk());

    OK(db_expunge_content(db));
    g_assert_false(secret_is_on_disk());
    g_thread_join(flusher);
    AUTO(db_value) row = NULL;
    OK(db_get(db, NULL, DB_EPI, key, &row));
}

/* As a crash leaves it in the middle of the first write since a flush. */
static void tear_newest_log(void)
{
    static const char torn[] = "\1\2\3\4\xff\1\1" SECRET;
    g_autofree char *path = g_strdup_printf("%s/%06" PRIu64 LOG_SUFFIX, directory, newest_log());
    g_assert_true(g_file_set_contents(path, torn, sizeof torn, NULL));
}

static void test_expunging_after_a_torn_write(void)
{
    AUTO(db) db = NULL;
    OK(db_open(directory, true, &db));
    g_clear_pointer(&db, db_close);
    tear_newest_log();

    OK(db_open(directory, false, &db));
    OK(db_expunge_content(db));
    g_assert_false(secret_is_on_disk());
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    directory = g_dir_make_tmp("db-XXXXXX", NULL);
    g_assert_nonnull(directory);
    g_test_add_func("/db/expunging drops a log that another family's flush held on to",
                    test_expunging_beside_a_flush);
    g_test_add_func("/db/expunging leaves no log from before a crash",
                    test_expunging_after_a_torn_write);
    int status = g_test_run();
    remove_tree(directory);
    g_free(directory);
    return status;
}
