/* Globs as people type them, where a shell's habits meet those of a .gitignore. */
#pragma once

#include "lib/version.h"
#include "utils/place.h"

/*
 * Rewrites a glob as a line of a .gitignore at the top. One that is spelled as a path, with "./",
 * "../" or the mount point in front, is taken for that path. A malformed one is wrong usage.
 */
int glob_anchor(const struct place *place, char **glob);

/* Gives a query the place's paths, and anchors its excludes. */
int query_locate(struct query *query, const struct place *place);
