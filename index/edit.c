#include "index/edit.h"

/* A block that shrinks below this many rows joins the next one. */
enum {
    BLOCK_ROWS_MIN = BLOCK_ROWS / 4
};

static int change_compare(const void *a, const void *b, void *order)
{
    return row_compare(((const struct change *)a)->row, ((const struct change *)b)->row,
                       *(enum endpoint *)order);
}

void changes_sort(GArray *changes, enum endpoint order)
{
    g_array_sort_with_data(changes, change_compare, &order);
}

/* Copies the rows for one block, at most `limit`, from `from` on. Returns how many. */
static size_t gather_block(const GArray *changes, size_t from, size_t limit, struct interval *rows)
{
    size_t count = 0, names = 0;
    for (; count < limit && from + count < changes->len; count++) {
        rows[count] = *g_array_index(changes, struct change, from + count).row;
        names += rows[count].name.size;
        if (names > BLOCK_NAMES)
            break;
    }
    return count;
}

/* Writes blocks of `limit` rows. The final one gets `final_key`, unless that is empty. */
static int write_blocks(struct sink sink, const struct list *list, const GArray *changes,
                        size_t limit, struct bytes final_key)
{
    for (size_t done = 0; done < changes->len;) {
        struct interval rows[BLOCK_ROWS];
        size_t count = gather_block(changes, done, limit, rows);
        done += count;
        WRITER(block, BLOCK_SIZE_MAX);
        block_pack(&block, list_order(list), rows, count);
        WRITER(key, INDEX_KEY_MAX);
        put_list_key(&key, list, &rows[count - 1]);
        bool final = done == changes->len && final_key.size;
        TRY(sink.put(sink.context, list->part, final ? final_key : written(&key), written(&block)));
    }
    return 0;
}

int list_write(struct sink sink, const struct list *list, const GArray *changes, bool last)
{
    WRITER(key, INDEX_KEY_MAX);
    if (last)
        put_list_key(&key, list, NULL);
    return write_blocks(sink, list, changes, BLOCK_ROWS, written(&key));
}

/* A stored block, copied so that its rows outlast the cursor's next move. */
struct copy {
    struct copy *earlier;
    struct bytes key;
    bool last; /* it has the highest bound */
    size_t count;
    struct interval rows[BLOCK_ROWS];
    uint8_t bytes[];
};

static void copy_free(struct copy *copy)
{
    while (copy) {
        struct copy *earlier = copy->earlier;
        g_free(copy);
        copy = earlier;
    }
}

/* One edit of one list. */
struct merge {
    struct editor *editor;
    const struct list *list;
    struct probe *probe;
    struct bytes highest;             /* the key with the highest bound */
    const struct change *next, *stop; /* the changes yet to apply */
    struct copy *block;               /* the one at hand, and behind it those joining it */
    GArray *rows;                     /* what they will hold */
};

static void merge_clear(struct merge *merge)
{
    probe_return(merge->probe);
    copy_free(merge->block);
    g_array_unref(merge->rows);
}

/* Takes the block under the cursor in hand or, past the stored ones, an empty last block. */
static int take_block(struct merge *merge, bool on)
{
    if (!on)
        TRY(db_cursor_error(merge->probe->cursor));
    struct bytes key = on ? db_cursor_key(merge->probe->cursor) : merge->highest;
    struct bytes value = on ? probe_value(merge->probe) : bytes_of("", 0);
    struct copy *block = g_malloc(sizeof *block + key.size + value.size);
    block->earlier = merge->block;
    merge->block = block;

    memcpy(block->bytes, key.data, key.size);
    memcpy(block->bytes + key.size, value.data, value.size);
    value.data = block->bytes + key.size;
    block->key = bytes_of(block->bytes, key.size);
    block->last = bytes_compare(key, merge->highest) >= 0;
    int count = on ? block_unpack(value, list_order(merge->list), block->rows) : 0;
    block->count = (size_t)MAX(count, 0);
    return MIN(count, 0);
}

