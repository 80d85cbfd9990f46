#include "tests/content_fixture.h"

#include "store/deltas.h"
#include "store/objects_internal.h"

#include <glib/gstdio.h>

struct db *db;
struct objects *objects;
GRand *dice;
static char *directory;

static void open_all(void)
{
    OK(db_open(directory, true, &db));
    OK(objects_open(db, &objects));
}

static void close_all(void)
{
    objects_close(objects);
    db_close(db);
}

void reopen(void)
{
    close_all();
    open_all();
}

static GPtrArray *files_ending(const char *suffix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    return paths;
}

static void remove_directory(void)
{
    g_autoptr(GPtrArray) paths = files_ending("");
    for (unsigned i = 0; i < paths->len; i++)
        g_unlink(paths->pdata[i]);
    g_rmdir(directory);
}

static void run(const void *test)
{
    directory = g_dir_make_tmp("pastfs-content-XXXXXX", NULL);
    dice = g_rand_new_with_seed(1);
    open_all();
    (*(void (*const *)(void))test)();
    close_all();
    remove_directory();
    g_rand_free(dice);
    g_free(directory);
}

void add_test(const char *name, void (*test)(void))
{
    g_test_add_data_func_full(name, g_memdup2((const void *)&test, sizeof test), run, g_free);
}

size_t below(size_t limit)
{
    return g_rand_int(dice) % limit;
}

uint8_t *random_bytes(size_t size)
{
    uint32_t *words = g_new0(uint32_t, size / 4 + 1);
    for (size_t i = 0; i <= size / 4; i++)
        words[i] = g_rand_int(dice);
    return (uint8_t *)words;
}

uint8_t *random_text(size_t size)
{
    uint8_t *text = random_bytes(size);
    for (size_t i = 0; i < size; i++)
        text[i] = "etaoinshrdlu  \n."[text[i] % 16];
    return text;
}

struct content save_bytes(const void *data, size_t size)
{
    struct content content;
    AUTO(draft) draft = NULL;
    OK(draft_of_bytes(objects, bytes_of(data, size), &content, &draft));
    return content;
}

void assert_holds(const struct content *content, const void *data, size_t size)
{
    g_autoptr(GBytes) bytes = NULL;
    OK(content_load(objects, content, &bytes));
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), data, size);
}

static size_t add_up(bool sizes)
{
    AUTO(db_cursor) cursor = db_cursor_new(db, NULL, DB_OBJECTS, bytes_of_text(""));
    struct object_key first = object_key(1);
    size_t sum = 0;
    for (bool on = db_seek(cursor, KEY_BYTES(first)); on; on = db_next(cursor))
        sum += sizes ? db_cursor_value(cursor).size : 1;
    OK(db_cursor_error(cursor));
    return sum;
}

size_t stored_count(void)
{
    return add_up(false);
}

size_t stored_size(void)
{
    return add_up(true);
}

void damage(uint64_t id, size_t offset)
{
    struct object_key key = object_key(id);
    AUTO(db_value) value = NULL;
    OK(db_get(db, NULL, DB_OBJECTS, KEY_BYTES(key), &value));
    struct bytes record = db_value_bytes(value);
    g_autofree uint8_t *changed = g_memdup2(record.data, record.size);
    changed[offset % record.size] ^= 0x55;

    AUTO(db_batch) batch = db_batch_new(db);
    db_put(batch, DB_OBJECTS, KEY_BYTES(key), bytes_of(changed, record.size));
    OK(db_write(batch));
    object_cache_clear(objects->cache);
}

void lose(uint64_t id)
{
    struct object_key key = object_key(id);
    AUTO(db_batch) batch = db_batch_new(db);
    db_delete(batch, DB_OBJECTS, KEY_BYTES(key));
    OK(db_write(batch));
    object_cache_clear(objects->cache);
}

void damage_tables(size_t offset)
{
    reopen(); /* which leaves nothing in the log */
    close_all();
    g_autoptr(GPtrArray) paths = files_ending(".sst");
    for (unsigned i = 0; i < paths->len; i++) {
        g_autofree char *data = NULL;
        gsize size;
        g_assert_true(g_file_get_contents(paths->pdata[i], &data, &size, NULL));
        if (size <= offset)
            continue;
        data[offset] ^= -1;
        g_assert_true(g_file_set_contents(paths->pdata[i], data, size, NULL));
    }
    open_all();
}

bool on_disk(const void *data, size_t size)
{
    g_autoptr(GPtrArray) paths = files_ending("");
    for (unsigned i = 0; i < paths->len; i++) {
        g_autofree char *file = NULL;
        gsize length;
        if (g_file_get_contents(paths->pdata[i], &file, &length, NULL) &&
            memmem(file, length, data, size))
            return true;
    }
    return false;
}

size_t disk_size(const char *suffix)
{
    g_autoptr(GPtrArray) paths = files_ending(suffix);
    size_t size = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        GStatBuf status;
        size += g_stat(paths->pdata[i], &status) == 0 ? status.st_size : 0;
    }
    return size;
}

struct edits *edits_new(size_t count, size_t size)
{
    struct edits *edits = g_new(struct edits, 1);
    *edits = (struct edits){count, size, g_new(uint8_t *, count), g_new(struct content, count)};
    for (size_t i = 0; i < count; i++) {
        uint8_t *text = i ? g_memdup2(edits->texts[i - 1], size) : random_text(size);
        size_t at = below(size - 100);
        memmove(text + at + 10, text + at, size - at - 10);
        g_snprintf((char *)text + at, 10, "edit %zu", i);
        edits->texts[i] = text;
        edits->contents[i] = save_bytes(text, size);
    }
    return edits;
}

void edits_free(struct edits *edits)
{
    for (size_t i = 0; i < edits->count; i++)
        g_free(edits->texts[i]);
    g_free(edits->texts);
    g_free(edits->contents);
    g_free(edits);
}

void store_deltas(const struct edits *edits)
{
    for (size_t i = 1; i < edits->count; i++)
        OK(deltas_store(objects, &edits->contents[i - 1], &edits->contents[i]));
}
