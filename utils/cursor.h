/*
 * The file in which `watch` keeps its place: one line, with a number that tells the store and the
 * last instant whose rows have been written. It is locked while open, and replaced atomically.
 */
#pragma once

#include "utils/client.h"

#define CURSOR_DRAFT                                                                               \
    ".pastfs-new" /* follows the file's name while its next state is being written */

struct cursor {
    char *path; /* absolute */
    int fd;
    uint64_t source;
    int64_t position; /* TIME_DAWN in a new file */
};

/* Creates a missing file. Refuses one that is no cursor, is in use, or does not fit the store. */
int cursor_open(const char *path, const struct extent *store, struct cursor **out);
void cursor_close(struct cursor *cursor);
DEFINE_AUTO(cursor, cursor_close)

int cursor_advance(struct cursor *cursor, int64_t position);
