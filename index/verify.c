/*
 * Checking the index. Every row that the source calls for, and every row that is stored, is entered
 * in a ledger with the list that it belongs to. What the nodes should hold is worked out from EPI's
 * ends, which come scope by scope.
 */
#include "index/internal.h"
#include "index/ledger.h"

enum {
    REPORT_EVERY = 1 << 16
};

struct inspection {
    struct lens lens;
    struct tail tail;
    struct ledger *ledger;
    index_fault_visitor *visit;
    void *context;
    const struct progress *progress;
    uint64_t rows;
    bool quiet; /* damage has been reported already */

    struct mrst *tree;   /* of the scope whose blocks are being read */
    struct writer bound; /* the key of the block before */
    struct leaf leaf;    /* the leaf before, and its scope */
    uint64_t leaf_scope;
    int outcome; /* of entering rows in nodes */
};

static int report(struct inspection *inspection, struct index_fault fault, enum part part)
{
    enum db_family family = part_family(part);
    fault.where = family == DB_EPI ? "EPI" : family == DB_MRST ? "MRST" : "the updates index";
    return inspection->visit(inspection->context, &fault);
}

static int report_damage(struct inspection *inspection, enum part part, uint64_t scope)
{
    failure_clear();
    struct index_fault fault = {.kind = INDEX_DAMAGED, .scope = scope};
    return inspection->quiet ? 0 : report(inspection, fault, part);
}

static void get_list_prefix(struct reader *in, struct list *list)
{
    *list = (struct list){.generation = get_u8(in)};
    list->part = get_u8(in);
    list->scope = get_u64(in);
    if (list->part == PART_NODES) {
        list->node.level = get_u8(in);
        list->node.position = get_u64(in);
    }
}

static int report_difference(void *inspection, struct bytes record, bool expected)
{
    struct reader in = reader_of(record);
    struct list list;
    get_list_prefix(&in, &list);
    struct interval interval;
    if (get_interval(&in, &interval) != 0)
        return report_damage(inspection, list.part, list.scope);
    struct index_fault fault = {expected ? INDEX_LACKS : INDEX_INVENTS, NULL, list.scope,
                                &interval};
    return report(inspection, fault, list.part);
}

static int enter(struct inspection *inspection, const struct list *list, const struct interval *row,
                 bool expected)
{
    if (++inspection->rows % REPORT_EVERY == 0)
        TRY(progress_report(inspection->progress, "checking the index", inspection->rows, 0));
    WRITER(record, LEDGER_RECORD_MAX);
    put_list_prefix(&record, list);
    put_interval(&record, row);
    return ledger_enter(inspection->ledger, written(&record), expected);
}

static int enter_in_both_scopes(struct inspection *inspection, enum part part,
                                const struct interval *row, bool expected)
{
    struct list list = list_of(&inspection->lens, part, INDEX_ALL);
    TRY(enter(inspection, &list, row, expected));
    list.scope = row->scope;
    return enter(inspection, &list, row, expected);
}

/* Ends in the tail are entered in a list that does not exist: the other generation's open one. */
static int enter_unfolded_end(struct inspection *inspection, const struct interval *row,
                              bool expected)
{
    struct list list = {!inspection->lens.generation, PART_OPEN, INDEX_ALL};
    return enter(inspection, &list, row, expected);
}

static int expect_interval(void *context, const struct interval *interval)
{
    struct inspection *inspection = context;
    if (interval->end != TIME_NEVER && tail_is_after(&inspection->tail, interval)) {
        TRY(enter_in_both_scopes(inspection, PART_BEGINS, interval, true));
        return enter_in_both_scopes(inspection, PART_ENDS, interval, true);
    }
    if (interval->end != TIME_NEVER)
        TRY(enter_unfolded_end(inspection, interval, true));
    return enter_in_both_scopes(inspection, PART_OPEN, interval, true);
}

static int find_unfolded_begin(void *inspection, const struct interval *interval)
{
    return enter_in_both_scopes(inspection, PART_OPEN, interval, false);
}

static int find_unfolded_end(void *inspection, const struct interval *interval)
{
    return enter_unfolded_end(inspection, interval, false);
}

static int expect_in_node(void *context, struct node node, const GArray *changes)
{
    struct inspection *inspection = context;
    struct list list = {inspection->lens.generation, PART_NODES, inspection->tree->scope, node};
    for (size_t i = 0; i < changes->len && inspection->outcome == 0; i++)
        inspection->outcome =
            enter(inspection, &list, g_array_index(changes, struct change, i).row, true);
    return inspection->outcome;
}

/* Whether the scope's last leaf leads readers to these rows. If so, `tree` is that scope's. */
static bool is_reachable(struct inspection *inspection, const struct list *list,
                         const struct interval *last_row)
{
    if (!inspection->tree || inspection->tree->scope != list->scope) {
        g_clear_pointer(&inspection->tree, mrst_free);
        if (mrst_load(&inspection->lens, list->scope, &inspection->tree) != 0)
            return false;
    }
    const GArray *leaves = inspection->tree->leaves;
    if (leaves->len == 0)
        return false;
    const struct leaf *last = &g_array_index(leaves, struct leaf, leaves->len - 1);
    if (list->part == PART_OPEN)
        return last->through.begins != last->through.ends;
    return last->through.ends > 0 && last->latest >= last_row->end;
}

static int expect_in_nodes(struct inspection *inspection, const struct interval *rows, size_t count)
{
    g_autoptr(GArray) changes = changes_new();
    for (size_t i = 0; i < count; i++)
        changes_add(changes, &rows[i], false);
    if (mrst_deal(inspection->tree, changes, expect_in_node, inspection) == 0 ||
        inspection->outcome != 0)
        return inspection->outcome;
    return report_damage(inspection, PART_LEAVES, inspection->tree->scope);
}

