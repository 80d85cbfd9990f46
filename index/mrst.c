#include "index/mrst.h"

static uint64_t span(int64_t from, int64_t to)
{
    return (uint64_t)to - (uint64_t)from;
}

static void put_leaf(struct writer *out, const struct leaf *leaf)
{
    put_varint(out, leaf->position);
    put_signed(out, leaf->start);
    put_varint(out, span(leaf->start, leaf->latest));
    put_varint(out, leaf->before.begins);
    put_varint(out, leaf->before.ends);
    put_varint(out, leaf->through.begins - leaf->before.begins);
    put_varint(out, leaf->through.ends - leaf->before.ends);
}

int leaf_read(struct probe *probe, struct leaf *leaf)
{
    struct reader key = reader_of(db_cursor_key(probe->cursor));
    get_bytes(&key, PART_PREFIX_SIZE);
    leaf->bound = get_time(&key);

    struct reader in = reader_of(probe_value(probe));
    leaf->position = get_varint(&in);
    leaf->start = get_signed(&in);
    leaf->latest = (int64_t)((uint64_t)leaf->start + get_varint(&in));
    leaf->before.begins = get_varint(&in);
    leaf->before.ends = get_varint(&in);
    leaf->through.begins = leaf->before.begins + get_varint(&in);
    leaf->through.ends = leaf->before.ends + get_varint(&in);
    bool sound = reader_done(&key) && reader_done(&in) && leaf->position <= INT64_MAX &&
                 leaf->start <= leaf->latest && leaf->latest < TIME_NEVER &&
                 (leaf->bound == leaf->latest || leaf->bound == TIME_NEVER);
    return sound ? 0 : index_damaged("a leaf");
}

int leaf_find(struct lens *lens, uint64_t scope, int64_t time, struct leaf *out)
{
    WRITER(key, INDEX_KEY_MAX);
    put_part(&key, lens->generation, PART_LEAVES, scope);
    AUTO(probe) probe = probe_take(lens, PART_LEAVES, written(&key));
    put_time(&key, time == TIME_NEVER ? time : time + 1);
    if (db_seek(probe->cursor, written(&key)))
        return leaf_read(probe, out);
    TRY(db_cursor_error(probe->cursor));
    return -ENOENT;
}

static uint64_t partway(uint64_t before, uint64_t through, double share)
{
    return before + (uint64_t)((double)MIN(through - before, LEAF_ENDPOINTS) * share);
}

struct tally leaf_tally(const struct leaf *leaf, int64_t time)
{
    if (time >= leaf->latest)
        return leaf->through;
    if (time <= leaf->start)
        return leaf->before;
    double share = (double)span(leaf->start, time) / (double)span(leaf->start, leaf->latest);
    return (struct tally){partway(leaf->before.begins, leaf->through.begins, share),
                          partway(leaf->before.ends, leaf->through.ends, share)};
}

struct mrst *mrst_new(uint64_t scope)
{
    struct mrst *tree = g_new(struct mrst, 1);
    *tree = (struct mrst){.scope = scope, .leaves = g_array_new(false, false, sizeof(struct leaf))};
    return tree;
}

int mrst_load(struct lens *lens, uint64_t scope, struct mrst **out)
{
    struct leaf last;
    int result = leaf_find(lens, scope, TIME_NEVER, &last);
    if (result != 0 && result != -ENOENT)
        return result;
    struct mrst *tree = *out = mrst_new(scope);
    tree->lens = lens;
    if (result == 0) {
        g_array_append_val(tree->leaves, last);
        tree->first_live = last.position;
    }
    return 0;
}

void mrst_free(struct mrst *tree)
{
    g_array_unref(tree->leaves);
    g_free(tree);
}

static struct leaf *leaf_at(const struct mrst *tree, size_t index)
{
    return &g_array_index(tree->leaves, struct leaf, index);
}

/* Seals the last leaf and adds an empty one. The first leaf of all starts at `time`. */
static struct leaf *add_leaf(struct mrst *tree, int64_t time)
{
    struct leaf leaf = {.start = time, .bound = TIME_NEVER};
    if (tree->leaves->len) {
        struct leaf *last = leaf_at(tree, tree->leaves->len - 1);
        leaf.position = last->position + 1;
        leaf.start = last->bound = last->latest;
        leaf.before = leaf.through = last->through;
    }
    leaf.latest = leaf.start;
    g_array_append_val(tree->leaves, leaf);
    return leaf_at(tree, tree->leaves->len - 1);
}

static struct tally counted_in(const struct leaf *leaf)
{
    return (struct tally){leaf->through.begins - leaf->before.begins,
                          leaf->through.ends - leaf->before.ends};
}

void mrst_count(struct mrst *tree, int64_t time, int begins, int ends)
{
    struct leaf *leaf = tree->leaves->len ? leaf_at(tree, tree->leaves->len - 1) : NULL;
    if (!leaf ||
        (time > leaf->latest && counted_in(leaf).begins + counted_in(leaf).ends >= LEAF_ENDPOINTS))
        leaf = add_leaf(tree, time);
    leaf->latest = MAX(leaf->latest, time);
    leaf->through.begins += (uint64_t)begins;
    leaf->through.ends += (uint64_t)ends;
}

