/*
 * A store's directory: `format` says what it is, and `db` holds the database.
 *
 * While a store is being made its format file is called `format.new`, so an interrupted creation is
 * neither taken for a store nor left in the way.
 */
#pragma once

#include "lib/base.h"

#define LAYOUT_DATABASE "db"

/*
 * Opens and locks the directory, failing as store_open() does. `is_new` says that the caller is to
 * fill the database and then call layout_finish().
 */
int layout_open(const char *path, bool create, int *directory, bool *is_new);
int layout_finish(const char *path, int directory);
