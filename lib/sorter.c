/*
 * An external merge sort. Records gather in a batch; a batch that outgrows the memory is sorted and
 * appended to the spill file as a run, and the runs are merged as they are read.
 *
 * 1. The spill file has no name, so nothing is left behind however the process ends.
 * 2. Once anything has spilled, rewinding spills the rest: records come from the batch or from the
 *    file, never from both.
 * 3. Each run being merged takes a block of memory. Runs past the number that fits are first merged
 *    into longer ones.
 * 4. After a failed write, every call fails.
 */
#include "lib/sorter.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 32 * 1024,
    FEW_ITEMS = 16, /* up to here, insertion beats dealing into buckets */
    BUCKET_BITS_MAX = 11,
    LOOK_AHEAD = 12, /* sorted records lie scattered, so each is fetched before its turn */
    SCANT_ROOM = 1 << 30,
};

/* A record of the batch. */
struct item {
    int64_t time;
    size_t offset, size;
};

/* What precedes a record's bytes in the spill file. */
struct header {
    int64_t time;
    size_t size;
};

/* A sorted stretch of the spill file. */
struct run {
    off_t start, end;
};

/* A place in a run. */
struct cursor {
    struct run unread;
    GString *block;
    size_t taken; /* bytes of the block */
    int64_t time;
    struct bytes record;
};

struct sorter {
    char *directory;
    size_t memory;
    bool reading;
    int error;

    GString *bytes; /* the batch */
    struct item *items;
    size_t count, capacity, next;

    FILE *spill;
    GArray *runs;
    struct cursor *heap; /* the least record first */
    size_t heap_size;
    bool top_taken;
};

static struct bytes item_record(const struct item *item, const char *bytes)
{
    return bytes_of(bytes + item->offset, item->size);
}

static inline int item_compare(const void *left, const void *right, void *bytes)
{
    const struct item *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return bytes_compare(item_record(a, bytes), item_record(b, bytes));
}

