/* Cuts bytes into chunks at places that the bytes choose, so that shifted bytes are cut alike. */
#pragma once

#include "lib/base.h"

enum {
    CHUNK_SIZE_MIN = 8 << 10,
    CHUNK_SIZE_MAX = 64 << 10,
};

/*
 * Appends a `struct bytes` for each chunk, and returns how many bytes they cover. If `more` are to
 * follow, it leaves the end whose cut they would decide.
 */
size_t chunker_cut(struct bytes bytes, bool more, GArray *chunks);
