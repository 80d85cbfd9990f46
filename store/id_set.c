#include "store/id_set.h"

enum {
    PAGE_IDS = 4096
};

struct page {
    uint64_t number;
    uint8_t bits[PAGE_IDS / 8];
};

struct id_set {
    GHashTable *pages;
};

struct id_set *id_set_new(void)
{
    struct id_set *set = g_new(struct id_set, 1);
    set->pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return set;
}

void id_set_free(struct id_set *set)
{
    g_hash_table_destroy(set->pages);
    g_free(set);
}

static struct page *find_page(const struct id_set *set, uint64_t id)
{
    uint64_t number = id / PAGE_IDS;
    return g_hash_table_lookup(set->pages, &number);
}

static bool page_has(const struct page *page, uint64_t id)
{
    return page && page->bits[id % PAGE_IDS / 8] >> (id % 8) & 1;
}

bool id_set_add(struct id_set *set, uint64_t id)
{
    struct page *page = find_page(set, id);
    if (page_has(page, id))
        return false;
    if (!page) {
        page = g_new0(struct page, 1);
        page->number = id / PAGE_IDS;
        g_hash_table_add(set->pages, page);
    }
    page->bits[id % PAGE_IDS / 8] |= 1U << (id % 8);
    return true;
}

bool id_set_has(const struct id_set *set, uint64_t id)
{
    return page_has(find_page(set, id), id);
}
