/* What salvage needs of RocksDB's manifest, and RocksDB's interface does not offer. */
#pragma once

#include "lib/base.h"

/* Makes the manifest of that name, with that content, the one in force. */
int manifest_install(const char *directory, const char *name, struct bytes content);

/* Takes a table out of a closed database, whose manifest must end on a whole record. */
int manifest_drop_table(const char *directory, uint32_t family_id, unsigned level, uint64_t number);

/* Makes `directory` a database that has only this table, in its default family. */
int manifest_for_table(const char *directory, const char *table);
