#include "store/roots.h"

#include "store/lookup.h"
#include "store/objects_internal.h"

enum {
    REPORT_EVERY = 4096
};

struct sifting {
    struct objects *objects;
    const struct progress *progress;
    struct id_set *roots, *chunks;
    uint64_t done;
    uint64_t unmatched; /* the roots' sizes by their holders, less those by their records */
};

static int report(struct sifting *sifting, const char *stage, uint64_t total)
{
    return ++sifting->done % REPORT_EVERY
               ? 0
               : progress_report(sifting->progress, stage, sifting->done, total);
}

static void add_root(struct sifting *sifting, const struct content *content)
{
    if (content->root && content->size <= OBJECT_SIZE_MAX &&
        id_set_add(sifting->roots, content->root))
        sifting->unmatched += content->size;
}

static int add_roots(void *sifting, const struct entry *entry)
{
    add_root(sifting, &entry->state.content);
    add_root(sifting, &entry->state.xattrs);
    return report(sifting, "finding content", 0);
}

static int add_if_chunk(void *context, struct parcel parcel)
{
    struct sifting *sifting = context;
    struct record record;
    AUTO(object) list = NULL;
    TRY(record_parse(parcel.id, parcel.record, &record));
    if (record.kind == RECORD_LIST)
        TRY(objects_decode(sifting->objects, parcel.id, &record, &list));
    else
        id_set_add(sifting->chunks, parcel.id);
    sifting->unmatched -= list ? list->ref.size : record.size;
    return report(sifting, "reading content", id_set_count(sifting->roots));
}

int roots_find_chunks(struct store *store, const struct db_snapshot *snapshot,
                      const struct progress *progress, struct id_set **out)
{
    AUTO(id_set) roots = id_set_new();
    AUTO(id_set) chunks = id_set_new();
    struct sifting sifting = {store->objects, progress, roots, chunks};
    TRY(lookup_all_entries(store, snapshot, add_roots, &sifting));
    sifting.done = 0;
    int result = objects_visit(store->objects, roots, add_if_chunk, &sifting);
    if (result != -EIO) /* damage is for whoever follows that root to report */
        TRY(result);

    /* A damaged list may pass for a chunk, but not for one of the size that is expected. */
    *out = sifting.unmatched ? id_set_new() : g_steal_pointer(&chunks);
    return 0;
}
