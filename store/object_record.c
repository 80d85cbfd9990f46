#include "store/object_record.h"

#include "store/draft.h"

#include <blake2.h>
#include <zstd.h>

enum {
    DIGEST_KEY_SIZE = 8
};

/* Setting zstd up costs more than a small chunk does, so each thread keeps its own. */
struct coders {
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

static void coders_free(void *data)
{
    struct coders *coders = data;
    ZSTD_freeCCtx(coders->compressor);
    ZSTD_freeDCtx(coders->decompressor);
    g_free(coders);
}

static struct coders *own_coders(void)
{
    static GPrivate own = G_PRIVATE_INIT(coders_free);
    struct coders *coders = g_private_get(&own);
    if (!coders) {
        coders = g_new(struct coders, 1);
        *coders = (struct coders){ZSTD_createCCtx(), ZSTD_createDCtx()};
        g_assert(coders->compressor && coders->decompressor);
        g_private_set(&own, coders);
    }
    return coders;
}

struct object_key object_key(uint64_t id)
{
    struct object_key key = {.size = sizeof id};
    struct writer out = writer_of(key.data, key.size);
    put_u64(&out, id);
    return key;
}

struct object_key link_key(uint64_t id)
{
    struct object_key key = {.size = 2 * sizeof id};
    struct writer out = writer_of(key.data, key.size);
    put_u64(&out, 0);
    put_u64(&out, id);
    return key;
}

struct object_key floor_key(void)
{
    return object_key(0);
}

uint64_t object_key_id(struct bytes key)
{
    struct reader in = reader_of(key);
    uint64_t id = get_u64(&in);
    if (id == 0)
        id = get_u64(&in);
    return reader_done(&in) ? id : 0;
}

/* libb2 picks its vector code, which measures half as fast as its plain C on a recent EPYC. */
#ifdef HAVE_BLAKE2B_REF
extern __typeof__(blake2b) blake2b_ref;
#define blake2b blake2b_ref
#endif

struct digest digest_of(struct bytes bytes)
{
    struct digest digest;
    blake2b(digest.bytes, bytes.data, NULL, DIGEST_SIZE, bytes.size, 0);
    return digest;
}

int digest_check(uint64_t id, const struct digest *digest, struct bytes bytes)
{
    struct digest found = digest_of(bytes);
    return memcmp(&found, digest, DIGEST_SIZE) ? object_damaged(id, "does not match its digest")
                                               : 0;
}

struct bytes digest_key(const struct digest *digest)
{
    return bytes_of(digest->bytes, DIGEST_KEY_SIZE);
}

/* Returns false unless the frame is smaller than the bytes. */
static bool put_frame(struct writer *out, struct bytes bytes, struct bytes base, int level)
{
    ZSTD_CCtx *compressor = own_coders()->compressor;
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_contentSizeFlag, 0);
    ZSTD_CCtx_refPrefix(compressor, base.data, base.size);
    size_t size = ZSTD_compress2(compressor, out->at, bytes.size - 1, bytes.data, bytes.size);
    if (ZSTD_isError(size))
        return false;
    out->at += size;
    return true;
}

struct bytes record_encode(uint64_t id, const struct record *record, struct bytes bytes,
                           struct bytes base, int level, uint8_t *buffer)
{
    g_assert(bytes.size > 0 && bytes.size <= OBJECT_SIZE_MAX);
    struct writer out = writer_of(buffer, RECORD_HEAD_MAX + bytes.size);
    put_u8(&out, record->kind);
    put_bytes(&out, bytes_of(record->digest.bytes, DIGEST_SIZE));
    if (record->kind == RECORD_ZSTD || record->kind == RECORD_DELTA) {
        struct writer framed = out;
        put_varint(&framed, bytes.size);
        if (record->kind == RECORD_DELTA)
            put_varint(&framed, record->base - id);
        if (put_frame(&framed, bytes, base, level))
            return written(&framed);
        buffer[0] = RECORD_PLAIN;
    }
    put_bytes(&out, bytes);
    return written(&out);
}

