/* Writing lists: packing sorted rows into blocks, and merging changes into stored blocks. */
#pragma once

#include "index/list.h"

struct change {
    const struct interval *row;
    bool remove;
};

static inline GArray *changes_new(void)
{
    return g_array_new(false, false, sizeof(struct change));
}

static inline void changes_add(GArray *changes, const struct interval *row, bool remove)
{
    struct change change = {row, remove};
    g_array_append_val(changes, change);
}

/* Sorts by row. Changes to one row keep their order. */
void changes_sort(GArray *changes, enum endpoint order);

/* Writes sorted rows as new blocks. With `last`, the list has no rows after them. */
int list_write(struct sink sink, const struct list *list, const GArray *changes, bool last);

/* Edits the lists of a lens, each at most once before the batch is written. */
struct editor {
    struct lens *lens;
    struct db_batch *batch;
    uint64_t deleted[DB_FAMILIES]; /* how many blocks */
};

/* Applies sorted changes. Of several to one row, the last counts. */
int list_edit(struct editor *editor, const struct list *list, const GArray *changes);
