/*
 * The keys and records of the objects and hashes families, which docs/content.md specifies.
 *
 * An object is a chunk of a file's bytes, or a list of other objects. Its id is never used again,
 * and its digest and bytes never change, though the record that holds them may change its kind.
 */
#pragma once

#include "lib/codec.h"

#include <inttypes.h>

enum {
    DIGEST_SIZE = 32,
    OBJECT_SIZE_MAX = 256 << 10,
    RECORD_HEAD_MAX = 1 + DIGEST_SIZE + 2 * VARINT_MAX,
    LIST_LENGTH_MAX = 128,
    LIST_SIZE_MAX = 1 + LIST_LENGTH_MAX * 3 * VARINT_MAX,
    HEIGHT_MAX = 20,
    HEIGHT_UNKNOWN = HEIGHT_MAX + 1, /* of a content's root, until it is read */
    CHAIN_MAX = 50,                  /* deltas between a chunk and the whole one that it rests on */
};

#define OBJECT_ID_MAX (UINT64_C(1) << 48)

/* An object, as its holder knows it. */
struct ref {
    uint64_t id; /* 0 for a hole */
    uint64_t size, filled;
    unsigned height; /* 0 for a chunk; a list is one higher than what it lists */
};

static inline struct ref chunk_ref(uint64_t id, size_t size)
{
    return (struct ref){id, size, size, 0};
}

static inline GArray *refs_new(void)
{
    return g_array_new(false, false, sizeof(struct ref));
}

enum record_kind {
    RECORD_PLAIN,
    RECORD_ZSTD,
    RECORD_DELTA,
    RECORD_LIST,
    RECORD_EVICTED, /* a chunk whose bytes are on a remote */
    RECORD_KINDS
};

struct digest {
    uint8_t bytes[DIGEST_SIZE];
};

struct record {
    enum record_kind kind;
    struct digest digest;
    size_t size;   /* of the object's bytes */
    uint64_t base; /* of a delta: a chunk with a higher id */
    struct bytes payload;
};

/* What is noted about a chunk that is a delta, or the base of one. */
struct link {
    uint64_t base;  /* 0 if the chunk is whole */
    unsigned below; /* no longer chain of deltas rests on it */
};

struct object_key {
    uint8_t data[16];
    size_t size;
};

#define KEY_BYTES(key) bytes_of((key).data, (key).size)

struct object_key object_key(uint64_t id);
struct object_key link_key(uint64_t id);

/* The key of the lowest id that may be given out. The keys of all links start with it. */
struct object_key floor_key(void);

/* The id in an object's or a link's key, or 0 if it is neither. */
uint64_t object_key_id(struct bytes key);

struct digest digest_of(struct bytes bytes);
int digest_check(uint64_t id, const struct digest *digest, struct bytes bytes);

/* The key in the hashes family, which is a part of `digest`. */
struct bytes digest_key(const struct digest *digest);

static inline int object_damaged(uint64_t id, const char *how)
{
    fail(-EIO, "object %" PRIu64 " %s", id, how);
    return -EIO;
}

/*
 * Encodes an object as `record->kind`, or as plain if compression is no gain, into `buffer` of
 * RECORD_HEAD_MAX more than its size. `base` holds the bytes of a delta's base; `level` is zstd's.
 */
struct bytes record_encode(uint64_t id, const struct record *record, struct bytes bytes,
                           struct bytes base, int level, uint8_t *buffer);
struct bytes record_encode_evicted(struct writer *out, const struct record *chunk);
int record_parse(uint64_t id, struct bytes value, struct record *out);

/* Writes the object's `record->size` bytes. */
int record_decode(uint64_t id, const struct record *record, struct bytes base, uint8_t *out);

/* The refs must be of one height, holes too. */
void list_encode(struct writer *out, const struct ref *refs, size_t length);

/* Fills up to LIST_LENGTH_MAX refs. Returns how many, or an error. */
int list_decode(uint64_t id, struct bytes bytes, struct ref *refs);

void link_encode(struct writer *out, uint64_t id, struct link link);
int link_decode(uint64_t id, struct bytes value, struct link *out);
