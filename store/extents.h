/*
 * What a changed draft consists of: extents that do not overlap, with holes between them. Each is
 * new bytes in memory, or a range of saved content. The draft's lock guards all of it.
 *
 * A long run of new bytes is handed to a thread of its own, which stores it while the writer goes
 * on. If that fails the bytes stay in memory, and the next save tries again and reports why not.
 */
#pragma once

#include "store/objects_internal.h"

enum {
    WRITE_SIZE_MAX = 1 << 20
};

struct extents;

/* The memory in use is added to `*held`, and to the objects' count for all drafts. */
struct extents *extents_new(struct objects *objects, atomic_size_t *held);
void extents_free(struct extents *extents);

/* Takes up to WRITE_SIZE_MAX bytes. */
void extents_write(struct extents *extents, uint64_t offset, struct bytes data);

/* Puts `size` bytes of `root`, starting `skip` bytes into it, at `offset`. */
void extents_share(struct extents *extents, uint64_t offset, struct ref root, uint64_t skip,
                   uint64_t size);
void extents_punch(struct extents *extents, uint64_t from, uint64_t to);

/* As content_prepare_cut(), for both ends of a range that is about to be replaced. */
int extents_prepare_cuts(struct extents *extents, uint64_t from, uint64_t to);

/* Whether there are threads to wait for, and the wait. */
bool extents_busy(const struct extents *extents);
void extents_wait(struct extents *extents);

/* These change nothing, and must not be called while the extents are busy. */
int extents_read(const struct extents *extents, uint64_t offset, void *buffer, size_t size);
int extents_seek(const struct extents *extents, uint64_t from, uint64_t to, bool hole,
                 uint64_t *out); /* as content_seek() */
int extents_store(const struct extents *extents, uint64_t size, struct ref *out);
void extents_keep(const struct extents *extents); /* as objects_keep() */
