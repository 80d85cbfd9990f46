/*
 * Content is sent by ascending id, so what a list names is there before the list is. A remote that
 * holds a list thus holds all beneath it, and a push need look no further.
 */
#include "remote/pack.h"
#include "remote/push.h"

/* How often a long push lists its packs in the head, so that the next one can go on from there. */
static const int64_t CHECKPOINT_INTERVAL = 5 * SECOND;

enum {
    FIRST_CHECKPOINT = 4 /* packs; the next ones come ever more seldom, down to the interval */
};

/* Adds to `lacking` what the remote lacks of an object. `depth` counts the lists above it. */
static int reach(struct push *push, uint64_t id, bool may_list, unsigned depth, GArray *lacking)
{
    if (id == 0 || !id_set_add(push->reached, id))
        return 0;
    const struct table *table;
    const struct item *item;
    int held = catalog_find(push->remote->catalog, id, &table, &item);
    if (held == -ENOENT)
        g_array_append_val(lacking, id);
    else if (held != 0 || !item->list || !push->extract->whole)
        return held;
    if (!may_list)
        return 0;
    if (depth > HEIGHT_MAX)
        return object_damaged(id, "is beneath too many lists");

    struct ref refs[LIST_LENGTH_MAX];
    int count = objects_listed(store_objects(push->store), id, refs);
    for (int i = 0; i < count; i++)
        TRY(reach(push, refs[i].id, refs[i].height > 0, depth + 1, lacking));
    return MIN(count, 0);
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static int find_lacking(struct push *push, GArray *lacking)
{
    GArray *roots = push->extract->roots;
    g_array_sort(roots, compare_ids);
    for (unsigned i = 0; i < roots->len; i++) {
        TRY(reach(push, g_array_index(roots, uint64_t, i), true, 0, lacking));
        TRY(progress_report(push->job->progress, "finding content", i, roots->len));
    }
    g_array_sort(lacking, compare_ids);
    return 0;
}

static int send_lacking(struct push *push, const GArray *lacking)
{
    AUTO(packer) packer = packer_new(push->remote, push->draft);
    g_autoptr(GByteArray) record = g_byte_array_new();
    int64_t checkpoint = clock_steady();
    for (unsigned i = 0, packs = 0, due = FIRST_CHECKPOINT; i < lacking->len; i++) {
        uint64_t id = g_array_index(lacking, uint64_t, i);
        TRY(objects_export(store_objects(push->store), id, record));
        int sent = packer_add(packer, (struct parcel){id, bytes_of_array(record)});
        TRY(MIN(sent, 0));
        push->pushed->objects++;
        push->pushed->bytes += record->len;
        TRY(progress_report(push->job->progress, "sending content", i, lacking->len));

        /* While mending, the old head is the way to what is left in its damaged packs. */
        packs += sent;
        if (!sent || push->job->damaged ||
            (packs < due && clock_steady() - checkpoint < CHECKPOINT_INTERVAL))
            continue;
        TRY(packer_flush(packer));
        TRY(remote_commit(push->remote, push->draft));
        checkpoint = clock_steady();
        due = 4 * packs;
    }
    return packer_flush(packer);
}

int push_content(struct push *push)
{
    g_autoptr(GArray) lacking = g_array_new(false, false, sizeof(uint64_t));
    int result = find_lacking(push, lacking);
    if (result == 0)
        result = send_lacking(push, lacking);
    if (result == -EIO)
        return fail(result, "cannot send %s all content: %s; `pastfs check` names the files",
                    push->remote->name, failure(result));
    return result;
}
