/* A query's answer in order. */
#include "lib/sorter.h"
#include "store/query.h"
#include "store/stays.h"

enum {
    SORT_MEMORY = 32 << 20
};

/* What a version without details has, beside its begin and its path. */
struct brief {
    int64_t end;
    uint64_t size;
    uint32_t mode;
    uint32_t partial;
};

/* A record is the path and a NUL, which orders it, then a `struct brief` or a `struct version`. */
struct sorted {
    struct sorter *sorter;
    GByteArray *record;
    bool details;
};

struct sorted *sorted_new(struct store *store, bool details)
{
    struct sorted sorted = {sorter_new(store_path(store), SORT_MEMORY), g_byte_array_new(),
                            details};
    return g_memdup2(&sorted, sizeof sorted);
}

void sorted_free(struct sorted *sorted)
{
    sorter_free(sorted->sorter);
    g_byte_array_unref(sorted->record);
    g_free(sorted);
}

static size_t tail_size(bool details)
{
    return details ? sizeof(struct version) : sizeof(struct brief);
}

int sorted_add(void *context, const struct version *version)
{
    struct sorted *sorted = context;
    struct brief brief = {version->end, version->state.content.size, version->state.mode,
                          version->state.partial};
    size_t head = version->path_size + 1;
    size_t tail = tail_size(sorted->details);
    if (head + tail > sorted->record->len)
        g_byte_array_set_size(sorted->record, (guint)(head + tail));

    uint8_t *record = sorted->record->data;
    memcpy(record, version->path, head);
    memcpy(record + head, sorted->details ? (const void *)version : &brief, tail);
    return sorter_add(sorted->sorter, version->begin, bytes_of(record, head + tail));
}

static void unpack(struct bytes record, bool details, struct version *version)
{
    size_t head = record.size - tail_size(details);
    if (details) {
        memcpy(version, record.data + head, sizeof *version);
    } else {
        struct brief brief;
        memcpy(&brief, record.data + head, sizeof brief);
        version->end = brief.end;
        version->state.content.size = brief.size;
        version->state.mode = brief.mode;
        version->state.partial = brief.partial;
    }
    version->path = (const char *)record.data;
    version->path_size = head - 1;
}

int sorted_visit(struct sorted *sorted, version_visitor *visit, void *context)
{
    TRY(sorter_rewind(sorted->sorter));
    struct version version = {0};
    struct bytes record;
    int taken;
    while ((taken = sorter_next(sorted->sorter, &version.begin, &record)) == 1) {
        unpack(record, sorted->details, &version);
        TRY(visit(context, &version));
    }
    return taken;
}

int query_visit_sorted(struct history *history, const struct query *query, version_visitor *visit,
                       void *context)
{
    AUTO(sorted) sorted = sorted_new(history->store, query->details);
    TRY(query_visit(history, query, sorted_add, sorted));
    return sorted_visit(sorted, visit, context);
}
