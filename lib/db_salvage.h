/*
 * Making a damaged database sound again, with all that can be read of it.
 *
 * 1. The database is replaced in one step, or not at all. The files that it no longer uses are
 *    kept, in a directory beside it whose name is DAMAGED_PREFIX and the time.
 * 2. Where a block is lost, each key has the latest value that is left elsewhere. So a salvaged
 *    database may contradict itself, and is marked as unmended until its user has seen to that.
 */
#pragma once

#include "lib/base.h"

#define DAMAGED_PREFIX "damaged-"

/*
 * Reads every table of a closed database, and changes nothing if all is sound. With `derived_only`
 * it reads only the index and the hashes, and refuses damage to the log or the manifest.
 */
int db_salvage(const char *path, bool derived_only);

bool db_is_unmended(const char *path);
int db_mark_unmended(const char *path);
int db_mark_mended(const char *path);

/* `lossy` says that records of DB_TREE or DB_HISTORY may have gone with what was damaged. */
typedef int salvage_visitor(void *context, const char *what, bool lossy);

/* Visits what was salvaged since the database was last marked as mended. */
int db_visit_salvaged(const char *path, salvage_visitor *visit, void *context);
