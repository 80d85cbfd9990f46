/* Small things done to files by their paths. */
#pragma once

#include "lib/base.h"

/* A copy of the path, with the home directory in place of the tilde of a leading "~/". */
char *expand_home(const char *path);

/* Removes what it can of a directory and all in it. It follows no link and enters no mount. */
void remove_tree(const char *path);

/* Syncs a file or a directory. One that is missing has nothing to sync. */
int sync_path(const char *path);

/* The whole of a file, with a NUL after it; or NULL if it cannot be read. */
GBytes *read_file_in(const char *directory, const char *name);

/* Replaces a file, durably and in one step. */
int write_file_in(const char *directory, const char *name, struct bytes content);
