#include "store/compare.h"

#include "lib/codec.h"
#include "lib/sorter.h"
#include "store/query.h"

enum {
    SORT_MEMORY = 32 << 20
};

enum side {
    BEFORE,
    AFTER,
    SIDES
};

/* A record is the path and a NUL, the side as a byte, and a `struct version`. */
struct gathering {
    struct sorter *sorter;
    GByteArray *record;
    uint8_t side;
};

static int add_side(void *context, const struct version *version)
{
    struct gathering *gathering = context;
    GByteArray *record = g_byte_array_set_size(gathering->record, 0);
    append_bytes(record, bytes_of(version->path, version->path_size + 1));
    g_byte_array_append(record, &gathering->side, 1);
    append_bytes(record, bytes_of(version, sizeof *version));
    return sorter_add(gathering->sorter, 0, bytes_of_array(record));
}

static int gather(struct history *history, const struct query *asked, struct sorter *sorter)
{
    g_autoptr(GByteArray) record = g_byte_array_new();
    struct query query = {
        .window = asked->window,
        .paths = asked->paths,
        .depth = asked->depth,
        .conditions = QUERY_AT_FIRST | QUERY_ENDED,
        .types = asked->types,
        .names = asked->names,
        .excludes = asked->excludes,
        .details = asked->details,
    };
    TRY(query_visit(history, &query, add_side, &(struct gathering){sorter, record, BEFORE}));
    query.window.first++;
    query.conditions = QUERY_AT_LAST | QUERY_BEGAN;
    return query_visit(history, &query, add_side, &(struct gathering){sorter, record, AFTER});
}

/* The sides of one path, as they come out of the sorter. */
struct pair {
    GString *path;
    struct version sides[SIDES];
    bool present[SIDES];
};

static int hand_over(struct pair *pair, difference_visitor *visit, void *context)
{
    struct difference difference = {
        pair->path->str,
        pair->present[BEFORE] ? &pair->sides[BEFORE] : NULL,
        pair->present[AFTER] ? &pair->sides[AFTER] : NULL,
    };
    pair->present[BEFORE] = pair->present[AFTER] = false;
    pair->sides[BEFORE].path = pair->sides[AFTER].path = pair->path->str;
    return difference.before || difference.after ? visit(context, &difference) : 0;
}

int compare_visit(struct history *history, const struct query *query, difference_visitor *visit,
                  void *context)
{
    if (query->window.first >= MIN(query->window.last, history_until(history)))
        return 0;
    AUTO(sorter) sorter = sorter_new(store_path(history_store(history)), SORT_MEMORY);
    TRY(gather(history, query, sorter));
    TRY(sorter_rewind(sorter));

    g_autoptr(GString) held = g_string_new(NULL);
    struct pair pair = {held};
    struct bytes record;
    int64_t unused;
    int taken;
    while ((taken = sorter_next(sorter, &unused, &record)) == 1) {
        const char *path = (const char *)record.data;
        if (strcmp(path, held->str) != 0) {
            TRY(hand_over(&pair, visit, context));
            g_string_assign(held, path);
        }
        const uint8_t *side = record.data + held->len + 1;
        memcpy(&pair.sides[*side], side + 1, sizeof *pair.sides);
        pair.present[*side] = true;
    }
    return taken ? taken : hand_over(&pair, visit, context);
}
