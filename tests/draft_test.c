/* What drafts cost, and how they fail. */
#include "tests/content_fixture.h"

#include "store/objects_internal.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

static struct content save(struct draft *draft)
{
    struct content content;
    OK(draft_save(draft, &content));
    return content;
}

static void test_small_file(void)
{
    g_autofree uint8_t *text = random_text(100 * KIB);
    struct content content = save_bytes(text, 100 * KIB);
    g_assert_cmpuint(stored_count(), ==, 1);
    g_assert_cmpuint(stored_size(), <, 60 * KIB);

    reopen();
    size_t logged = disk_size(".log");
    AUTO(draft) draft = draft_new(objects, &content);
    g_assert_cmpuint(save(draft).root, ==, content.root);
    g_assert_cmpuint(save_bytes(text, 100 * KIB).root, ==, content.root);
    g_assert_cmpuint(disk_size(".log"), ==, logged);
    g_assert_cmpuint(save_bytes("other", 5).root, ==, content.root + 1);
    g_assert_cmpuint(save_bytes("", 0).root, ==, 0);
}

static void assert_record(uint64_t id, const char *hex)
{
    struct object_key key = object_key(id);
    AUTO(db_value) value = NULL;
    OK(db_get(db, NULL, DB_OBJECTS, KEY_BYTES(key), &value));
    struct bytes record = db_value_bytes(value);
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < record.size; i++)
        g_string_append_printf(text, "%02x", record.data[i]);
    g_assert_cmpstr(text->str, ==, hex);
}

/* The digests are those that `b2sum -l 256` gives. */
static void test_format(void)
{
    AUTO(draft) draft = draft_new(objects, NULL);
    OK(draft_write(draft, 0, bytes_of_text("abc")));
    OK(draft_write(draft, 103, bytes_of_text("abc")));
    g_assert_cmpuint(save(draft).root, ==, 2);
    assert_record(1, "00bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319616263");
    assert_record(
        2, "039fd02494b2f296c1e048c8c92268a4fe06f6db2653a64215b9b4f69e8c63cd75010602c9010600");
}

static void test_huge_file(void)
{
    g_autofree uint8_t *data = random_bytes(5 * MIB + 1);
    AUTO(draft) draft = draft_new(objects, NULL);
    OK(draft_write(draft, 0, bytes_of(data, 5 * MIB + 1)));
    for (uint64_t size; (size = draft_size(draft)) < 10 * GIB;)
        g_assert_cmpint(draft_copy(draft, size, draft, 0, size), ==, size);
    struct content whole = save(draft);
    g_assert_cmpuint(stored_size(), <, 5 * MIB + 200 * KIB);

    size_t before = stored_size();
    OK(draft_write(draft, whole.size, bytes_of_text("a line\n")));
    save(draft);
    g_assert_cmpuint(stored_size() - before, <, 8 * KIB);

    before = stored_size();
    OK(draft_write(draft, 7 * GIB, bytes_of(data, 4096)));
    save(draft);
    g_assert_cmpuint(stored_size() - before, <, 72 * KIB);

    before = stored_size();
    OK(draft_write(draft, 7 * GIB, bytes_of(data + 1, 4096)));
    OK(draft_resize(draft, whole.size));
    struct content changed = save(draft);
    g_assert_cmpuint(stored_size() - before, <, 16 * KIB);

    uint8_t page[4096];
    g_assert_cmpint(draft_read(draft, 7 * GIB, page, sizeof page), ==, sizeof page);
    g_assert_cmpmem(page, sizeof page, data + 1, sizeof page);
    bool equal;
    OK(content_equal(objects, &whole, &changed, &equal));
    g_assert_false(equal);
}

static void test_saved_line_by_line(void)
{
    g_autofree uint8_t *data = random_bytes(2 * MIB);
    AUTO(draft) draft = draft_new(objects, NULL);
    struct content content;
    for (size_t at = 0; at < 2 * MIB; at += 512) {
        OK(draft_write(draft, at, bytes_of(data + at, 512)));
        content = save(draft);
    }
    assert_holds(&content, data, 2 * MIB);
    AUTO(object) root = NULL;
    OK(objects_load(objects, ref_of(&content), &root));
    g_assert_cmpuint(root->ref.height, ==, 2);
    g_assert_cmpuint(root->length, <=, 8);
}

static void test_shifted_bulk(void)
{
    g_autofree uint8_t *data = random_bytes(40 * MIB);
    struct content content = save_bytes(data + 3, 40 * MIB - 3);
    g_assert_cmpuint(disk_size(".log"), <, MIB);

    size_t before = stored_size();
    struct content shifted = save_bytes(data, 40 * MIB);
    g_assert_cmpuint(stored_size() - before, <, 100 * KIB);
    reopen();
    assert_holds(&content, data + 3, 40 * MIB - 3);
    assert_holds(&shifted, data, 40 * MIB);
}