void mrst_append(struct mrst *tree, const struct mrst *later)
{
    for (size_t i = 0; i < later->leaves->len; i++) {
        const struct leaf *from = leaf_at(later, i);
        struct leaf *leaf = add_leaf(tree, from->start);
        leaf->latest = from->latest;
        leaf->through.begins += counted_in(from).begins;
        leaf->through.ends += counted_in(from).ends;
    }
}

int mrst_write(const struct mrst *tree, uint8_t generation, struct sink sink)
{
    for (size_t i = 0; i < tree->leaves->len; i++) {
        const struct leaf *leaf = leaf_at(tree, i);
        if (leaf->position < tree->first_live)
            continue;
        WRITER(key, INDEX_KEY_MAX);
        put_part(&key, generation, PART_LEAVES, tree->scope);
        put_time(&key, leaf->bound);
        WRITER(value, 7 * VARINT_MAX);
        put_leaf(&value, leaf);
        TRY(sink.put(sink.context, PART_LEAVES, written(&key), written(&value)));
    }
    return 0;
}

/* The position of the leaf that spans `time`. */
static int find_position(struct mrst *tree, int64_t time, uint64_t *out)
{
    guint low = 0, high = tree->leaves->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (leaf_at(tree, middle)->bound > time)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == tree->leaves->len)
        return index_damaged("a leaf");
    if (time < leaf_at(tree, low)->start && leaf_at(tree, low)->position > 0 && tree->lens) {
        struct leaf leaf;
        int result = leaf_find(tree->lens, tree->scope, time, &leaf);
        TRY(result == -ENOENT ? index_damaged("a leaf") : result);
        g_array_insert_val(tree->leaves, low, leaf);
    }
    *out = leaf_at(tree, low)->position;
    return 0;
}

/* The changes dealt to a node. `key` orders nodes as their keys in the database do. */
struct hand {
    uint64_t key;
    struct node node;
    GArray *changes;
};

static void hand_free(void *hand)
{
    g_array_unref(((struct hand *)hand)->changes);
    g_free(hand);
}

static int hand_compare(const void *a, const void *b)
{
    uint64_t left = ((const struct hand *)a)->key, right = ((const struct hand *)b)->key;
    return (left > right) - (left < right);
}

static guint hand_hash(const void *hand)
{
    return (guint)((((const struct hand *)hand)->key * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static gboolean hand_equal(const void *a, const void *b)
{
    return hand_compare(a, b) == 0;
}

static void deal(GHashTable *hands, struct node node, const struct change *change)
{
    struct hand wanted = {(uint64_t)node.level << 56 | node.position, node};
    struct hand *hand = g_hash_table_lookup(hands, &wanted);
    if (!hand) {
        wanted.changes = changes_new();
        hand = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(hands, hand);
    }
    g_array_append_val(hand->changes, *change);
}

static int deal_change(struct mrst *tree, GHashTable *hands, const struct change *change)
{
    uint64_t from = 0, to = 0;
    TRY(find_position(tree, change->row->begin, &from));
    TRY(find_position(tree, change->row->end - 1, &to));
    from++;
    for (uint8_t level = 0; from < to; level++, from /= 2, to /= 2) {
        if (from % 2)
            deal(hands, (struct node){level, from++}, change);
        if (to % 2)
            deal(hands, (struct node){level, --to}, change);
    }
    return 0;
}

int mrst_deal(struct mrst *tree, const GArray *changes, node_visitor *visit, void *context)
{
    if (tree->leaves->len && leaf_at(tree, tree->leaves->len - 1)->position < 2)
        return 0;
    g_autoptr(GHashTable) hands = g_hash_table_new_full(hand_hash, hand_equal, hand_free, NULL);
    for (size_t i = 0; i < changes->len; i++)
        TRY(deal_change(tree, hands, &g_array_index(changes, struct change, i)));

    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(hands), hand_compare);
    for (const GList *link = sorted; link; link = link->next) {
        const struct hand *hand = link->data;
        TRY(visit(context, hand->node, hand->changes));
    }
    return 0;
}

struct node_edit {
    struct editor *editor;
    struct list list;
};

static int edit_node(void *context, struct node node, const GArray *changes)
{
    struct node_edit *edit = context;
    edit->list.node = node;
    return list_edit(edit->editor, &edit->list, changes);
}

int mrst_edit(struct mrst *tree, struct editor *editor, GArray *changes)
{
    uint8_t generation = editor->lens->generation;
    changes_sort(changes, ENDPOINT_BEGIN); /* first: the other sort reorders changes to one begin */
    TRY(list_edit(editor, &(struct list){generation, PART_BEGINS, tree->scope}, changes));
    changes_sort(changes, ENDPOINT_END);
    TRY(list_edit(editor, &(struct list){generation, PART_ENDS, tree->scope}, changes));
    struct node_edit edit = {editor, {generation, PART_NODES, tree->scope}};
    return mrst_deal(tree, changes, edit_node, &edit);
}
