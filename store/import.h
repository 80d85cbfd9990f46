/*
 * Makes the live tree what the steps of lib/import_step.h describe, at instants of their choosing.
 *
 * 1. A path that already holds what is described gets no version. A changed file is a new inode.
 * 2. The steps are not trusted: one that is out of place is -EPROTO.
 * 3. An instant that was broken off is mended by importing it again, whole.
 */
#pragma once

#include "lib/import_step.h"
#include "store/store.h"

struct import;

/* Hears of each change once it is made. */
struct import_watcher {
    void (*changed_name)(void *context, uint64_t dir, const char *name);
    void (*changed_inode)(void *context, uint64_t inode);
    void *context;
};

/* `watcher` may be NULL. */
struct import *import_new(struct store *store, enum import_style style, const struct who *who,
                          const struct import_watcher *watcher);
void import_free(struct import *import);
DEFINE_AUTO(import, import_free)

/* Applies whole steps, as step_pack() joins them. After a failure the import can only be freed. */
int import_apply(struct import *import, struct bytes steps);

/* Checks that no instant is left open, and puts everything on disk. */
int import_finish(struct import *import);

/* The bookmark that imports of that style last left. It is empty if there is none. */
int import_bookmark(struct store *store, enum import_style style, GBytes **out);
