/* Marks are the objects that some contents reach. For one thread; saves go on meanwhile. */
#pragma once

#include "store/objects_internal.h"

struct marks;

struct marks *marks_new(struct objects *objects);
void marks_free(struct marks *marks);
DEFINE_AUTO(marks, marks_free)

/* Marks what `ref` reaches. Only roots and lists are read, each once. */
int marks_add(struct marks *marks, struct ref ref);

const struct id_set *marks_ids(const struct marks *marks);
