/* Where content is kept: chunks and lists of chunks, each stored once, compressed. */
#pragma once

#include "lib/db.h"

struct objects;

int objects_open(struct db *db, struct objects **out);

/* Forgets the bytes that it has decoded. */
void objects_drop_cache(struct objects *objects);

/* Says whether objects are missing until they are first read, as in a replica. */
void objects_expect_gaps(struct objects *objects, bool expected);

/* Every draft must have been freed. */
void objects_close(struct objects *objects);
DEFINE_AUTO(objects, objects_close)

/* About how many bytes have been written to drafts and not yet stored. */
size_t objects_unsaved(struct objects *objects);

/* Whether the disk has room for `size` new bytes beside those: 0, or why not. */
int objects_admit(struct objects *objects, size_t size);

/* Makes sure that no lower id is given out. Nothing may be saved meanwhile. */
int objects_raise_floor(struct objects *objects, uint64_t floor);

/*
 * Makes anew what can be derived from the objects: the hashes family, and the links of deltas.
 * Records that cannot be read are passed over, and counted. No object is deleted.
 */
int objects_rebuild(struct objects *objects, const struct progress *progress, uint64_t *unreadable);
