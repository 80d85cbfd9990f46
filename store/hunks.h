/* The hunks that turn one content into another. For store/patch.c. */
#pragma once

#include "store/patch.h"

enum {
    HUNKS_BINARY =
        1 /* the rest is not text: it starts with a NUL, or has a line of many megabytes */
};

/* Appends `heading` before the first hunk, if there is one. NULL stands for empty content. */
int hunks_add(const struct patch *patch, const struct content *before, const struct content *after,
              const char *heading, struct patch_counts *counts);
