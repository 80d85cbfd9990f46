#include "index/slice.h"

#include "index/internal.h"
#include "lib/sorter.h"

enum {
    ROW_MEMORY = 256, /* roughly what a buffered row takes, with its name and its place in nodes */
    REPORT_EVERY = 4096,
};

/* Sorted rows of one list of the scope at hand, which wait to be packed. */
struct buffer {
    enum part part;
    GArray *rows;
    GStringChunk *names;
};

struct slice {
    struct build *build;
    bool all;
    struct window range;
    uint64_t steps;
    struct sorter *endpoints;
    struct mrst *tree; /* the leaves of its endpoints, in the scope at hand */

    struct buffer open, begins, ends;
    struct sorter *node_blocks; /* which are made in the order of their ends, not of their keys */
    struct db_table *tables[PART_COUNT];
};

static struct buffer buffer_new(enum part part)
{
    return (struct buffer){part, g_array_new(false, false, sizeof(struct interval)),
                           g_string_chunk_new(NAME_CHUNK_SIZE)};
}

static void buffer_clear(struct buffer *buffer)
{
    g_array_unref(buffer->rows);
    g_string_chunk_free(buffer->names);
}

struct slice *slice_new(struct build *build, bool all, struct window range)
{
    struct slice *slice = g_new(struct slice, 1);
    *slice = (struct slice){
        .build = build,
        .all = all,
        .range = range,
        .endpoints = sorter_new(db_path(build->db), build->memory),
        .tree = mrst_new(INDEX_ALL),
        .open = buffer_new(PART_OPEN),
        .begins = buffer_new(PART_BEGINS),
        .ends = buffer_new(PART_ENDS),
        .node_blocks = sorter_new(db_path(build->db), build->memory),
    };
    return slice;
}

void slice_free(struct slice *slice)
{
    for (size_t i = 0; i < PART_COUNT; i++)
        g_clear_pointer(&slice->tables[i], db_table_free);
    sorter_free(slice->node_blocks);
    buffer_clear(&slice->open);
    buffer_clear(&slice->begins);
    buffer_clear(&slice->ends);
    mrst_free(slice->tree);
    sorter_free(slice->endpoints);
    g_free(slice);
}

/* Counts an endpoint as handled, and says whether to give up. */
static int step(struct slice *slice)
{
    if (++slice->steps % REPORT_EVERY)
        return 0;
    slice->build->done += REPORT_EVERY;
    return slice->build->error;
}

/* Records sort by scope, then by time, and then as the list for that endpoint does. */
static int add_endpoint(struct slice *slice, const struct interval *row, enum endpoint endpoint)
{
    int64_t time = endpoint_of(row, endpoint);
    int64_t rank = slice->all ? time : scope_rank(row->scope);
    if (time == TIME_NEVER || time > slice->build->horizon || !window_holds(slice->range, rank))
        return 0;
    WRITER(record, INDEX_KEY_MAX);
    put_time(&record, time);
    put_u8(&record, (uint8_t)endpoint);
    if (endpoint == ENDPOINT_END)
        put_time(&record, row->begin);
    put_u64(&record, row->scope);
    put_u8(&record, (uint8_t)row->name.size);
    put_bytes(&record, row->name);
    put_u8(&record, row->flags);
    put_varint(&record, row->value);
    if (endpoint == ENDPOINT_BEGIN)
        put_time(&record, row->end > slice->build->horizon ? TIME_NEVER : row->end);
    TRY(sorter_add(slice->endpoints, rank, written(&record)));
    return step(slice);
}

/* Returns as sorter_next() does. */
static int next_endpoint(struct slice *slice, struct interval *row, enum endpoint *endpoint)
{
    int64_t rank;
    struct bytes record;
    int result = sorter_next(slice->endpoints, &rank, &record);
    if (result <= 0)
        return result;
    struct reader in = reader_of(record);
    int64_t time = get_time(&in);
    *endpoint = get_u8(&in) ? ENDPOINT_END : ENDPOINT_BEGIN;
    row->begin = *endpoint == ENDPOINT_END ? get_time(&in) : time;
    row->scope = get_u64(&in);
    row->name = get_bytes(&in, get_u8(&in));
    row->flags = get_u8(&in);
    row->value = get_varint(&in);
    row->end = *endpoint == ENDPOINT_BEGIN ? get_time(&in) : time;
    return reader_done(&in) ? 1 : -EIO;
}

int slice_add(struct slice *slice, const struct interval *interval)
{
    TRY(add_endpoint(slice, interval, ENDPOINT_BEGIN));
    return add_endpoint(slice, interval, ENDPOINT_END);
}

static void count_endpoint(struct slice *slice, const struct interval *row, enum endpoint endpoint)
{
    mrst_count(slice->tree, endpoint_of(row, endpoint), endpoint == ENDPOINT_BEGIN,
               endpoint == ENDPOINT_END);
}

int slice_sort(struct slice *slice)
{
    TRY(sorter_rewind(slice->endpoints));
    if (!slice->all)
        return 0;
    struct interval row;
    enum endpoint endpoint = ENDPOINT_BEGIN;
    int result;
    while ((result = next_endpoint(slice, &row, &endpoint)) > 0)
        count_endpoint(slice, &row, endpoint);
    TRY(result);
    return sorter_rewind(slice->endpoints);
}

