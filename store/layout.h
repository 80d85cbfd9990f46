/*
 * A store's directory: `format` says what it is, and `db` holds the database.
 *
 * While a store is being made its format file is called `format.new`, so an interrupted creation is
 * neither taken for a store nor left in the way.
 */
#pragma once

#include "lib/base.h"

#define LAYOUT_DATABASE "db"

/* What an opening found. From LAYOUT_UNFINISHED on, the store has yet to be made. */
enum layout_state {
    LAYOUT_OLD,
    LAYOUT_UNFINISHED,
    LAYOUT_EMPTY,
    LAYOUT_MISSING
};

/*
 * Opens and locks the directory, failing as store_open() does. Unless the store is old, the caller
 * is to fill the database and then call layout_finish().
 */
int layout_open(const char *path, bool create, int *directory, enum layout_state *found);
int layout_finish(const char *path, int directory);

/* After a failure, and with the lock still held: leaves the path as it was found. */
void layout_abandon(const char *path, int directory, enum layout_state found);

/* After layout_open() has found no store: writes the format file again if the rest is there. */
int layout_mend(const char *path, int directory);
