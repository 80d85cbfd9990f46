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
static int reach(struct push *push, uint64_t id, bool may_list, unsigned depth,
                 struct id_set *lacking)
{
    if (id == 0 || !id_set_add(push->reached, id))
        return 0;
    const struct table *table;
    const struct item *item;
    int held = catalog_find(push->remote->catalog, id, &table, &item);
    if (held == -ENOENT)
        id_set_add(lacking, id);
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

struct search {
    struct push *push;
    struct id_set *lacking;
    uint64_t done;
};

static int reach_root(void *context, uint64_t id)
{
    struct search *search = context;
    struct push *push = search->push;
    TRY(reach(push, id, true, 0, search->lacking));
    return progress_report(push->job->progress, "finding content", search->done++,
                           id_set_count(push->extract->roots));
}

struct sending {
    struct push *push;
    struct packer *packer;
    GByteArray *record;
    uint64_t done, total;
    unsigned packs, due; /* how many were started, and at how many the next checkpoint is */
    int64_t checkpoint;  /* when the last one was */
};

/* While mending there is none: the old head is the way to what is left in its damaged packs. */
static int checkpoint_if_due(struct sending *sending)
{
    struct push *push = sending->push;
    if (push->job->damaged || (sending->packs < sending->due &&
                               clock_steady() - sending->checkpoint < CHECKPOINT_INTERVAL))
        return 0;
    TRY(packer_flush(sending->packer));
    TRY(remote_commit(push->remote, push->draft));
    sending->checkpoint = clock_steady();
    sending->due = 4 * sending->packs;
    return 0;
}

static int send_object(void *context, uint64_t id)
{
    struct sending *sending = context;
    struct push *push = sending->push;
    TRY(objects_export(store_objects(push->store), id, sending->record));
    int started = packer_add(sending->packer, (struct parcel){id, bytes_of_array(sending->record)});
    TRY(MIN(started, 0));
    push->pushed->objects++;
    push->pushed->bytes += sending->record->len;
    TRY(progress_report(push->job->progress, "sending content", sending->done++, sending->total));
    sending->packs += started;
    return started ? checkpoint_if_due(sending) : 0;
}

static int send_lacking(struct push *push, const struct id_set *lacking)
{
    AUTO(packer) packer = packer_new(push->remote, push->draft);
    g_autoptr(GByteArray) record = g_byte_array_new();
    struct sending sending = {push,
                              packer,
                              record,
                              .total = id_set_count(lacking),
                              .due = FIRST_CHECKPOINT,
                              .checkpoint = clock_steady()};
    TRY(id_set_visit(lacking, send_object, &sending));
    return packer_flush(packer);
}

int push_content(struct push *push)
{
    AUTO(id_set) lacking = id_set_new();
    int result = id_set_visit(push->extract->roots, reach_root, &(struct search){push, lacking});
    if (result == 0)
        result = send_lacking(push, lacking);
    if (result == -EIO)
        return fail(result, "cannot send %s all content: %s; `pastfs check` names the files",
                    push->remote->name, failure(result));
    return result;
}