struct bytes record_encode_evicted(struct writer *out, const struct record *chunk)
{
    put_u8(out, RECORD_EVICTED);
    put_bytes(out, bytes_of(chunk->digest.bytes, DIGEST_SIZE));
    put_varint(out, chunk->size);
    return written(out);
}

int record_parse(uint64_t id, struct bytes value, struct record *out)
{
    struct reader in = reader_of(value);
    uint8_t kind = get_u8(&in);
    struct bytes digest = get_bytes(&in, DIGEST_SIZE);
    uint64_t size =
        kind == RECORD_PLAIN || kind == RECORD_LIST ? reader_left(&in) : get_varint(&in);
    uint64_t base = kind == RECORD_DELTA ? id + get_varint(&in) : 0;
    if (in.bad || kind >= RECORD_KINDS || size == 0 || size > OBJECT_SIZE_MAX ||
        (kind == RECORD_DELTA && base <= id))
        return object_damaged(id, "has a malformed record");

    *out = (struct record){
        .kind = kind, .size = size, .base = base, .payload = get_bytes(&in, reader_left(&in))};
    memcpy(out->digest.bytes, digest.data, DIGEST_SIZE);
    return 0;
}

int record_decode(uint64_t id, const struct record *record, struct bytes base, uint8_t *out)
{
    if (record->kind == RECORD_PLAIN || record->kind == RECORD_LIST) {
        memcpy(out, record->payload.data, record->size);
        return 0;
    }
    if (record->kind == RECORD_EVICTED)
        return object_damaged(id, "was evicted to a remote");
    ZSTD_DCtx *decompressor = own_coders()->decompressor;
    ZSTD_DCtx_reset(decompressor, ZSTD_reset_session_only);
    ZSTD_DCtx_refPrefix(decompressor, base.data, base.size);
    size_t size = ZSTD_decompressDCtx(decompressor, out, record->size, record->payload.data,
                                      record->payload.size);
    return size == record->size ? 0 : object_damaged(id, "does not decompress");
}

void list_encode(struct writer *out, const struct ref *refs, size_t length)
{
    put_u8(out, (uint8_t)(refs[0].height + 1));
    uint64_t last = 0;
    for (const struct ref *ref = refs; ref < refs + length; ref++) {
        put_varint(out, ref->size << 1 | (ref->id == 0));
        if (ref->id == 0)
            continue;
        put_signed(out, (int64_t)(ref->id - last));
        last = ref->id;
        if (ref->height > 0)
            put_varint(out, ref->size - ref->filled);
    }
}

int list_decode(uint64_t id, struct bytes bytes, struct ref *refs)
{
    struct reader in = reader_of(bytes);
    unsigned height = get_u8(&in) - 1U;
    uint64_t last = 0, total = 0;
    int length = 0;
    while (!in.bad && reader_left(&in) > 0 && length < LIST_LENGTH_MAX) {
        uint64_t head = get_varint(&in);
        struct ref ref = {.size = head >> 1, .height = height};
        if (!(head & 1)) {
            ref.id = last += (uint64_t)get_signed(&in);
            ref.filled = ref.size - (height > 0 ? get_varint(&in) : 0);
            in.bad |= ref.id == 0 || ref.id >= id || ref.filled > ref.size;
        }
        total += ref.size;
        in.bad |= ref.size == 0 || total > CONTENT_SIZE_MAX;
        refs[length++] = ref;
    }
    if (!reader_done(&in) || length == 0 || height >= HEIGHT_MAX)
        return object_damaged(id, "is a malformed list");
    return length;
}

void link_encode(struct writer *out, uint64_t id, struct link link)
{
    put_u8(out, (uint8_t)link.below);
    if (link.base)
        put_varint(out, link.base - id);
}

int link_decode(uint64_t id, struct bytes value, struct link *out)
{
    struct reader in = reader_of(value);
    *out = (struct link){.below = get_u8(&in)};
    if (reader_left(&in) > 0) {
        out->base = id + get_varint(&in);
        in.bad |= out->base <= id;
    }
    return reader_done(&in) ? 0 : object_damaged(id, "has a malformed link");
}