static void test_sparse(void)
{
    AUTO(draft) draft = draft_new(objects, NULL);
    OK(draft_resize(draft, TIB));
    struct content empty = save(draft);
    g_assert_cmpuint(empty.root, ==, 0);

    OK(draft_write(draft, TIB / 2 + 10, bytes_of("\0", 1)));
    struct content content = save(draft);
    g_assert_cmpuint(content.filled, ==, 1);
    g_assert_cmpuint(stored_size(), <, 100);
    g_assert_cmpint(draft_seek(draft, 0, SEEK_DATA), ==, TIB / 2);
    g_assert_cmpint(draft_seek(draft, TIB / 2, SEEK_HOLE), ==, TIB / 2 + 4096);
    g_assert_cmpint(draft_seek(draft, TIB / 2 + 4096, SEEK_DATA), ==, -ENXIO);
    bool equal;
    OK(content_equal(objects, &empty, &content, &equal));
    g_assert_true(equal);
}

static void test_limits(void)
{
    AUTO(draft) draft = draft_new(objects, NULL);
    g_assert_cmpint(draft_resize(draft, CONTENT_SIZE_MAX + 1), ==, -EFBIG);
    g_assert_cmpint(draft_write(draft, UINT64_MAX, bytes_of_text("xy")), ==, -EFBIG);
    g_assert_cmpint(draft_write(draft, CONTENT_SIZE_MAX - 1, bytes_of_text("xy")), ==, -EFBIG);
    g_assert_cmpuint(draft_size(draft), ==, 0);

    OK(draft_write(draft, 0, bytes_of_text("x")));
    for (uint64_t size = 1; size < CONTENT_SIZE_MAX; size *= 2)
        g_assert_cmpint(draft_copy(draft, size, draft, 0, size), ==, size);
    g_assert_cmpint(draft_copy(draft, 1, draft, 0, UINT64_MAX), ==, -EFBIG);
    struct content content = save(draft);
    g_assert_cmpuint(content.filled, ==, CONTENT_SIZE_MAX);
    char last[2];
    g_assert_cmpint(draft_read(draft, CONTENT_SIZE_MAX - 1, last, 2), ==, 1);
    g_assert_cmpint(last[0], ==, 'x');
    g_autoptr(GBytes) bytes = NULL;
    g_assert_cmpint(content_load(objects, &content, &bytes), ==, -EFBIG);
}

static void test_memory_is_bounded(void)
{
    g_autofree uint8_t *data = random_bytes(MIB);
    struct draft *drafts[150];
    for (size_t i = 0; i < G_N_ELEMENTS(drafts); i++) {
        drafts[i] = draft_new(objects, NULL);
        OK(draft_write(drafts[i], 0, bytes_of(data + i, MIB - i)));
        g_assert_cmpuint(objects->unsaved, <, 80 * MIB);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(drafts); i++) {
        struct content content = save(drafts[i]);
        assert_holds(&content, data + i, MIB - i);
        draft_free(drafts[i]);
    }
    g_assert_cmpuint(objects->unsaved, ==, 0);
}

/* Has the writing of tables fail. Returns the limit to go back to. */
static struct rlimit refuse_large_files(void)
{
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, usual.rlim_max});
    return usual;
}

/* What is left of the chunks that they cut makes several groups, each stored by a thread. */
static void test_scattered_writes(void)
{
    g_autofree uint8_t *data = random_bytes(32 * MIB);
    struct content content = save_bytes(data, 32 * MIB);
    AUTO(draft) draft = draft_new(objects, &content);
    for (size_t at = 0; at < 32 * MIB; at += 20 * KIB) {
        data[at] ^= 1;
        OK(draft_write(draft, at, bytes_of(data + at, 1)));
    }
    struct rlimit usual = refuse_large_files();
    int error = draft_save(draft, &content);
    setrlimit(RLIMIT_FSIZE, &usual);
    g_assert_cmpint(error, ==, -EIO);
    g_assert_nonnull(strstr(failure(error), strerror(EFBIG)));

    content = save(draft);
    assert_holds(&content, data, 32 * MIB);
}

static void test_failed_save_keeps_the_draft(void)
{
    g_autofree uint8_t *data = random_bytes(100 * MIB);
    struct rlimit usual = refuse_large_files();

    AUTO(draft) draft = draft_new(objects, NULL);
    size_t size = 0;
    while (size < 99 * MIB && draft_write(draft, size, bytes_of(data + size, MIB)) == 0)
        size += MIB;
    struct content content;
    int error = draft_save(draft, &content);
    setrlimit(RLIMIT_FSIZE, &usual);
    g_assert_cmpint(error, ==, -EIO);
    g_assert_cmpuint(size, <, 90 * MIB);
    g_assert_cmpuint(draft_size(draft), ==, size);

    OK(draft_write(draft, size, bytes_of(data + size, MIB)));
    content = save(draft);
    assert_holds(&content, data, size + MIB);
}

