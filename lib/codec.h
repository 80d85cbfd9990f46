/*
 * The encodings that keys and records are made of.
 *
 *   u8       one byte
 *   u64      eight bytes, most significant first, so that keys sort by it
 *   time     a u64 of the time with its sign bit flipped, for the same reason
 *   varint   seven bits a byte, least significant first; a set top bit means more follow
 *   signed   a varint of the zigzag form: 0, -1, 1, -2 become 0, 1, 2, 3
 *   timespec a signed of the seconds, then a varint of the nanoseconds
 *   string   a varint length, then the bytes
 *
 * A writer fills a buffer that the caller has sized; overrunning it is a programming error. A
 * reader takes untrusted bytes: past their end it yields zeros and turns bad, so one check at the
 * end of a record is enough.
 */
#pragma once

#include "lib/base.h"

enum {
    VARINT_MAX = 10
};

struct writer {
    uint8_t *start, *at, *end;
};

static inline struct writer writer_of(void *buffer, size_t size)
{
    return (struct writer){buffer, buffer, (uint8_t *)buffer + size};
}

/* Declares a writer, and its buffer on the stack. */
#define WRITER(name, capacity)                                                                     \
    uint8_t name##_buffer[capacity];                                                               \
    struct writer name = writer_of(name##_buffer, sizeof name##_buffer)

static inline struct bytes written(const struct writer *out)
{
    return bytes_of(out->start, (size_t)(out->at - out->start));
}

static inline void put_bytes(struct writer *out, struct bytes bytes)
{
    g_assert(bytes.size <= (size_t)(out->end - out->at));
    if (bytes.size)
        memcpy(out->at, bytes.data, bytes.size);
    out->at += bytes.size;
}

static inline void put_u8(struct writer *out, uint8_t value)
{
    g_assert(out->at < out->end);
    *out->at++ = value;
}

static inline void put_u64(struct writer *out, uint64_t value)
{
    uint64_t big = GUINT64_TO_BE(value);
    put_bytes(out, bytes_of(&big, sizeof big));
}

static inline void put_time(struct writer *out, int64_t time)
{
    put_u64(out, (uint64_t)time ^ (UINT64_C(1) << 63));
}

static inline void put_varint(struct writer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_u8(out, (uint8_t)(value | 0x80));
    put_u8(out, (uint8_t)value);
}

static inline void put_signed(struct writer *out, int64_t value)
{
    put_varint(out, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

static inline void put_timespec(struct writer *out, struct timespec time)
{
    put_signed(out, time.tv_sec);
    put_varint(out, (uint64_t)time.tv_nsec);
}

static inline void put_string(struct writer *out, struct bytes bytes)
{
    put_varint(out, bytes.size);
    put_bytes(out, bytes);
}

/* These add to an array, which grows as it must. */
static inline void append_bytes(GByteArray *out, struct bytes bytes)
{
    g_byte_array_append(out, bytes.data, (unsigned)bytes.size);
}

static inline void append_varint(GByteArray *out, uint64_t value)
{
    WRITER(varint, VARINT_MAX);
    put_varint(&varint, value);
    append_bytes(out, written(&varint));
}

static inline void append_string(GByteArray *out, struct bytes bytes)
{
    append_varint(out, bytes.size);
    append_bytes(out, bytes);
}

struct reader {
    const uint8_t *at, *end;
    bool bad;
};

static inline struct reader reader_of(struct bytes bytes)
{
    return (struct reader){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false};
}

static inline size_t reader_left(const struct reader *in)
{
    return (size_t)(in->end - in->at);
}

/* Whether all was read, and nothing more. */
static inline bool reader_done(const struct reader *in)
{
    return !in->bad && in->at == in->end;
}

static inline struct bytes get_bytes(struct reader *in, uint64_t size)
{
    if (size > reader_left(in)) {
        in->bad = true;
        size = 0;
    }
    if (size == 0)
        return bytes_of("", 0);
    in->at += size;
    return bytes_of(in->at - size, size);
}

static inline uint8_t get_u8(struct reader *in)
{
    if (in->at < in->end)
        return *in->at++;
    in->bad = true;
    return 0;
}

static inline uint64_t get_u64(struct reader *in)
{
    uint64_t big = 0;
    struct bytes bytes = get_bytes(in, sizeof big);
    if (bytes.size)
        memcpy(&big, bytes.data, sizeof big);
    return GUINT64_FROM_BE(big);
}

static inline int64_t get_time(struct reader *in)
{
    return (int64_t)(get_u64(in) ^ (UINT64_C(1) << 63));
}

static inline uint64_t get_varint(struct reader *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = get_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->bad = true;
    return 0;
}

/* A varint that is bad if it is larger. */
static inline uint32_t get_at_most(struct reader *in, uint32_t most)
{
    uint64_t value = get_varint(in);
    in->bad |= value > most;
    return in->bad ? 0 : (uint32_t)value;
}

static inline int64_t get_signed(struct reader *in)
{
    uint64_t zigzag = get_varint(in);
    return (int64_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

static inline struct timespec get_timespec(struct reader *in)
{
    struct timespec time = {.tv_sec = get_signed(in)};
    time.tv_nsec = get_at_most(in, SECOND - 1);
    return time;
}

static inline struct bytes get_string(struct reader *in)
{
    return get_bytes(in, get_varint(in));
}

/* Copies `bytes` as a C string. They must fit, and hold no NUL. */
static inline void get_text(struct reader *in, struct bytes bytes, char *text, size_t capacity)
{
    if (bytes.size >= capacity || memchr(bytes.data, 0, bytes.size)) {
        in->bad = true;
        bytes.size = 0;
    }
    memcpy(text, bytes.data, bytes.size);
    text[bytes.size] = '\0';
}
