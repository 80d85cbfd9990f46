/*
 * Tags: names for instants. Pruning leaves the tree at a tagged instant whole.
 *
 * A tag keeps its name as it was typed, and is found in any letter case. A change is durable when
 * it returns.
 */
#pragma once

#include "store/store.h"

struct tag {
    int64_t time;
    char name[];
};

/*
 * -EINVAL, saying why, if no tag may have that name; -ERANGE if the instant is in the future;
 * -EEXIST if the tag names another one, unless `move`.
 */
int tag_set(struct store *store, const char *name, int64_t time, bool move);

/* Each fails with -ENOENT if there is no such tag. */
int tag_find(struct store *store, const char *name, int64_t *time);
int tag_delete(struct store *store, const char *name);

/* Every `struct tag`, ordered by time and then by name. */
int tags_list(struct store *store, GPtrArray **out);

/* Fails with -EIO if the note is a tag's, and malformed. */
int tag_check_note(const char *note, struct bytes value);
