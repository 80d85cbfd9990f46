/*
 * A difference as text, in git's extension of the unified format, which patch(1) also reads.
 *
 * Only what such a patch can say counts: type, permissions and content. libgit2 finds the hunks, a
 * few megabytes of each side at a time, so memory is bounded whatever the size of a file.
 */
#pragma once

#include "store/compare.h"

struct patch_counts {
    uint64_t added, removed; /* lines */
    bool binary;             /* there are no lines to count, or not all of them were */
};

struct patch {
    struct objects *objects;
    bool all_text;  /* a NUL does not make a file binary */
    GString *lines; /* whole lines are appended; NULL to count them only */

    /* Called every so often, to take `lines` away or to abandon the work. */
    int (*drain)(void *context);
    void *context;
};

/* 'A'dded, 'D'eleted, 'M'odified or of another 'T'ype; or 0 if a patch would say nothing. */
int difference_status(struct objects *objects, const struct difference *difference, char *out);

/* The same for a difference without details, which it looks up unless the types or sizes tell. */
int difference_find_status(struct history *history, const struct difference *difference, char *out);

/* For a difference that has a status, and details. */
int patch_add(const struct patch *patch, const struct difference *difference,
              struct patch_counts *out);