static void test_damaged_table(void)
{
    g_autofree uint8_t *data = random_bytes(6 * MIB);
    g_autofree uint8_t *read = g_malloc(MIB);
    struct content content = save_bytes(data, 6 * MIB);
    damage_tables(5 * MIB / 2);

    AUTO(draft) draft = draft_new(objects, &content);
    unsigned failures = 0;
    for (size_t at = 0; at < 6 * MIB; at += MIB) {
        ssize_t size = draft_read(draft, at, read, MIB);
        if (size == -EIO)
            failures++;
        else
            g_assert_cmpmem(read, size, data + at, MIB);
    }
    g_assert_true(failures == 1 || failures == 2);
    content = save_bytes(data, 6 * MIB);
    assert_holds(&content, data, 6 * MIB);
}

static void test_damaged_last_object(void)
{
    g_autofree uint8_t *data = random_bytes(5 * MIB);
    struct bytes chunks[20];
    uint64_t ids[20];
    for (size_t i = 0; i < 20; i++)
        chunks[i] = bytes_of(data + i * OBJECT_SIZE_MAX, OBJECT_SIZE_MAX);
    OK(objects_put(objects, false, chunks, 20, ids));
    damage_tables(5 * MIB - 100 * KIB);
    g_assert_cmpuint(save_bytes(chunks[19].data, chunks[19].size).root, ==, ids[19] + 1);
}

/* RocksDB's checksums guard the bytes. This is about what gets past them. */
static void test_malformed_records(void)
{
    AUTO(edits) edits = edits_new(3, 300 * KIB);
    store_deltas(edits);
    g_autofree uint8_t *read = g_malloc(edits->size);
    size_t count = stored_count(), failures = 0;
    for (unsigned round = 0; round < 1500; round++) {
        uint64_t id = 1 + below(count);
        size_t offset = below(4) ? 33 + below(20) : 0;
        damage(id, offset);
        AUTO(draft) draft = draft_new(objects, &edits->contents[0]);
        ssize_t size = draft_read(draft, 0, read, edits->size);
        g_assert_true(size == -EIO || size == (ssize_t)edits->size);
        failures += size == -EIO;
        damage(id, offset);
    }
    g_assert_cmpuint(failures, >, 500);

    struct content longer = edits->contents[0];
    longer.size++;
    g_autoptr(GBytes) bytes = NULL;
    g_assert_cmpint(content_load(objects, &longer, &bytes), ==, -EIO);
    lose(1);
    g_assert_cmpint(content_load(objects, &edits->contents[0], &bytes), ==, -EIO);
}

enum {
    THREADS = 4,
    STRIPE = 64 << 10,
    STRIPES = 600
};

struct striper {
    struct draft *draft;
    const uint8_t *data;
    atomic_size_t next;
};

static void *write_stripes(void *context)
{
    struct striper *striper = context;
    g_autofree uint8_t *read = g_malloc(STRIPE);
    for (size_t stripe; (stripe = striper->next++) < STRIPES;) {
        size_t at = stripe * STRIPE;
        OK(draft_write(striper->draft, at, bytes_of(striper->data + at, STRIPE)));
        ssize_t size = draft_read(striper->draft, at, read, STRIPE);
        g_assert_cmpmem(read, size, striper->data + at, STRIPE);
        if (stripe > 400 && stripe % 20 == 0)
            save(striper->draft);
    }
    return NULL;
}

static void test_threads(void)
{
    g_autofree uint8_t *data = random_bytes(STRIPES * STRIPE);
    AUTO(draft) draft = draft_new(objects, NULL);
    struct striper striper = {draft, data};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, write_stripes, &striper);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    struct content content = save(draft);
    assert_holds(&content, data, STRIPES * STRIPE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/draft/small-file", test_small_file);
    add_test("/draft/format", test_format);
    add_test("/draft/huge-file", test_huge_file);
    add_test("/draft/saved-line-by-line", test_saved_line_by_line);
    add_test("/draft/shifted-bulk", test_shifted_bulk);
    add_test("/draft/sparse", test_sparse);
    add_test("/draft/limits", test_limits);
    add_test("/draft/memory-is-bounded", test_memory_is_bounded);
    add_test("/draft/scattered-writes", test_scattered_writes);
    add_test("/draft/failed-save-keeps-the-draft", test_failed_save_keeps_the_draft);
    add_test("/draft/damaged-table", test_damaged_table);
    add_test("/draft/damaged-last-object", test_damaged_last_object);
    add_test("/draft/malformed-records", test_malformed_records);
    add_test("/draft/threads", test_threads);
    return g_test_run();
}
