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
    uint64_t count;
};

struct id_set *id_set_new(void)
{
    struct id_set *set = g_new0(struct id_set, 1);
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
    set->count++;
    return true;
}

bool id_set_has(const struct id_set *set, uint64_t id)
{
    return page_has(find_page(set, id), id);
}

uint64_t id_set_count(const struct id_set *set)
{
    return set->count;
}

static int compare_pages(const void *a, const void *b)
{
    uint64_t first = ((const struct page *)a)->number, second = ((const struct page *)b)->number;
    return (first > second) - (first < second);
}

int id_set_visit(const struct id_set *set, int (*visit)(void *context, uint64_t id), void *context)
{
    g_autoptr(GList) pages = g_list_sort(g_hash_table_get_keys(set->pages), compare_pages);
    for (const GList *link = pages; link; link = link->next) {
        const struct page *page = link->data;
        for (uint64_t i = 0; i < PAGE_IDS; i++)
            if (page_has(page, i))
                TRY(visit(context, page->number * PAGE_IDS + i));
    }
    return 0;
}
