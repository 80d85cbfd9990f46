/*
 * Makes saved content from left to right, out of new bytes, holes and ranges of saved content.
 *
 * 1. Chunks and lists that lie inside a range are shared. Only those at its two edges are opened,
 *    so a range costs O(log size), and the short lists and tiny chunks at a seam are joined.
 * 2. A chunk that a range cuts is stored again without the rest, so content never holds on to bytes
 *    that were overwritten.
 * 3. Content of at most OBJECT_SIZE_MAX new bytes, and nothing else, is one chunk.
 */
#pragma once

#include "store/objects_internal.h"

struct builder;

struct builder *builder_new(struct objects *objects);
void builder_free(struct builder *builder);
DEFINE_AUTO(builder, builder_free)

int builder_add_bytes(struct builder *builder, struct bytes bytes);
int builder_add_hole(struct builder *builder, uint64_t size);

/* Adds [from, to) of `root`. `last` says that nothing will follow. */
int builder_add_range(struct builder *builder, struct ref root, uint64_t from, uint64_t to,
                      bool last);

/* Only builder_free() may follow, as after any failure. */
int builder_finish(struct builder *builder, struct ref *out);

/* Makes content of an array of `struct bytes` that are cut already, without copying them. */
int content_of_chunks(struct objects *objects, GArray *chunks, struct ref *out);

/* Makes content of 1 to OBJECT_SIZE_MAX bytes. */
int content_of_chunk(struct objects *objects, struct bytes chunk, struct ref *out);
