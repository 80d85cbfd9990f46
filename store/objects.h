/* Where content is kept: chunks and lists of chunks, each stored once, compressed. */
#pragma once

#include "lib/db.h"

struct objects;

int objects_open(struct db *db, struct objects **out);

/* Every draft must have been freed. */
void objects_close(struct objects *objects);
DEFINE_AUTO(objects, objects_close)
