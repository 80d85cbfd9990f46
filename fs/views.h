/* What the directories of the past hold. */
#pragma once

#include "fs/past_nodes.h"

/* Opens history for a directory's window, with every save in it that has returned. */
int view_open_history(struct mount *mount, const struct past_node *directory, struct history **out);

/* Whether more may yet appear in a directory. */
bool view_is_growing(struct mount *mount, const struct past_node *directory);

/* Finds a name in any directory of the past, as a node that is not yet published; or -ENOENT. */
int view_find(struct mount *mount, struct history *history, const struct past_node *directory,
              const char *name, struct past_node **out);

/*
 * Visits what a directory may hold, in no order. With a `version`, that is what it holds. Without
 * one, it is a name to try view_find() on, and may come more than once.
 */
typedef int view_visitor(void *context, const char *name, const struct version *version);
int view_list(struct history *history, const struct past_node *directory, view_visitor *visit,
              void *context);

/* The node for a version that view_list() gave. */
int view_node_of(struct history *history, const struct past_node *directory,
                 const struct version *version, struct past_node **out);

/* fs/shelves.c: the same for .past itself and for its shelves. */

int shelf_find(struct history *history, const struct past_node *shelf, const char *name,
               struct past_node **out);
int shelf_list(struct history *history, const struct past_node *shelf, view_visitor *visit,
               void *context);
