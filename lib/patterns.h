/* Patterns as in .gitignore. */
#pragma once

#include "lib/base.h"

struct patterns;

/* `lines` ends with NULL. Anchored patterns are anchored at the top. */
struct patterns *patterns_new(char *const *lines);
void patterns_free(struct patterns *patterns);
DEFINE_AUTO(patterns, patterns_free)

/* Whether git would ignore `path`, for its own sake or for that of a directory above it. */
bool patterns_match(const struct patterns *patterns, const char *path, bool is_directory);
