/* Walks a directory that is to be imported, by descriptors, and never through a symbolic link. */
#pragma once

#include "lib/version.h"

/* What a walk has come to. */
struct found {
    int dir;          /* the directory that holds it */
    const char *name; /* "." for the top */
    const char *path; /* for messages */
    struct stat status;
    bool mount_point;
};

/* `found` is NULL when a directory, which was visited before all that it holds, is left. */
typedef int found_visitor(void *context, const struct found *found);

/* Fails, naming the path, at what cannot be listed, or has a name or depth no store takes. */
int walk_directory(const char *path, found_visitor *visit, void *context);

/* Opens a regular file for reading. Returns the descriptor, or an error. */
int found_open(const struct found *found);

/* Replaces `packed` with the extended attributes, as lib/xattrs.h packs them. */
int found_xattrs(const struct found *found, GByteArray *packed);

/* Fails for the call that just set errno. */
int found_unreadable(const struct found *found);
