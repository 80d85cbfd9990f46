/*
 * Objects on their way to and from a copy elsewhere.
 *
 * 1. An object travels as a whole record, never a delta, and keeps its id.
 * 2. A chunk that is evicted leaves a record of its size and digest, so that it can be counted,
 *    checked and collected without its bytes. Lists and the bases of deltas are not evicted.
 * 3. Reading an object that is evicted, damaged or missing asks the source. So does a change that
 *    cuts an evicted chunk, before it is accepted. Its save then has no need to.
 */
#pragma once

#include "store/object_record.h"
#include "store/store.h"

struct parcel {
    uint64_t id;
    struct bytes record;
};

/* Gives a verified record, from any thread. -ENOTCONN says that there was nobody to ask. */
typedef int object_source(void *context, uint64_t id, GBytes **record);

/* Set it while nothing reads. */
void objects_set_source(struct objects *objects, object_source *fetch, void *context);

/* Holds an untrusted record to its own digest. */
int parcel_verify(struct parcel parcel, struct record *out);

/* Replaces what `out` holds by an object's record. */
int objects_export(struct objects *objects, uint64_t id, GByteArray *out);

/* Fills up to LIST_LENGTH_MAX refs with what an object lists. Returns how many, or an error. */
int objects_listed(struct objects *objects, uint64_t id, struct ref *refs);

/* Stores verified parcels, whose ids ascend. */
int objects_import(struct objects *objects, const struct parcel *parcels, size_t count);

/* Says that the store has evicted chunks, or will. Call it before any draft is changed. */
void objects_expect_evicted(struct objects *objects);

/* Gives an object's record without its payload, or -ENOENT. */
int objects_describe(struct objects *objects, uint64_t id, struct record *out);

/* Whether the object may be evicted: one that cannot be read counts. */
bool objects_evicted(struct objects *objects, uint64_t id);

/* Takes every object off the disk. For a follower. */
int objects_discard(struct objects *objects);

/* Returns 1 if a copy is known to hold the object, 0 if not, or an error. */
typedef int object_test(void *context, uint64_t id);

/* Returns 1 if some chunk is evicted now, 0 if none is, or an error. May read all content. */
int store_has_evicted(struct store *store, const struct progress *progress);

/* About how many bytes of the disk content takes. */
uint64_t store_content_size(struct store *store);

/* The log may hold a second copy of recent content. This drops it if it has more than `size`. */
int store_trim_log(struct store *store, uint64_t size);

/*
 * Evicts `held` chunks until `size` is left: first the oldest that the live tree does not use, and
 * never its links or extended attributes.
 * `excess` gets by how much that was missed, for want of such chunks.
 */
int store_evict(struct store *store, uint64_t size, object_test *held, void *context,
                uint64_t *excess);