const struct mrst *slice_leaves(const struct slice *slice)
{
    return slice->tree;
}

static int put_in_table(void *context, enum part part, struct bytes key, struct bytes value)
{
    struct slice *slice = context;
    size_t i = 0;
    while (PARTS[i] != part)
        i++;
    if (!slice->tables[i])
        TRY(db_table_new(slice->build->db, part_family(part), &slice->tables[i]));
    return db_table_put(slice->tables[i], key, value);
}

/* No key of a node's block is the start of another, so these records sort by their keys. */
static int put_in_sorter(void *context, enum part part, struct bytes key, struct bytes value)
{
    struct slice *slice = context;
    g_assert(part == PART_NODES);
    WRITER(record, INDEX_KEY_MAX + BLOCK_SIZE_MAX + 8);
    put_bytes(&record, key);
    put_bytes(&record, value);
    put_u64(&record, key.size);
    return sorter_add(slice->node_blocks, 0, written(&record));
}

static int write_node_blocks(struct slice *slice)
{
    TRY(sorter_rewind(slice->node_blocks));
    int64_t time;
    struct bytes record;
    int result;
    while ((result = sorter_next(slice->node_blocks, &time, &record)) > 0) {
        struct reader in = reader_of(bytes_of(record.data, record.size - 8));
        struct reader trailer = reader_of(bytes_of(in.end, 8));
        struct bytes key = get_bytes(&in, get_u64(&trailer));
        TRY(put_in_table(slice, PART_NODES, key, get_bytes(&in, reader_left(&in))));
    }
    return result;
}

static int write_node(void *context, struct node node, const GArray *changes)
{
    struct slice *slice = context;
    struct list list = {slice->build->generation, PART_NODES, slice->tree->scope, node};
    return list_write((struct sink){put_in_sorter, slice}, &list, changes, false);
}

/* Packs the buffered rows. Ended intervals go to their nodes as they go to EPI's list of ends. */
static int flush_buffer(struct slice *slice, struct buffer *buffer, bool last)
{
    if (buffer->rows->len == 0)
        return 0;
    g_autoptr(GArray) changes = changes_new();
    for (size_t i = 0; i < buffer->rows->len; i++)
        changes_add(changes, &g_array_index(buffer->rows, struct interval, i), false);
    struct list list = {slice->build->generation, buffer->part, slice->tree->scope};
    TRY(list_write((struct sink){put_in_table, slice}, &list, changes, last));
    if (buffer->part == PART_ENDS)
        TRY(mrst_deal(slice->all ? slice->build->tree : slice->tree, changes, write_node, slice));
    g_array_set_size(buffer->rows, 0);
    g_string_chunk_clear(buffer->names);
    return 0;
}

static int buffer_row(struct slice *slice, struct buffer *buffer, struct interval row)
{
    size_t blocks = buffer->part == PART_ENDS ? slice->build->memory / ROW_MEMORY / BLOCK_ROWS : 8;
    if (buffer->rows->len >= blocks * BLOCK_ROWS)
        TRY(flush_buffer(slice, buffer, false));
    keep_name(buffer->names, &row);
    g_array_append_val(buffer->rows, row);
    return 0;
}

/* Of INDEX_ALL, it is the last slice that ends the lists and writes the leaves. */
static int finish_scope(struct slice *slice)
{
    bool last = !slice->all || slice->range.last == TIME_NEVER;
    TRY(flush_buffer(slice, &slice->open, last));
    TRY(flush_buffer(slice, &slice->begins, last));
    TRY(flush_buffer(slice, &slice->ends, last));
    if (!last)
        return 0;
    return mrst_write(slice->all ? slice->build->tree : slice->tree, slice->build->generation,
                      (struct sink){put_in_table, slice});
}

static int write_endpoint(struct slice *slice, const struct interval *row, enum endpoint endpoint)
{
    if (!slice->all && row->scope != slice->tree->scope) {
        TRY(finish_scope(slice));
        mrst_free(slice->tree);
        slice->tree = mrst_new(row->scope);
    }
    if (!slice->all)
        count_endpoint(slice, row, endpoint);
    if (endpoint == ENDPOINT_END)
        return buffer_row(slice, &slice->ends, *row);
    return buffer_row(slice, row->end == TIME_NEVER ? &slice->open : &slice->begins, *row);
}

int slice_write(struct slice *slice)
{
    struct interval row;
    enum endpoint endpoint = ENDPOINT_BEGIN;
    int result;
    while ((result = next_endpoint(slice, &row, &endpoint)) > 0) {
        TRY(write_endpoint(slice, &row, endpoint));
        TRY(step(slice));
    }
    TRY(result);
    TRY(finish_scope(slice));
    TRY(write_node_blocks(slice));
    for (size_t i = 0; i < PART_COUNT; i++)
        if (slice->tables[i])
            TRY(db_table_load(slice->tables[i]));
    return 0;
}
