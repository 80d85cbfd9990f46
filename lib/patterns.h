/* Patterns as in .gitignore. */
#pragma once

#include "lib/base.h"

struct patterns;

/* `lines` ends with NULL. Anchored patterns are anchored at the top. */
struct patterns *patterns_new(char *const *lines);
void patterns_free(struct patterns *patterns);
DEFINE_AUTO(patterns, patterns_free)

/* False for an open bracket, an unknown class or a last backslash, with which nothing matches. */
bool pattern_is_well_formed(const char *glob);

/* Whether git would ignore `path`, for its own sake or for that of a directory above it. */
bool patterns_match(const struct patterns *patterns, const char *path, bool is_directory);

/* As `find -name` does in a UTF-8 locale, where "?" and brackets take whole characters. */
bool name_matches(const char *glob, const char *name);
