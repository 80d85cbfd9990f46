/* Random operations on drafts, against plain arrays of bytes. */
#include "tests/content_fixture.h"

#include <unistd.h>

enum {
    FILES = 2,
    BLOCK = 4096
};

struct file {
    struct draft *draft;
    size_t size;
    uint8_t *bytes, *filled; /* both zero past `size` */
    struct content saved;
    uint8_t *saved_bytes;
};

static size_t capacity;

/* Sizes of every magnitude, often whole blocks. */
static size_t some_size(size_t limit)
{
    size_t magnitude = (size_t)2 << below(26), size = below(MIN(limit, magnitude) + 1);
    return below(3) ? size : size / BLOCK * BLOCK;
}

static size_t some_offset(const struct file *file)
{
    size_t offset = below(4) ? below(capacity) : MIN(file->size, capacity - 1);
    return below(3) ? offset : offset / BLOCK * BLOCK;
}

static void clear(struct file *file, size_t from, size_t to)
{
    if (from < to) {
        memset(file->bytes + from, 0, to - from);
        memset(file->filled + from, 0, to - from);
    }
}

static void try_write(struct file *file, size_t offset, size_t size)
{
    g_autofree uint8_t *data = below(2) ? random_bytes(size) : random_text(size);
    if (below(8) == 0)
        memset(data, 0, size);
    OK(draft_write(file->draft, offset, bytes_of(data, size)));
    memcpy(file->bytes + offset, data, size);
    memset(file->filled + offset, 1, size);
    file->size = size ? MAX(file->size, offset + size) : file->size;
}

static void try_copy(struct file *file, size_t offset, size_t size, const struct file *source)
{
    size_t from = below(2) ? offset : some_offset(source);
    size_t copied = from < source->size ? MIN(size, source->size - from) : 0;
    g_assert_cmpint(draft_copy(file->draft, offset, source->draft, from, size), ==, copied);
    memmove(file->bytes + offset, source->bytes + from, copied);
    memmove(file->filled + offset, source->filled + from, copied);
    file->size = copied ? MAX(file->size, offset + copied) : file->size;
}

static void try_read(const struct file *file, size_t offset, size_t size)
{
    g_autofree uint8_t *data = g_malloc(size + 1);
    size_t expected = offset < file->size ? MIN(size, file->size - offset) : 0;
    ssize_t got = draft_read(file->draft, offset, data, size);
    g_assert_cmpmem(data, got, file->bytes + offset, expected);
}

static void try_seek(const struct file *file, size_t offset, int whence)
{
    size_t at = offset / BLOCK * BLOCK;
    while (at < file->size && !memchr(file->filled + at, 1, BLOCK) == (whence == SEEK_DATA))
        at += BLOCK;
    int64_t expected = (int64_t)CLAMP(at, offset, file->size);
    if (offset >= file->size || (whence == SEEK_DATA && at >= file->size))
        expected = -ENXIO;
    g_assert_cmpint(draft_seek(file->draft, offset, whence), ==, expected);
}

static void try_save(struct file *file)
{
    size_t filled = 0;
    for (size_t i = 0; i < file->size; i++)
        filled += file->filled[i];
    g_assert_cmpuint(draft_filled(file->draft), >=, filled);

    struct content content;
    OK(draft_save(file->draft, &content));
    g_assert_cmpuint(content.filled, ==, filled);
    assert_holds(&content, file->bytes, file->size);
    assert_holds(&file->saved, file->saved_bytes, file->saved.size);

    bool equal;
    OK(content_equal(objects, &content, &file->saved, &equal));
    g_assert_cmpint(equal, ==,
                    file->size == file->saved.size &&
                        memcmp(file->bytes, file->saved_bytes, file->size) == 0);
    file->saved = content;
    memcpy(file->saved_bytes, file->bytes, file->size);
    if (below(2)) {
        draft_free(file->draft);
        file->draft = draft_new(objects, &content);
    }
}

static void step(struct file *file, const struct file *other)
{
    size_t offset = some_offset(file), size = some_size(capacity - offset), choice = below(32);
    if (choice < 12) {
        try_write(file, offset, size);
    } else if (choice < 15) {
        OK(draft_punch(file->draft, offset, size));
        clear(file, offset, offset + size);
    } else if (choice < 16) {
        OK(draft_resize(file->draft, offset));
        clear(file, offset, file->size);
        file->size = offset;
    } else if (choice < 19) {
        try_copy(file, offset, size, other);
    } else if (choice < 25) {
        try_read(file, offset, size);
    } else if (choice < 30) {
        try_seek(file, offset, below(2) ? SEEK_DATA : SEEK_HOLE);
    } else {
        try_save(file);
    }
    g_assert_cmpuint(draft_size(file->draft), ==, file->size);
}

static void run_model(size_t size, unsigned steps)
{
    capacity = size;
    struct file files[FILES];
    for (struct file *file = files; file < files + FILES; file++) {
        *file = (struct file){.draft = draft_new(objects, NULL),
                              .bytes = g_malloc0(2 * size + BLOCK),
                              .filled = g_malloc0(2 * size + BLOCK),
                              .saved_bytes = g_malloc0(size)};
        try_write(file, 0, size);
    }
    while (steps-- > 0) {
        struct file *file = &files[below(FILES)];
        step(file, &files[below(FILES)]);
    }
    for (struct file *file = files; file < files + FILES; file++) {
        try_save(file);
        struct content copy = save_bytes(file->bytes, file->size);
        bool equal;
        OK(content_equal(objects, &file->saved, &copy, &equal));
        g_assert_true(equal);
        draft_free(file->draft);
        g_free(file->bytes);
        g_free(file->filled);
        g_free(file->saved_bytes);
    }
}

static void test_tiny(void)
{
    run_model(20 * KIB, 30000);
}

static void test_middling(void)
{
    run_model(3 * MIB, 3000);
}

static void test_bulk(void)
{
    run_model(36 * MIB, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/draft-model/tiny", test_tiny);
    add_test("/draft-model/middling", test_middling);
    add_test("/draft-model/bulk", test_bulk);
    return g_test_run();
}
