/* Finding the damaged tables of a closed database, and replacing them by what can be read. */
#pragma once

#include "lib/db.h"

struct stored_table {
    char *name;
    enum db_family family;
    uint32_t family_id;
    unsigned level;
    GBytes *first, *last;
    bool damaged, has_readable_keys;
};

/*
 * Gives a `struct stored_table` for each. It turns the logs into tables first, passing over what is
 * damaged in them. It may fill the directory `scratch`.
 */
int tables_find_damaged(const char *path, const char *scratch, bool derived_only, GPtrArray **out);

/* Both paths are clones of the database that had those tables. `old` is of no use afterwards. */
int tables_replace(const GPtrArray *tables, const char *old, const char *new);
