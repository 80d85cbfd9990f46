/*
 * Marks are the objects that some contents reach. To learn what a set of contents holds alone, mark
 * all the others first, and then that set with `stored`. For one thread; saves go on meanwhile.
 */
#pragma once

#include "lib/version.h"
#include "store/objects.h"

struct marks;

struct marks *marks_new(struct objects *objects);
void marks_free(struct marks *marks);
DEFINE_AUTO(marks, marks_free)

/*
 * Marks what `content` reaches. Unless `stored` is NULL, adds to it the size of the records that
 * had no mark yet, which costs reading them; otherwise only roots and lists are read, each once.
 */
int marks_add(struct marks *marks, const struct content *content, uint64_t *stored);

/* Whether `content`'s own root is marked, so that nothing of it is held alone. */
bool marks_have(const struct marks *marks, const struct content *content);

/* For the collector. */
struct id_set;
struct ref;
int marks_add_ref(struct marks *marks, struct ref ref, uint64_t *stored);
const struct id_set *marks_ids(const struct marks *marks);
