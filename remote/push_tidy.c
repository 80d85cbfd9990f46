/* Keeping a remote's pieces large, and free of what has been removed. */
#include "remote/pack.h"
#include "remote/push.h"

enum {
    JOIN_COUNT = 16
};

/*
 * Where the run of last pieces starts that is worth joining, or else the end. A piece joins only
 * those after it that together are as large, so each byte is sent again O(log) times.
 */
static unsigned find_run(const GArray *pieces, uint64_t limit)
{
    unsigned start = pieces->len;
    uint64_t total = 0;
    for (unsigned i = pieces->len; i-- > 0;) {
        const struct piece *piece = PIECE(pieces, i);
        uint64_t size = piece->kind == PIECE_PACK ? piece->size : piece->covered;
        if (total + size > limit)
            break;
        if (size <= total)
            start = i;
        total += size;
    }
    return pieces->len - start >= JOIN_COUNT ? start : pieces->len;
}

static int join_segments(struct push *push)
{
    GArray *segments = push->draft->pieces[PIECE_SEGMENT];
    unsigned start = find_run(segments, SEGMENT_SIZE);
    if (start == segments->len)
        return 0;

    g_autoptr(GByteArray) events = g_byte_array_new();
    uint64_t count = 0;
    for (unsigned i = start; i < segments->len; i++) {
        TRY(remote_get(push->remote, PIECE(segments, i), events));
        count += PIECE(segments, i)->count;
    }
    struct piece joined = piece_of(PIECE_SEGMENT, bytes_of_array(events), count);
    joined.last = PIECE(segments, segments->len - 1)->last;
    TRY(remote_put(push->remote, &joined, push->draft->sequence, bytes_of_array(events)));
    g_array_set_size(segments, start);
    g_array_append_val(segments, joined);
    return 0;
}

/* An evicted object may be held by what is not yet history, so the store's collector decides. */
static bool is_garbage(const struct push *push, uint64_t id)
{
    return push->extract->whole && !id_set_has(push->reached, id) &&
           !objects_evicted(store_objects(push->store), id);
}

/* Adds the parcels of a pack that are to stay. They point into a buffer that `buffers` gets. */
static int unpack(struct push *push, const struct piece *pack, GPtrArray *buffers, GArray *parcels)
{
    AUTO(table) table = NULL;
    GByteArray *bytes = g_byte_array_new();
    g_ptr_array_add(buffers, bytes);
    TRY(pack_get(push->remote, pack, bytes, &table));
    for (const struct item *item = table->items; item < table->items + pack->count; item++) {
        struct parcel parcel;
        if (is_garbage(push, item->id))
            continue;
        TRY(pack_take(push->remote, table, item, bytes, 0, &parcel));
        g_array_append_val(parcels, parcel);
    }
    return 0;
}

static int compare_parcels(const void *a, const void *b)
{
    uint64_t first = ((const struct parcel *)a)->id, second = ((const struct parcel *)b)->id;
    return (first > second) - (first < second);
}

/* Replaces `count` packs of the draft by what is to stay of them, at the end of the list. */
static int repack(struct push *push, unsigned start, unsigned count)
{
    GArray *packs = push->draft->pieces[PIECE_PACK];
    g_autoptr(GPtrArray) buffers =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    g_autoptr(GArray) array = g_array_new(false, false, sizeof(struct parcel));
    for (unsigned i = start; i < start + count; i++)
        TRY(unpack(push, PIECE(packs, i), buffers, array));
    g_array_sort(array, compare_parcels);

    const struct parcel *parcels = (struct parcel *)array->data;
    AUTO(packer) packer = packer_new(push->remote, push->draft);
    for (unsigned i = 0; i < array->len; i++) {
        int sent = i > 0 && parcels[i].id == parcels[i - 1].id ? 0 : packer_add(packer, parcels[i]);
        TRY(MIN(sent, 0));
    }
    TRY(packer_flush(packer));
    g_array_remove_range(packs, start, count);
    return 0;
}

/* A damaged piece is left for `check --remote`, and keeps no new history from the remote. */
int push_join_small(struct push *push)
{
    int result = join_segments(push);
    if (result != -EBADMSG)
        TRY(result);
    const GArray *packs = push->draft->pieces[PIECE_PACK];
    unsigned start = find_run(packs, PACK_SIZE);
    result = start < packs->len ? repack(push, start, packs->len - start) : 0;
    return result == -EBADMSG ? 0 : result;
}

static int holds_garbage(struct push *push, const struct piece *pack, bool *out)
{
    const struct table *table;
    TRY(catalog_table(push->remote->catalog, pack, &table));
    *out = false;
    for (uint64_t i = 0; i < pack->count && !*out; i++)
        *out = is_garbage(push, table->items[i].id);
    return 0;
}

int push_drop_garbage(struct push *push)
{
    const GArray *packs = push->draft->pieces[PIECE_PACK];
    for (unsigned total = packs->len, i = total; i-- > 0;) {
        bool spoiled = false;
        if (PIECE(packs, i)->sequence < push->first_sequence)
            TRY(holds_garbage(push, PIECE(packs, i), &spoiled));
        if (spoiled)
            TRY(repack(push, i, 1));
        TRY(progress_report(push->job->progress, "removing content", total - i, total));
    }
    return 0;
}
