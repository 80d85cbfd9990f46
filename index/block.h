/* A block: up to BLOCK_ROWS intervals, packed as columns. docs/index.md specifies the bytes. */
#pragma once

#include "index/index.h"
#include "lib/codec.h"

enum {
    BLOCK_ROWS = 128,
    BLOCK_NAMES = 4096, /* the most bytes that the names in a block may take */
    BLOCK_COLUMNS = 8,
    BLOCK_SIZE_MAX = 1 + BLOCK_COLUMNS * (VARINT_MAX + 1 + 8 * BLOCK_ROWS) + BLOCK_NAMES,
};

static inline int64_t endpoint_of(const struct interval *interval, enum endpoint endpoint)
{
    return endpoint == ENDPOINT_BEGIN ? interval->begin : interval->end;
}

/* `order` is the endpoint by which the rows are sorted. */
void block_pack(struct writer *out, enum endpoint order, const struct interval *rows, size_t count);

/* Fills `rows`, whose names point into `block`. Returns how many there are, or -EIO. */
int block_unpack(struct bytes block, enum endpoint order, struct interval rows[BLOCK_ROWS]);

/* Fails with -EIO, naming the part of the index that makes no sense. */
int index_damaged(const char *part);
