/* A git repository as the source of an import. */
#pragma once

#include "utils/git.h"
#include "utils/import_target.h"

/* A commit, or one of the changes that the commit before it in the script makes. */
struct script_line {
    int64_t time;  /* a commit's instant */
    uint32_t mode; /* 0 for a removal; S_IFDIR for a submodule */
    uint32_t size; /* of the text that follows: a commit's id, or a path */
    bool commit;
};

/* What an import will do. The first commit adds its whole tree; the others say what changes. */
struct script {
    uint64_t commits;
    FILE *lines;
    FILE *blobs; /* the id of each file and symbolic link in the lines */
};

/*
 * Writes the script for the commits that come after the target's bookmark. Fails at whatever would
 * stop their import, and changes nothing.
 */
int script_write(const struct target *target, const char *repository, const char *revision,
                 struct script **out);
void script_free(struct script *script);
DEFINE_AUTO(script, script_free)

/* The bookmark that says how far an import has come. */
char *script_bookmark(const char *commit, int64_t time);

int script_import(const struct script *script, const char *repository, struct target *target);