static void sort_few(struct item *items, size_t count, char *bytes)
{
    for (size_t i = 1; i < count; i++) {
        struct item item = items[i];
        size_t at = i;
        for (; at > 0 && item_compare(&item, &items[at - 1], bytes) < 0; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Deals the items into buckets by time, several times faster than comparing them. */
static void sort_items(struct item *items, struct item *spare, size_t count, char *bytes)
{
    if (count <= FEW_ITEMS) {
        sort_few(items, count, bytes);
        return;
    }
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, items[i].time);
        most = MAX(most, items[i].time);
    }
    if (least == most) {
        qsort_r(items, count, sizeof *items, item_compare, bytes);
        return;
    }

    uint64_t base = (uint64_t)least, span = (uint64_t)most - base;
    int bits = MIN((int)g_bit_storage(count), BUCKET_BITS_MAX);
    int shift = MAX(64 - __builtin_clzll(span) - bits, 0);
    size_t buckets = (span >> shift) + 1;
    g_autofree size_t *edge = g_new0(size_t, buckets + 1);
    for (size_t i = 0; i < count; i++)
        edge[(((uint64_t)items[i].time - base) >> shift) + 1]++;
    for (size_t b = 1; b < buckets; b++)
        edge[b] += edge[b - 1];
    for (size_t i = 0; i < count; i++)
        spare[edge[((uint64_t)items[i].time - base) >> shift]++] = items[i];
    memcpy(items, spare, count * sizeof *items);

    for (size_t b = 0, start = 0; b < buckets; start = edge[b++])
        sort_items(items + start, spare, edge[b] - start, bytes);
}

static void sort_batch(struct sorter *sorter)
{
    struct item *items = sorter->items;
    size_t ordered = 1;
    while (ordered < sorter->count &&
           item_compare(&items[ordered - 1], &items[ordered], sorter->bytes->str) <= 0)
        ordered++;
    if (ordered >= sorter->count)
        return;
    g_autofree struct item *spare = g_new(struct item, sorter->count);
    sort_items(items, spare, sorter->count, sorter->bytes->str);
}

static int spill_failed(struct sorter *sorter)
{
    sorter->error = fail_errno("cannot use a temporary file in %s for sorting", sorter->directory);
    return sorter->error;
}

static uint64_t room_in(const char *directory)
{
    struct statvfs disk;
    return statvfs(directory, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

static int spill_open(struct sorter *sorter)
{
    uint64_t room = room_in(sorter->directory);
    if (room < SCANT_ROOM && room < room_in(g_get_tmp_dir())) {
        g_free(sorter->directory);
        sorter->directory = g_strdup(g_get_tmp_dir());
    }
    g_autofree char *path = g_build_filename(sorter->directory, "sort-XXXXXX", NULL);
    AUTO_FD fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 || unlink(path) != 0 || !(sorter->spill = fdopen(fd, "w")))
        return spill_failed(sorter);
    fd = -1;
    sorter->runs = g_array_new(false, false, sizeof(struct run));
    return 0;
}

static int spill_record(struct sorter *sorter, int64_t time, struct bytes record)
{
    struct header header = {time, record.size};
    if (fwrite_unlocked(&header, sizeof header, 1, sorter->spill) != 1 ||
        fwrite_unlocked(record.data, 1, record.size, sorter->spill) != record.size)
        return spill_failed(sorter);
    return 0;
}

/* Makes a run of what was written since `start`. */
static int spill_end_run(struct sorter *sorter, off_t start)
{
    if (fflush(sorter->spill) != 0)
        return spill_failed(sorter);
    struct run run = {start, ftello(sorter->spill)};
    g_array_append_val(sorter->runs, run);
    return 0;
}

static int spill_batch(struct sorter *sorter)
{
    expect_delay();
    if (!sorter->spill)
        TRY(spill_open(sorter));
    sort_batch(sorter);
    off_t start = ftello(sorter->spill);
    for (const struct item *item = sorter->items; item < sorter->items + sorter->count; item++)
        TRY(spill_record(sorter, item->time, item_record(item, sorter->bytes->str)));
    sorter->count = 0;
    g_string_truncate(sorter->bytes, 0);
    return spill_end_run(sorter, start);
}

/* Takes the next `size` bytes of the cursor's run. */
static int cursor_take(struct sorter *sorter, struct cursor *cursor, size_t size, struct bytes *out)
{
    GString *block = cursor->block;
    if (block->len - cursor->taken < size) {
        size_t kept = block->len - cursor->taken;
        size_t unread = (size_t)(cursor->unread.end - cursor->unread.start);
        size_t wanted = MIN(MAX(size, BLOCK_SIZE - 1) - kept, unread);
        g_string_erase(block, 0, (gssize)cursor->taken);
        g_string_set_size(block, kept + wanted);
        cursor->taken = 0;
        errno = 0;
        ssize_t got = pread(fileno(sorter->spill), block->str + kept, wanted, cursor->unread.start);
        if (got != (ssize_t)wanted || block->len < size)
            return spill_failed(sorter);
        cursor->unread.start += got;
    }
    *out = bytes_of(block->str + cursor->taken, size);
    cursor->taken += size;
    return 0;
}

static bool cursor_at_end(const struct cursor *cursor)
{
    return cursor->taken == cursor->block->len && cursor->unread.start == cursor->unread.end;
}

static int cursor_advance(struct sorter *sorter, struct cursor *cursor)
{
    struct header header;
    TRY(cursor_take(sorter, cursor, sizeof header, &cursor->record));
    memcpy(&header, cursor->record.data, sizeof header);
    cursor->time = header.time;
    return cursor_take(sorter, cursor, header.size, &cursor->record);
}

static bool cursor_before(const struct cursor *a, const struct cursor *b)
{
    return a->time != b->time ? a->time < b->time : bytes_compare(a->record, b->record) < 0;
}

static void merge_sift(struct sorter *sorter, size_t at)
{
    struct cursor *heap = sorter->heap, moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < sorter->heap_size; at = child) {
        if (child + 1 < sorter->heap_size && cursor_before(&heap[child + 1], &heap[child]))
            child++;
        if (!cursor_before(&heap[child], &moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static void merge_stop(struct sorter *sorter)
{
    while (sorter->heap_size > 0)
        g_string_free(sorter->heap[--sorter->heap_size].block, true);
    g_clear_pointer(&sorter->heap, g_free);
    sorter->top_taken = false;
}

/* Starts to merge the oldest `count` runs. */
static int merge_start(struct sorter *sorter, size_t count)
{
    merge_stop(sorter);
    sorter->heap = g_new(struct cursor, count);
    for (size_t i = 0; i < count; i++) {
        sorter->heap[sorter->heap_size++] =
            (struct cursor){g_array_index(sorter->runs, struct run, i), g_string_new(NULL)};
        TRY(cursor_advance(sorter, &sorter->heap[i]));
    }
    for (size_t i = count / 2; i-- > 0;)
        merge_sift(sorter, i);
    return 0;
}

static int merge_next(struct sorter *sorter, int64_t *time, struct bytes *record)
{
    struct cursor *top = sorter->heap;
    if (sorter->top_taken) {
        if (cursor_at_end(top)) {
            g_string_free(top->block, true);
            *top = sorter->heap[--sorter->heap_size];
        } else {
            TRY(cursor_advance(sorter, top));
        }
        merge_sift(sorter, 0);
    }
    sorter->top_taken = sorter->heap_size > 0;
    if (!sorter->top_taken)
        return 0;
    *time = top->time;
    *record = top->record;
    return 1;
}

/* Replaces the oldest `count` runs by one. */
static int merge_runs(struct sorter *sorter, size_t count)
{
    TRY(merge_start(sorter, count));
    off_t start = ftello(sorter->spill);
    int64_t time = 0;
    struct bytes record = {0};
    while (merge_next(sorter, &time, &record) == 1)
        TRY(spill_record(sorter, time, record));
    TRY(sorter->error);
    g_array_remove_range(sorter->runs, 0, (guint)count);
    return spill_end_run(sorter, start);
}

struct sorter *sorter_new(const char *directory, size_t memory)
{
    struct sorter *sorter = g_new0(struct sorter, 1);
    sorter->directory = g_strdup(directory);
    sorter->memory = memory;
    sorter->bytes = g_string_new(NULL);
    return sorter;
}

static void free_batch(struct sorter *sorter)
{
    if (sorter->bytes)
        g_string_free(g_steal_pointer(&sorter->bytes), true);
    g_clear_pointer(&sorter->items, g_free);
}

void sorter_free(struct sorter *sorter)
{
    merge_stop(sorter);
    free_batch(sorter);
    g_clear_pointer(&sorter->spill, fclose);
    g_clear_pointer(&sorter->runs, g_array_unref);
    g_free(sorter->directory);
    g_free(sorter);
}

int sorter_add(struct sorter *sorter, int64_t time, struct bytes record)
{
    g_assert(!sorter->reading);
    TRY(sorter->error);
    size_t items_and_spares = 2 * (sorter->count + 1) * sizeof(struct item);
    if (sorter->count > 0 && items_and_spares + sorter->bytes->len + record.size > sorter->memory)
        TRY(spill_batch(sorter));

    if (sorter->count == sorter->capacity) {
        sorter->capacity = MAX(2 * sorter->capacity, FEW_ITEMS);
        sorter->items = g_renew(struct item, sorter->items, sorter->capacity);
    }
    sorter->items[sorter->count++] = (struct item){time, sorter->bytes->len, record.size};
    g_string_append_len(sorter->bytes, (const char *)record.data, (gssize)record.size);
    return 0;
}

static int end_adding(struct sorter *sorter)
{
    sorter->reading = true;
    if (!sorter->spill) {
        sort_batch(sorter);
        return 0;
    }
    TRY(spill_batch(sorter));
    free_batch(sorter);
    size_t width = MAX(sorter->memory / BLOCK_SIZE, 8);
    while (sorter->runs->len > width)
        TRY(merge_runs(sorter, MIN(width, sorter->runs->len - width + 1)));
    return 0;
}

int sorter_rewind(struct sorter *sorter)
{
    TRY(sorter->error);
    if (!sorter->reading)
        TRY(end_adding(sorter));
    sorter->next = 0;
    return sorter->spill ? merge_start(sorter, sorter->runs->len) : 0;
}

int sorter_next(struct sorter *sorter, int64_t *time, struct bytes *record)
{
    TRY(sorter->error);
    g_assert(sorter->reading);
    if (sorter->spill)
        return merge_next(sorter, time, record);
    if (sorter->next == sorter->count)
        return 0;
    const struct item *item = &sorter->items[sorter->next++];
    if (sorter->count - sorter->next > LOOK_AHEAD) {
        struct bytes coming = item_record(item + LOOK_AHEAD, sorter->bytes->str);
        __builtin_prefetch(coming.data);
        __builtin_prefetch(coming.data + coming.size);
    }
    *time = item->time;
    *record = item_record(item, sorter->bytes->str);
    return 1;
}