static bool next_change_is_for(const struct merge *merge, const struct copy *block)
{
    if (merge->next == merge->stop || block->last)
        return merge->next != merge->stop;
    WRITER(key, INDEX_KEY_MAX);
    put_list_key(&key, merge->list, merge->next->row);
    return bytes_compare(written(&key), block->key) <= 0;
}

/* Takes the next change that counts. */
static const struct change *take_change(struct merge *merge)
{
    enum endpoint order = list_order(merge->list);
    const struct change *change = merge->next++;
    while (merge->next != merge->stop && row_compare(change->row, merge->next->row, order) == 0)
        change = merge->next++;
    return change;
}

static void keep_rows(struct merge *merge, const struct interval *from, const struct interval *to)
{
    guint at = merge->rows->len;
    g_array_set_size(merge->rows, at + (guint)(to - from));
    while (from < to)
        g_array_index(merge->rows, struct change, at++) = (struct change){from++, false};
}

/* Adds the block's rows, as changed, to `rows`. Returns whether any did change. */
static bool merge_block(struct merge *merge)
{
    enum endpoint order = list_order(merge->list);
    const struct interval *row = merge->block->rows, *stop = row + merge->block->count;
    bool changed = false;
    while (next_change_is_for(merge, merge->block)) {
        const struct change *change = take_change(merge);
        const struct interval *from = row;
        int side = 1;
        while (row < stop && (side = row_compare(row, change->row, order)) < 0)
            row++;
        keep_rows(merge, from, row);
        row += side == 0;
        changed |= side == 0 || !change->remove;
        if (!change->remove)
            changes_add(merge->rows, change->row, false);
    }
    keep_rows(merge, row, stop);
    return changed;
}

static void delete_block(struct merge *merge)
{
    enum db_family family = part_family(merge->list->part);
    db_delete(merge->editor->batch, family, merge->block->key);
    merge->editor->deleted[family]++;
}

/* Where rows are appended, blocks are filled. Elsewhere they split evenly, to leave each room. */
static int store_rows(struct merge *merge)
{
    size_t count = merge->rows->len, blocks = (count + BLOCK_ROWS - 1) / BLOCK_ROWS;
    if (count == 0) {
        delete_block(merge);
        return 0;
    }
    size_t limit = merge->block->last ? BLOCK_ROWS : (count + blocks - 1) / blocks;
    return write_blocks(batch_sink(merge->editor->batch), merge->list, merge->rows, limit,
                        merge->block->key);
}

static bool has_dwindled(const struct merge *merge)
{
    size_t count = merge->rows->len;
    return !merge->block->last && count < BLOCK_ROWS_MIN && count < merge->block->count;
}

/* Rewrites the block that the next change is for, and those that it has to join. */
static int edit_block(struct merge *merge)
{
    struct db_cursor *cursor = merge->probe->cursor;
    WRITER(key, INDEX_KEY_MAX);
    put_list_key(&key, merge->list, merge->next->row);
    TRY(take_block(merge, db_seek(cursor, written(&key))));
    if (!merge_block(merge))
        return 0;
    while (has_dwindled(merge)) {
        delete_block(merge);
        if (merge->rows->len == 0)
            return 0;
        TRY(take_block(merge, db_next(cursor)));
        merge_block(merge);
    }
    return store_rows(merge);
}

int list_edit(struct editor *editor, const struct list *list, const GArray *changes)
{
    if (changes->len == 0)
        return 0;
    WRITER(prefix, INDEX_KEY_MAX);
    put_list_prefix(&prefix, list);
    WRITER(highest, INDEX_KEY_MAX);
    put_list_key(&highest, list, NULL);
    __attribute__((cleanup(merge_clear))) struct merge merge = {
        .editor = editor,
        .list = list,
        .probe = probe_take(editor->lens, list->part, written(&prefix)),
        .highest = written(&highest),
        .next = &g_array_index(changes, struct change, 0),
        .stop = &g_array_index(changes, struct change, changes->len),
        .rows = changes_new(),
    };
    while (merge.next != merge.stop) {
        TRY(edit_block(&merge));
        g_clear_pointer(&merge.block, copy_free);
        g_array_set_size(merge.rows, 0);
    }
    return 0;
}
