/*
 * The note "rewrites" holds the latest serial and the count of entries, and then for each range its
 * first time, its length and the serial of the last batch that touched it. The note stays small,
 * since the ranges that lie closest together are joined.
 */
#include "store/rewrites.h"

#include "store/private.h"

#define NOTE "rewrites"

enum {
    RANGES_MAX = 128
};

struct range {
    struct window window;
    uint64_t serial;
};

struct rewrites {
    uint64_t serial;
    int64_t entries;
    GArray *ranges;
};

static void rewrites_clear(struct rewrites *rewrites)
{
    g_array_unref(rewrites->ranges);
}

#define AUTO_REWRITES __attribute__((cleanup(rewrites_clear))) struct rewrites

static struct range *range_at(const GArray *ranges, guint index)
{
    return &g_array_index(ranges, struct range, index);
}

static int load(struct store *store, const struct db_snapshot *snapshot, struct rewrites *out)
{
    *out = (struct rewrites){.ranges = g_array_new(false, false, sizeof(struct range))};
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    int found = db_get(store->db, snapshot, DB_TREE, key_of_note(&key, NOTE), &value);
    if (found != 0)
        return found == -ENOENT ? 0 : found;

    struct reader in = reader_of(db_value_bytes(value));
    out->serial = get_varint(&in);
    out->entries = get_signed(&in);
    while (reader_left(&in) && !in.bad) {
        struct range range = {{.first = get_time(&in)}};
        range.window.last = (int64_t)((uint64_t)range.window.first + get_varint(&in));
        range.serial = get_varint(&in);
        g_array_append_val(out->ranges, range);
    }
    return in.bad ? fail(-EIO, "the record of removals is damaged; run `pastfs check`") : 0;
}

int rewrites_since(struct store *store, const struct db_snapshot *snapshot, uint64_t serial,
                   uint64_t *latest, GArray **windows)
{
    AUTO_REWRITES rewrites;
    TRY(load(store, snapshot, &rewrites));
    *latest = rewrites.serial;
    *windows = g_array_new(false, false, sizeof(struct window));
    for (guint i = 0; i < rewrites.ranges->len; i++)
        if (range_at(rewrites.ranges, i)->serial > serial)
            g_array_append_val(*windows, range_at(rewrites.ranges, i)->window);
    return 0;
}

int rewrites_sum(struct store *store, const struct db_snapshot *snapshot, struct rewritten *out)
{
    AUTO_REWRITES rewrites;
    TRY(load(store, snapshot, &rewrites));
    guint count = rewrites.ranges->len;
    out->entries = rewrites.entries;
    out->until = count ? range_at(rewrites.ranges, count - 1)->window.last : TIME_DAWN;
    return 0;
}

static int compare_ranges(const void *a, const void *b)
{
    int64_t first = ((const struct range *)a)->window.first;
    int64_t second = ((const struct range *)b)->window.first;
    return (first > second) - (first < second);
}

/* Joins the sorted ranges that are no more than `reach` apart. */
static void join_within(GArray *ranges, uint64_t reach)
{
    guint count = MIN(ranges->len, 1);
    for (guint i = 1; i < ranges->len; i++) {
        struct range *last = range_at(ranges, count - 1), next = *range_at(ranges, i);
        if (next.window.first > last->window.last &&
            (uint64_t)next.window.first - (uint64_t)last->window.last > reach) {
            *range_at(ranges, count++) = next;
            continue;
        }
        last->window.last = MAX(last->window.last, next.window.last);
        last->serial = MAX(last->serial, next.serial);
    }
    g_array_set_size(ranges, count);
}

int rewrites_put(struct store *store, struct db_batch *batch, const GArray *times, int64_t entries)
{
    AUTO_REWRITES rewrites;
    TRY(load(store, NULL, &rewrites));
    GArray *ranges = rewrites.ranges;
    for (guint i = 0; i < times->len; i++) {
        int64_t time = g_array_index(times, int64_t, i);
        g_array_append_vals(ranges, &(struct range){{time, time}, rewrites.serial + 1}, 1);
    }
    g_array_sort(ranges, compare_ranges);
    for (uint64_t reach = SECOND; join_within(ranges, reach), ranges->len > RANGES_MAX;)
        reach *= 2;

    WRITER(value, (2 + 3 * RANGES_MAX) * VARINT_MAX);
    put_varint(&value, rewrites.serial + 1);
    put_signed(&value, rewrites.entries + entries);
    for (guint i = 0; i < ranges->len; i++) {
        struct window window = range_at(ranges, i)->window;
        put_time(&value, window.first);
        put_varint(&value, (uint64_t)window.last - (uint64_t)window.first);
        put_varint(&value, range_at(ranges, i)->serial);
    }
    WRITER(key, KEY_MAX);
    db_put(batch, DB_TREE, key_of_note(&key, NOTE), written(&value));
    return 0;
}
