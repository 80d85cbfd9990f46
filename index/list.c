#include "index/list.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

int row_compare(const struct interval *a, const struct interval *b, enum endpoint order)
{
    if (order == ENDPOINT_END && a->end != b->end)
        return COMPARE(a->end, b->end);
    if (a->begin != b->begin)
        return COMPARE(a->begin, b->begin);
    if (a->scope != b->scope)
        return COMPARE(a->scope, b->scope);
    if (a->name.size != b->name.size)
        return COMPARE(a->name.size, b->name.size);
    return bytes_compare(a->name, b->name);
}

void put_row_order(struct writer *key, const struct interval *row, enum endpoint order)
{
    if (order == ENDPOINT_END)
        put_time(key, row->end);
    put_time(key, row->begin);
    put_u64(key, row->scope);
    put_u8(key, (uint8_t)row->name.size);
    put_bytes(key, row->name);
}

void put_list_prefix(struct writer *key, const struct list *list)
{
    put_part(key, list->generation, list->part, list->scope);
    if (list->part == PART_NODES) {
        put_u8(key, list->node.level);
        put_u64(key, list->node.position);
    }
}

void put_list_key(struct writer *key, const struct list *list, const struct interval *row)
{
    put_list_prefix(key, list);
    if (row)
        put_row_order(key, row, list_order(list));
    else
        put_time(key, TIME_NEVER);
}

/* Borrows a probe and puts it on the first block that may reach `time`, if there is one. */
static struct probe *find_block(struct lens *lens, const struct list *list, int64_t time, bool *on)
{
    WRITER(key, INDEX_KEY_MAX);
    put_list_prefix(&key, list);
    struct probe *probe = probe_take(lens, list->part, written(&key));
    put_time(&key, time);
    *on = db_seek(probe->cursor, written(&key));
    return probe;
}

static int read_block(struct probe *probe, const struct list *list)
{
    int count = block_unpack(probe_value(probe), list_order(list), probe->rows);
    probe->lens->cost->rows += (uint64_t)MAX(count, 0);
    return count;
}

/* Whether the probe is on a block with the highest bound, the only one that has no row in it. */
static bool on_last_block(const struct probe *probe, const struct list *list)
{
    WRITER(key, INDEX_KEY_MAX);
    put_list_key(&key, list, NULL);
    return db_cursor_key(probe->cursor).size == written(&key).size;
}

static bool box_holds(const struct box *box, const struct interval *row)
{
    return window_holds(box->begins, row->begin) && window_holds(box->ends, row->end);
}

/* Whether neither this row nor any later one can be in the box. */
static bool is_past(const struct box *box, const struct interval *row, enum endpoint order)
{
    if (order == ENDPOINT_END && row->end != box->ends.last)
        return row->end > box->ends.last;
    return row->begin > box->begins.last;
}

/* Makes the wanted rows of the block under the cursor, if it is `on` one, the rows at hand. */
static void take_block(struct scan *scan, bool on)
{
    struct probe *probe = scan->probe;
    int count = on ? read_block(probe, &scan->list) : db_cursor_error(probe->cursor);
    scan->row = scan->stop = probe->rows;
    if (count <= 0) {
        scan->error = count;
        scan->finished = true;
        return;
    }
    scan->finished = is_past(&scan->box, &probe->rows[count - 1], list_order(&scan->list)) ||
                     on_last_block(probe, &scan->list);

    const struct box box = scan->box;
    struct interval *kept = probe->rows, *stop = probe->rows + count;
    while (kept < stop && box_holds(&box, kept))
        kept++;
    for (const struct interval *row = kept; row < stop; row++)
        if (box_holds(&box, row))
            *kept++ = *row;
    scan->stop = kept;
}

struct scan scan_open(struct lens *lens, struct list list, struct box box)
{
    bool on;
    int64_t from = list_order(&list) == ENDPOINT_BEGIN ? box.begins.first : box.ends.first;
    struct scan scan = {find_block(lens, &list, from, &on), list, box};
    take_block(&scan, on);
    return scan;
}

void scan_close(struct scan *scan)
{
    probe_return(scan->probe);
}

bool scan_refill(struct scan *scan)
{
    while (scan->row == scan->stop && !scan->finished)
        take_block(scan, db_next(scan->probe->cursor));
    return scan->row != scan->stop;
}

int list_visit(struct lens *lens, struct list list, struct box box, interval_visitor *visit,
               void *context)
{
    AUTO_SCAN scan = scan_open(lens, list, box);
    for (const struct interval *row; (row = scan_next(&scan));)
        TRY(visit(context, row));
    return scan.error;
}

/* Raises `latest` from the block under the cursor. Returns 1 if the block starts in time. */
static int latest_in_block(struct probe *probe, const struct list *list, int64_t time,
                           int64_t *latest)
{
    int count = read_block(probe, list);
    for (int i = count - 1; i >= 0; i--) {
        int64_t endpoint = endpoint_of(&probe->rows[i], list_order(list));
        if (endpoint <= time) {
            *latest = MAX(*latest, endpoint);
            return 1;
        }
    }
    return MIN(count, 0);
}

int list_latest(struct lens *lens, struct list list, int64_t time, int64_t *latest)
{
    bool on;
    AUTO(probe) probe = find_block(lens, &list, time + 1, &on);
    int found = on ? latest_in_block(probe, &list, time, latest) : db_cursor_error(probe->cursor);
    if (found == 0) {
        WRITER(key, INDEX_KEY_MAX);
        put_list_prefix(&key, &list);
        put_time(&key, time + 1);
        found = db_seek_back(probe->cursor, written(&key))
                    ? latest_in_block(probe, &list, time, latest)
                    : db_cursor_error(probe->cursor);
    }
    return MIN(found, 0);
}
