/* Reading packs. */
#include "remote/pack.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ITEMS_KEPT = 2 << 20,
    ITEM_SIZE_MIN = 10,
};

/* A pack, in the order of first ids. */
struct shelved {
    struct piece pack;
    int64_t reach; /* the highest id in it, or in any before it */
};

struct catalog {
    struct remote *remote;
    GArray *shelf;
    GHashTable *tables; /* by the digests in them */
    size_t items;       /* in those */
};

static int table_decode(const struct remote *remote, const struct piece *pack, struct bytes bytes,
                        struct table **out)
{
    if (memcmp(digest_of(bytes).bytes, &pack->digest, DIGEST_SIZE) != 0 ||
        pack->count > bytes.size / ITEM_SIZE_MIN)
        return remote_damaged(remote, pack, "has a damaged table");

    AUTO(table) table = g_malloc(sizeof *table + pack->count * sizeof(struct item));
    table->pack = *pack;
    struct reader in = reader_of(bytes);
    uint64_t id = 0, offset = 0;
    for (uint64_t i = 0; i < pack->count && !in.bad; i++) {
        uint64_t step = get_varint(&in), size = get_varint(&in);
        in.bad |= step == 0 || step > OBJECT_ID_MAX || size / 2 > RECORD_HEAD_MAX + OBJECT_SIZE_MAX;
        table->items[i] = (struct item){id += step, get_u64(&in), offset, size / 2, size % 2};
        offset += size / 2;
        in.bad |= id < (uint64_t)pack->first || id > (uint64_t)pack->last;
    }
    if (get_u64(&in) != pack->covered || !reader_done(&in) || offset != pack->size - pack->covered)
        return remote_damaged(remote, pack, "has a malformed table");
    *out = g_steal_pointer(&table);
    return 0;
}

int pack_get(struct remote *remote, const struct piece *pack, GByteArray *bytes, struct table **out)
{
    TRY(remote_get_part(remote, pack, 0, pack->size, bytes));
    return table_decode(remote, pack,
                        bytes_of(bytes->data + pack->size - pack->covered, pack->covered), out);
}

/* Fills in what a head would say of a table, for table_decode() to judge. */
static void survey_table(struct bytes table, struct piece *pack)
{
    struct reader in = reader_of(table);
    for (uint64_t id = 0; !in.bad && reader_left(&in) > sizeof(uint64_t); pack->count++) {
        id += get_varint(&in);
        get_varint(&in);
        get_u64(&in);
        pack->last = (int64_t)MIN(id, OBJECT_ID_MAX - 1);
        pack->first = pack->first ?: pack->last;
    }
    pack->covered = table.size;
    pack->digest = digest_of(table);
}

int pack_identify(struct remote *remote, const char *name, struct table **out)
{
    struct piece pack = {PIECE_PACK};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    TRY(transport_get(remote->transport,
                      &(struct download){name, .size = PIECE_SIZE_MAX, .into = bytes}));
    pack.size = bytes->len;
    if (!piece_name_parse(name, &pack.kind, &pack.sequence) || pack.size < sizeof(uint64_t))
        return -EBADMSG;
    const uint8_t *end = bytes->data + pack.size;
    struct reader last = reader_of(bytes_of(end - sizeof(uint64_t), sizeof(uint64_t)));
    uint64_t covered = get_u64(&last);
    if (covered >= pack.size)
        return -EBADMSG;
    struct bytes table = bytes_of(end - covered, covered);
    survey_table(table, &pack);
    if (pack.count == 0 || !g_str_equal(piece_name(&pack).text, name))
        return -EBADMSG;
    return table_decode(remote, &pack, table, out);
}

int pack_take(const struct remote *remote, const struct table *table, const struct item *item,
              const GByteArray *bytes, uint64_t offset, struct parcel *out)
{
    g_assert(offset <= item->offset && item->offset + item->size <= offset + bytes->len);
    struct record record;
    *out = (struct parcel){item->id, bytes_of(bytes->data + (item->offset - offset), item->size)};
    if (parcel_verify(*out, &record) == 0 && check_of(&record.digest) == item->check &&
        (record.kind == RECORD_LIST) == item->list)
        return 0;
    g_autofree char *how = g_strdup_printf("has a damaged copy of object %" PRIu64, item->id);
    return remote_damaged(remote, &table->pack, how);
}

static gboolean pieces_equal(const void *a, const void *b)
{
    const struct piece *first = a, *second = b;
    return first->sequence == second->sequence &&
           memcmp(&first->digest, &second->digest, DIGEST_SIZE) == 0;
}

static guint piece_hash(const void *piece)
{
    return (guint)check_of(&((const struct piece *)piece)->digest);
}

struct catalog *catalog_new(struct remote *remote)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){remote, g_array_new(false, false, sizeof(struct shelved)),
                                g_hash_table_new_full(piece_hash, pieces_equal, g_free, NULL)};
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    g_array_unref(catalog->shelf);
    g_hash_table_unref(catalog->tables);
    g_free(catalog);
}

static int compare_firsts(const void *a, const void *b)
{
    int64_t first = ((const struct shelved *)a)->pack.first;
    int64_t second = ((const struct shelved *)b)->pack.first;
    return (first > second) - (first < second);
}

void catalog_set(struct catalog *catalog, const GArray *packs)
{
    unsigned count = packs ? packs->len : 0;
    g_array_set_size(catalog->shelf, count);
    struct shelved *shelf = (struct shelved *)catalog->shelf->data;
    for (unsigned i = 0; i < count; i++)
        shelf[i].pack = *PIECE(packs, i);
    g_array_sort(catalog->shelf, compare_firsts);
    for (unsigned i = 0; i < count; i++)
        shelf[i].reach = MAX(shelf[i].pack.last, i ? shelf[i - 1].reach : 0);
}

void catalog_forget(struct catalog *catalog)
{
    g_hash_table_remove_all(catalog->tables);
    catalog->items = 0;
}

int catalog_table(struct catalog *catalog, const struct piece *pack, const struct table **out)
{
    if ((*out = g_hash_table_lookup(catalog->tables, pack)))
        return 0;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct table *table;
    TRY(remote_get_part(catalog->remote, pack, pack->size - pack->covered, pack->covered, bytes));
    TRY(table_decode(catalog->remote, pack, bytes_of_array(bytes), &table));
    if (catalog->items > ITEMS_KEPT)
        catalog_forget(catalog);
    g_hash_table_add(catalog->tables, table);
    catalog->items += pack->count;
    *out = table;
    return 0;
}

static int compare_ids(const void *id, const void *item)
{
    uint64_t sought = *(const uint64_t *)id, found = ((const struct item *)item)->id;
    return (sought > found) - (sought < found);
}

int catalog_find(struct catalog *catalog, uint64_t id, const struct table **table,
                 const struct item **item)
{
    const struct shelved *shelf = (struct shelved *)catalog->shelf->data;
    unsigned low = 0, high = catalog->shelf->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if ((uint64_t)shelf[middle].pack.first <= id)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && (uint64_t)shelf[low].reach >= id) {
        if ((uint64_t)shelf[low].pack.last < id)
            continue;
        TRY(catalog_table(catalog, &shelf[low].pack, table));
        *item = bsearch(&id, (*table)->items, (*table)->pack.count, sizeof **item, compare_ids);
        if (*item)
            return 0;
    }
    return -ENOENT;
}
