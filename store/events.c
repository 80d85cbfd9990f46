#include "store/events.h"

#include "lib/sorter.h"
#include "store/query.h"
#include "store/stays.h"

enum {
    BATCH_ENDPOINTS = 1 << 15,
    SORT_MEMORY = 16 << 20,
    KINDS = QUERY_BEGAN | QUERY_ENDED | QUERY_DELETED,
};

/* A record is a byte that is 1 for a beginning, the path and a NUL, and a `struct version`. */
struct events {
    struct sorter *sorter;
};

struct gathering {
    struct history *history;
    struct sorter *sorter;
    GByteArray *record;
    uint32_t wanted; /* of KINDS */
};

static int add_event(struct gathering *gathering, uint8_t began, const struct version *version)
{
    GByteArray *record = g_byte_array_set_size(gathering->record, 0);
    g_byte_array_append(record, &began, 1);
    append_bytes(record, bytes_of(version->path, version->path_size + 1));
    append_bytes(record, bytes_of(version, sizeof *version));
    return sorter_add(gathering->sorter, began ? version->begin : version->end,
                      bytes_of_array(record));
}

static int add_beginning(void *context, const struct version *version)
{
    return add_event(context, true, version);
}

static int add_end(void *context, const struct version *version)
{
    struct gathering *gathering = context;
    if (gathering->wanted & QUERY_DELETED) {
        struct version next;
        uint64_t gaps = history_gaps(gathering->history);
        int found = history_at(gathering->history, version->path, version->end, &next);
        if (found != -ENOENT)
            return found;
        if (history_gaps(gathering->history) > gaps)
            return 0;
    }
    return add_event(gathering, false, version);
}

/* Shortens the window, by halving, to one that holds about a batch. */
static int fit_batch(struct history *history, struct window *window)
{
    struct index_reader *index;
    TRY(history_index(history, &index));
    for (int64_t fits = window->first, last = window->last; fits < window->last;) {
        uint64_t count;
        TRY(index_estimate(index, INDEX_ALL, (struct window){window->first, last}, &count));
        if (count > BATCH_ENDPOINTS)
            window->last = MAX(last - 1, fits);
        else if (count > BATCH_ENDPOINTS / 2)
            fits = window->last = last;
        else
            fits = last;
        last = window->last - (int64_t)(((uint64_t)window->last - (uint64_t)fits) / 2);
    }
    return 0;
}

int events_gather(struct history *history, const struct query *asked, int64_t *position,
                  struct events **out)
{
    AUTO(events) events = g_new(struct events, 1);
    events->sorter = sorter_new(store_path(history_store(history)), SORT_MEMORY);
    g_autoptr(GByteArray) record = g_byte_array_new();
    uint32_t wanted = asked->conditions & KINDS ?: QUERY_BEGAN | QUERY_ENDED;
    struct gathering gathering = {history, events->sorter, record, wanted};

    struct query query = *asked;
    query.window = (struct window){*position + 1, history_until(history)};
    TRY(fit_batch(history, &query.window));
    query.conditions = (asked->conditions & ~KINDS) | QUERY_BEGAN;
    if (wanted & QUERY_BEGAN)
        TRY(query_visit(history, &query, add_beginning, &gathering));
    query.conditions = (asked->conditions & ~KINDS) | QUERY_ENDED;
    if (wanted != QUERY_BEGAN)
        TRY(query_visit(history, &query, add_end, &gathering));
    *position = MAX(*position, query.window.last);
    *out = g_steal_pointer(&events);
    return 0;
}

void events_free(struct events *events)
{
    sorter_free(events->sorter);
    g_free(events);
}

int events_visit(struct events *events, edge_visitor *visit, void *context)
{
    TRY(sorter_rewind(events->sorter));
    struct bytes record;
    int64_t time;
    int taken;
    while ((taken = sorter_next(events->sorter, &time, &record)) == 1) {
        struct version version;
        memcpy(&version, record.data + record.size - sizeof version, sizeof version);
        version.path = (const char *)record.data + 1;
        TRY(visit(context, !record.data[0], &version));
    }
    return taken;
}

uint64_t events_source(const struct store *store)
{
    return name_cookie(store->salt, PAST_NAME);
}
