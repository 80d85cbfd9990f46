/* A directory as the source of an import. */
#pragma once

#include "utils/import_target.h"

/* What a first look at the directory found. */
struct survey {
    char *path;
    uint64_t names;    /* the top's too */
    uint64_t bytes;    /* in its files, holes aside */
    char *mount_point; /* the first one met, or NULL */
    GHashTable *twins; /* the files that have several names in it */
};

/* Fails at whatever would stop an import into the target, and changes nothing. */
int survey_take(const struct target *target, const char *path, struct survey **out);
void survey_free(struct survey *survey);
DEFINE_AUTO(survey, survey_free)

/* Imports the directory as the tree at `time`. `bookmark` may be empty. */
int survey_import(const struct survey *survey, struct target *target, enum import_style style,
                  int64_t time, const char *bookmark);
