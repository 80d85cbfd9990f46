/* A gear hash, which depends on the last 64 bytes. A chunk ends where its top bits are all zero. */
#include "store/chunker.h"

enum {
    WINDOW = 64,
    ZERO_BITS = 13, /* a cut comes 8 KiB past the least size, on average */
};

static uint64_t gears[256];

/* SplitMix64, from a seed of zero. */
static void make_gears(void)
{
    for (uint64_t i = 0; i < G_N_ELEMENTS(gears); i++) {
        uint64_t mixed = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
        gears[i] = mixed ^ mixed >> 31;
    }
}

/* The size of the first chunk, or 0 if the bytes end before it does. */
static size_t first_cut(const uint8_t *data, size_t size)
{
    if (size < CHUNK_SIZE_MIN)
        return 0;
    uint64_t hash = 0;
    size_t at = CHUNK_SIZE_MIN - WINDOW, end = MIN(size, CHUNK_SIZE_MAX);
    for (; at < CHUNK_SIZE_MIN - 1; at++)
        hash = 2 * hash + gears[data[at]];
#pragma GCC unroll 8
    for (; at < end; at++) {
        hash = 2 * hash + gears[data[at]];
        if (G_UNLIKELY(hash < UINT64_C(1) << (64 - ZERO_BITS)))
            return at + 1;
    }
    return end == CHUNK_SIZE_MAX ? end : 0;
}

size_t chunker_cut(struct bytes bytes, bool more, GArray *chunks)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_gears);

    size_t done = 0;
    while (done < bytes.size) {
        size_t size = first_cut(bytes.data + done, bytes.size - done);
        if (size == 0 && more)
            break;
        struct bytes chunk = bytes_of(bytes.data + done, size ? size : bytes.size - done);
        g_array_append_val(chunks, chunk);
        done += chunk.size;
    }
    return done;
}
