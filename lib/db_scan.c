/*
 * RocksDB does not say where a damaged block ends, but a seek fails exactly if it lands in one. So
 * the end is found by search, with keys read as long binary fractions.
 */
#include "lib/db_scan.h"

enum {
    PROBE_SIZE = 320, /* more than any key */
    PROBE_BITS = PROBE_SIZE * 8
};

struct probe {
    uint8_t bytes[PROBE_SIZE];
};

static struct bytes probe_key(const struct probe *probe)
{
    size_t size = PROBE_SIZE;
    while (size > 0 && probe->bytes[size - 1] == 0)
        size--;
    return bytes_of(probe->bytes, size);
}

static bool has_bit(const struct probe *probe, unsigned bit)
{
    return probe->bytes[bit / 8] & 0x80 >> bit % 8;
}

static struct probe flipped(struct probe probe, unsigned bit)
{
    probe.bytes[bit / 8] ^= 0x80 >> bit % 8;
    return probe;
}

/* A cursor stays failed, so each try takes a new one. */
static bool can_seek(const struct db_scan *scan, const struct probe *probe)
{
    AUTO(db_cursor) cursor = db_cursor_new(scan->db, scan->snapshot, scan->family, scan->prefix);
    return db_seek(cursor, probe_key(probe)) || db_cursor_error(cursor) == 0;
}

/* Takes ever longer steps from `after` until one gets clear, and then halves the last of them. */
static bool find_clearing(const struct db_scan *scan, struct bytes after, struct probe *clear)
{
    struct probe start = {0};
    if (after.size > 0)
        memcpy(start.bytes, after.data, MIN(after.size, PROBE_SIZE));
    struct probe blocked = start;
    unsigned bit = PROBE_BITS;
    for (bool found = false; !found;) {
        if (bit-- == 0)
            return false;
        *clear = flipped(blocked, bit);
        if (has_bit(&blocked, bit))
            blocked = *clear;
        else
            found = can_seek(scan, clear);
    }
    while (++bit < PROBE_BITS) {
        struct probe middle = flipped(blocked, bit);
        if (memcmp(&middle, &start, sizeof start) > 0 && can_seek(scan, &middle))
            *clear = middle;
        else
            blocked = middle;
    }
    return true;
}

static struct bytes keep(GByteArray *copy, struct bytes key)
{
    g_byte_array_append(g_byte_array_set_size(copy, 0), key.data, (guint)key.size);
    return bytes_of(copy->data, copy->len);
}

int db_scan(const struct db_scan *scan, struct bytes from)
{
    g_autoptr(GByteArray) copy = g_byte_array_sized_new(PROBE_SIZE);
    for (struct bytes last = keep(copy, from);;) {
        AUTO(db_cursor) cursor =
            db_cursor_new(scan->db, scan->snapshot, scan->family, scan->prefix);
        for (bool on = db_seek(cursor, last); on; on = db_next(cursor)) {
            last = keep(copy, db_cursor_key(cursor));
            TRY(scan->visit(scan->context, last, db_cursor_value(cursor)));
        }
        int error = db_cursor_error(cursor);
        if (error != -EIO)
            return error;
        g_autofree char *cause = g_strdup(failure(error));
        if (scan->stumble)
            TRY(scan->stumble(scan->context, last, cause));

        struct probe clear;
        bool more = find_clearing(scan, last, &clear);
        failure_clear();
        if (!more)
            return 0;
        last = keep(copy, probe_key(&clear));
    }
}
