/* Where a command acts: which store, and which paths in it. */
#pragma once

#include "utils/resolve.h"

/* Makes the name of a directory's store, unless another is given. */
#define STORE_SUFFIX ".pastfs"

struct place {
    char *store;  /* absolute */
    char **paths; /* from the top, which is ""; at least one */

    /* The mount that the paths led to. Both are NULL with --store. */
    char *mount;
    char *root; /* what it shows, from the top: "" unless it binds a subdirectory */
};

/*
 * With `store`, takes `paths` from its top. Otherwise finds the one mount that holds them all,
 * which need not exist any more. No paths stand for the top or for the working directory.
 */
int place_find(const char *store, char *const *paths, struct place **out);
void place_free(struct place *place);
DEFINE_AUTO(place, place_free)

/* A mount point that shows all the paths, and its root. Fails if the store is not mounted. */
int place_mounted(const struct place *place, char **mount, char **root);

/* The working directory from the top. With --store it is the top. */
int place_working_directory(const struct place *place, char **out);

/*
 * Refuses a path in .past, which place_find() would take for the live one, without its time. The
 * message names `option` as the way to give that.
 */
int place_refuse_past(const char *typed, const char *option);
