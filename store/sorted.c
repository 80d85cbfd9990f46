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
struct sorting {
    struct sorter *sorter;
    GByteArray *record;
    bool details;
};

static size_t tail_size(bool details)
{
    return details ? sizeof(struct version) : sizeof(struct brief);
}

static int add_version(void *context, const struct version *version)
{
    struct sorting *sorting = context;
    struct brief brief = {version->end, version->state.content.size, version->state.mode,
                          version->state.partial};
    size_t head = version->path_size + 1;
    size_t tail = tail_size(sorting->details);
    if (head + tail > sorting->record->len)
        g_byte_array_set_size(sorting->record, (guint)(head + tail));

    uint8_t *record = sorting->record->data;
    memcpy(record, version->path, head);
    memcpy(record + head, sorting->details ? (const void *)version : &brief, tail);
    return sorter_add(sorting->sorter, version->begin, bytes_of(record, head + tail));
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

int query_visit_sorted(struct history *history, const struct query *query, version_visitor *visit,
                       void *context)
{
    AUTO(sorter) sorter = sorter_new(store_path(history->store), SORT_MEMORY);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    TRY(query_visit(history, query, add_version,
                    &(struct sorting){sorter, buffer, query->details}));
    TRY(sorter_rewind(sorter));

    struct version version = {0};
    struct bytes record;
    int taken;
    while ((taken = sorter_next(sorter, &version.begin, &record)) == 1) {
        unpack(record, query->details, &version);
        TRY(visit(context, &version));
    }
    return taken;
}
