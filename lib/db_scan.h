/* Reading a stretch of a database that may be damaged: all of it that can be read. */
#pragma once

#include "lib/db.h"

struct db_scan {
    struct db *db;
    const struct db_snapshot *snapshot;
    enum db_family family;
    struct bytes prefix;

    int (*visit)(void *context, struct bytes key, struct bytes value);

    /* Hears of a stretch after `key` that cannot be read, and why. May be NULL. */
    int (*stumble)(void *context, struct bytes key, const char *cause);
    void *context;
};

/* Visits the keys with the prefix, starting at `from`. Damage does not make it fail. */
int db_scan(const struct db_scan *scan, struct bytes from);
