/*
 * What a version is called where several of one file are shown together: STEM@BEGIN.EXT. A name
 * that would be too long, or that a directory has, becomes STEM@BEGIN~HASH.EXT, with as much of
 * STEM as fits.
 */
#pragma once

#include "lib/base.h"

#include <limits.h>

enum {
    NAME_ATTEMPTS = 8
};

/* Attempt 0 gives the usual name. Each later one gives another. */
void version_name(const char *name, int64_t begin, unsigned attempt, char out[static NAME_MAX + 1]);

struct version_name {
    int64_t begin;
    bool altered;            /* then `name` is of no use */
    char name[NAME_MAX + 1]; /* of the file */
};

/* Whether version_name() could have made this. */
bool version_name_parse(const char *text, struct version_name *out);
