/*
 * Each object has a party: the set of the requests that remove all of its holders so far. That only
 * shrinks, and a list is entered only when it does, so what versions share is walked few times.
 */
#include "store/shares.h"

#include "store/objects_internal.h"

#define WANTED (UINT32_C(1) << 31)

enum {
    UNSEEN, /* these two are parties' numbers */
    NOBODY,
    PAGE_IDS = 1024,
};

struct page {
    uint64_t number;
    uint32_t marks[PAGE_IDS]; /* a party's number, and WANTED */
};

struct shares {
    struct objects *objects;
    struct id_set *chunks;
    GHashTable *pages;   /* by number */
    GPtrArray *parties;  /* each a GBytes of requests, by number */
    GHashTable *numbers; /* of the parties */
};

static uint32_t party_of(struct shares *shares, const uint32_t *requests, size_t count)
{
    g_autoptr(GBytes) party = g_bytes_new(requests, count * sizeof *requests);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(shares->numbers, party));
    if (number == UNSEEN) {
        number = shares->parties->len;
        g_ptr_array_add(shares->parties, g_bytes_ref(party));
        g_hash_table_insert(shares->numbers, party, GUINT_TO_POINTER(number));
    }
    return number;
}

struct shares *shares_new(struct objects *objects, struct id_set *chunks)
{
    struct shares *shares = g_new(struct shares, 1);
    *shares = (struct shares){
        objects,
        chunks,
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        g_hash_table_new(g_bytes_hash, g_bytes_equal),
    };
    g_ptr_array_add(shares->parties, g_bytes_new(NULL, 0));
    party_of(shares, NULL, 0);
    return shares;
}

void shares_free(struct shares *shares)
{
    id_set_free(shares->chunks);
    g_hash_table_unref(shares->pages);
    g_hash_table_unref(shares->numbers);
    g_ptr_array_unref(shares->parties);
    g_free(shares);
}

static const uint32_t *members(const struct shares *shares, uint32_t party, size_t *count)
{
    const uint32_t *requests = g_bytes_get_data(shares->parties->pdata[party], count);
    *count /= sizeof *requests;
    return requests;
}

static uint32_t in_both(struct shares *shares, uint32_t known, uint32_t party)
{
    if (known == UNSEEN || known == party)
        return party;
    size_t left_count, right_count, count = 0;
    const uint32_t *left = members(shares, known, &left_count);
    const uint32_t *right = members(shares, party, &right_count);
    g_autofree uint32_t *both = g_new(uint32_t, left_count);
    for (size_t i = 0, j = 0; i < left_count; i++) {
        while (j < right_count && right[j] < left[i])
            j++;
        if (j < right_count && right[j] == left[i])
            both[count++] = left[i];
    }
    return count ? party_of(shares, both, count) : NOBODY;
}

static uint32_t *mark_of(struct shares *shares, uint64_t id)
{
    uint64_t number = id / PAGE_IDS;
    struct page *page = g_hash_table_lookup(shares->pages, &number);
    if (!page) {
        page = g_new0(struct page, 1);
        page->number = number;
        g_hash_table_add(shares->pages, page);
    }
    return &page->marks[id % PAGE_IDS];
}

static int add_ref(struct shares *shares, struct ref ref, uint32_t party, bool *wanted)
{
    if (ref.id == 0)
        return 0;
    uint32_t *mark = mark_of(shares, ref.id);
    uint32_t before = *mark & ~WANTED, after = in_both(shares, before, party);
    bool is_wanted = *mark & WANTED || party != NOBODY;

    AUTO(object) list = NULL;
    if (after != before && !id_set_has(shares->chunks, ref.id))
        TRY(objects_list(shares->objects, ref, &list));
    for (size_t i = 0; list && i < list->length; i++)
        TRY(add_ref(shares, list->refs[i], party, &is_wanted));
    *mark = after | (is_wanted ? WANTED : 0);
    *wanted |= is_wanted;
    return 0;
}

int shares_add(struct shares *shares, const struct content *content, const GArray *requests,
               bool *wanted)
{
    *wanted = false;
    if (!content->root)
        return 0;
    uint32_t party =
        requests->len ? party_of(shares, (const void *)requests->data, requests->len) : NOBODY;
    return add_ref(shares, ref_of(content), party, wanted);
}

struct weighing {
    struct shares *shares;
    uint64_t *bytes;
};

static int weigh_object(void *context, struct parcel parcel)
{
    const struct weighing *weighing = context;
    uint32_t party = *mark_of(weighing->shares, parcel.id) & ~WANTED;
    size_t count;
    const uint32_t *requests = members(weighing->shares, party, &count);
    for (size_t i = 0; i < count; i++)
        weighing->bytes[requests[i]] += parcel.record.size;
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): weigh_object() writes to it */
int shares_weigh(struct shares *shares, uint64_t *bytes)
{
    AUTO(id_set) freed = id_set_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, shares->pages);
    for (void *pointer; g_hash_table_iter_next(&iterator, &pointer, NULL);) {
        const struct page *page = pointer;
        for (unsigned i = 0; i < PAGE_IDS; i++)
            if ((page->marks[i] & ~WANTED) > NOBODY)
                id_set_add(freed, page->number * PAGE_IDS + i);
    }
    return objects_visit(shares->objects, freed, weigh_object, &(struct weighing){shares, bytes});
}