/* Whether the rows ascend, from above the bound of the block before to at most their own. */
static bool is_in_order(const struct inspection *inspection, const struct list *list,
                        struct bytes key, const struct interval *rows, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (row_compare(&rows[i - 1], &rows[i], list_order(list)) >= 0)
            return false;
    WRITER(first, INDEX_KEY_MAX);
    put_list_key(&first, list, &rows[0]);
    WRITER(last, INDEX_KEY_MAX);
    put_list_key(&last, list, &rows[count - 1]);
    return bytes_compare(written(&inspection->bound), written(&first)) < 0 &&
           bytes_compare(written(&last), key) <= 0;
}

static int find_rows(struct inspection *inspection, const struct list *list,
                     const struct interval *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct interval row = rows[i];
        if (list->part == PART_OPEN && row.end == TIME_NEVER)
            row.end = tail_end_of(&inspection->tail, &row);
        if (row.begin < row.end)
            TRY(enter(inspection, list, &row, false));
    }
    if (list->part != PART_OPEN && list->part != PART_ENDS)
        return 0;
    if (!is_reachable(inspection, list, &rows[count - 1]))
        return report_damage(inspection, PART_LEAVES, list->scope);
    return list->part == PART_ENDS ? expect_in_nodes(inspection, rows, count) : 0;
}

static int inspect_block(struct inspection *inspection, struct probe *probe,
                         const struct list *list)
{
    struct bytes key = db_cursor_key(probe->cursor);
    int count = block_unpack(probe_value(probe), list_order(list), probe->rows);
    if (count < 0 || key.size > INDEX_KEY_MAX)
        return report_damage(inspection, list->part, list->scope);
    if (!is_in_order(inspection, list, key, probe->rows, (size_t)count))
        TRY(report_damage(inspection, list->part, list->scope));
    inspection->bound.at = inspection->bound.start;
    put_bytes(&inspection->bound, key);
    return find_rows(inspection, list, probe->rows, (size_t)count);
}

/* Each leaf must start where the one before it is bounded. */
static int inspect_leaf(struct inspection *inspection, struct probe *probe, uint64_t scope)
{
    struct leaf before = inspection->leaf, *leaf = &inspection->leaf;
    bool first = before.bound == TIME_NEVER;
    bool same_scope = inspection->leaf_scope == scope;
    inspection->leaf_scope = scope;
    bool sound = leaf_read(probe, leaf) == 0 &&
                 (first ? leaf->position == 0
                        : same_scope && leaf->position == before.position + 1 &&
                              leaf->start == before.bound);
    return sound ? 0 : report_damage(inspection, PART_LEAVES, scope);
}

static int inspect_part(struct inspection *inspection, enum part part)
{
    const uint8_t prefix[] = {inspection->lens.generation, (uint8_t)part};
    AUTO(probe) probe = probe_take(&inspection->lens, part, bytes_of(prefix, sizeof prefix));
    inspection->bound.at = inspection->bound.start;
    inspection->leaf.bound = TIME_NEVER;
    struct list list = {0};
    for (bool on = db_seek(probe->cursor, bytes_of(prefix, sizeof prefix)); on;
         on = db_next(probe->cursor)) {
        struct reader key = reader_of(db_cursor_key(probe->cursor));
        get_list_prefix(&key, &list);
        TRY(part == PART_LEAVES ? inspect_leaf(inspection, probe, list.scope)
                                : inspect_block(inspection, probe, &list));
    }
    return db_cursor_error(probe->cursor) ? report_damage(inspection, part, list.scope) : 0;
}

static int enter_all(struct inspection *inspection, interval_source *read, void *source)
{
    const struct tail *tail = &inspection->tail;
    TRY(read(source, expect_interval, inspection));
    TRY(tail_visit(tail, INDEX_ALL, WINDOW_ANY, ENDPOINT_BEGIN, find_unfolded_begin, inspection));
    TRY(tail_visit(tail, INDEX_ALL, WINDOW_ANY, ENDPOINT_END, find_unfolded_end, inspection));
    for (size_t i = 0; i < PART_COUNT; i++)
        TRY(inspect_part(inspection, PARTS[i]));
    return 0;
}

static void inspection_clear(struct inspection *inspection)
{
    g_clear_pointer(&inspection->tree, mrst_free);
    ledger_free(inspection->ledger);
    tail_close(&inspection->tail);
    lens_clear(&inspection->lens);
}

int index_verify(struct index *index, const struct db_snapshot *snapshot, interval_source *read,
                 void *source, index_fault_visitor *visit, void *context,
                 const struct progress *progress)
{
    struct cost cost = {0};
    WRITER(bound, INDEX_KEY_MAX);
    __attribute__((cleanup(inspection_clear))) struct inspection inspection = {
        .ledger = ledger_new(db_path(index->db)),
        .visit = visit,
        .context = context,
        .progress = progress,
        .bound = bound,
    };
    struct tail_cache unshared = {PTHREAD_MUTEX_INITIALIZER}; /* so that the log itself is read */
    int result = tail_open(&unshared, index->db, snapshot, &inspection.tail);
    tail_cache_empty(&unshared);
    if (result != 0)
        return report_damage(&inspection, PART_OPEN, INDEX_ALL);
    inspection.lens = (struct lens){index->db, snapshot, inspection.tail.mark.generation, &cost};

    TRY(enter_all(&inspection, read, source));
    if (ledger_balances(inspection.ledger))
        return 0;
    inspection.quiet = true;
    TRY(enter_all(&inspection, read, source));
    inspection.quiet = false;
    return ledger_audit(inspection.ledger, report_difference, &inspection);
}
