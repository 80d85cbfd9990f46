/*
 * Each column holds its values as differences from the least of them, all in as few whole bytes as
 * the greatest needs. Unlike varints, those unpack without a branch.
 */
#include "index/block.h"

enum {
    TIME,
    TIME_SECONDS,
    LIFE, /* from begin to end, or 0 while open */
    LIFE_SECONDS,
    SCOPE,
    VALUE,
    FLAGS,
    NAME_SIZE
};

/* How far from a whole second a value may be, in nanoseconds, to be split. */
enum {
    NEARLY_WHOLE = 1 << 15
};

int index_damaged(const char *part)
{
    return fail(-EIO, "%s of the index is damaged; `pastfs reindex` builds it anew", part);
}

static void pack_column(struct writer *out, const uint64_t *values, size_t count)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, (int64_t)values[i]);
        greatest = MAX(greatest, (int64_t)values[i]);
    }
    uint8_t width = 0;
    for (uint64_t spread = (uint64_t)greatest - (uint64_t)least; spread; spread >>= 8)
        width++;

    uint8_t packed[8 * BLOCK_ROWS];
    for (size_t i = 0; width && i < count; i++) {
        uint64_t little = GUINT64_TO_LE(values[i] - (uint64_t)least);
        memcpy(packed + i * width, &little, sizeof little);
    }
    put_signed(out, least);
    put_u8(out, width);
    put_bytes(out, bytes_of(packed, count * width));
}

/* Imported times are whole seconds, or nearly. Then two narrow columns replace a wide one. */
static void split_seconds(uint64_t *values, uint64_t *seconds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t raised = values[i] + NEARLY_WHOLE;
        if (raised % SECOND >= 2 * NEARLY_WHOLE) {
            memset(seconds, 0, count * sizeof *seconds);
            return;
        }
        seconds[i] = raised / SECOND;
    }
    for (size_t i = 0; i < count; i++)
        values[i] -= seconds[i] * SECOND;
}

void block_pack(struct writer *out, enum endpoint order, const struct interval *rows, size_t count)
{
    g_assert(count > 0 && count <= BLOCK_ROWS);
    uint64_t columns[BLOCK_COLUMNS][BLOCK_ROWS];
    for (size_t i = 0; i < count; i++) {
        const struct interval *row = &rows[i];
        columns[TIME][i] = (uint64_t)endpoint_of(row, order);
        columns[LIFE][i] = row->end == TIME_NEVER ? 0 : (uint64_t)row->end - (uint64_t)row->begin;
        columns[SCOPE][i] = row->scope;
        columns[VALUE][i] = row->value;
        columns[FLAGS][i] = row->flags;
        columns[NAME_SIZE][i] = row->name.size;
    }
    split_seconds(columns[TIME], columns[TIME_SECONDS], count);
    split_seconds(columns[LIFE], columns[LIFE_SECONDS], count);
    put_u8(out, (uint8_t)count);
    for (size_t column = 0; column < BLOCK_COLUMNS; column++)
        pack_column(out, columns[column], count);
    for (size_t i = 0; i < count; i++)
        put_bytes(out, rows[i].name);
}

/* A column that can be read eight bytes at a time, to its last value. */
struct column {
    const uint8_t *packed;
    size_t width;
    uint64_t least, mask;
    uint8_t padded[8 * BLOCK_ROWS + 8];
};

static void unpack_column(struct reader *in, size_t count, struct column *column)
{
    column->least = (uint64_t)get_signed(in);
    column->width = get_u8(in);
    if (column->width > 8) {
        in->bad = true;
        return;
    }
    column->mask = column->width == 8 ? UINT64_MAX : (UINT64_C(1) << (8 * column->width)) - 1;
    struct bytes packed = get_bytes(in, count * column->width);
    column->packed = packed.size ? packed.data : in->at;
    if (reader_left(in) < 8) {
        memcpy(column->padded, packed.data, packed.size);
        memset(column->padded + packed.size, 0, 8);
        column->packed = column->padded;
    }
}

static inline uint64_t cell(const struct column *column, size_t row)
{
    uint64_t little;
    memcpy(&little, column->packed + row * column->width, sizeof little);
    return column->least + (GUINT64_FROM_LE(little) & column->mask);
}

int block_unpack(struct bytes block, enum endpoint order, struct interval rows[BLOCK_ROWS])
{
    struct reader in = reader_of(block);
    size_t count = get_u8(&in);
    if (count == 0 || count > BLOCK_ROWS)
        return index_damaged("a block");
    struct column columns[BLOCK_COLUMNS];
    for (size_t column = 0; column < BLOCK_COLUMNS; column++)
        unpack_column(&in, count, &columns[column]);
    if (in.bad || reader_left(&in) > BLOCK_NAMES)
        return index_damaged("a block");

    const uint8_t *name = in.at;
    for (size_t i = 0; i < count; i++) {
        uint64_t time = cell(&columns[TIME], i) + cell(&columns[TIME_SECONDS], i) * SECOND;
        uint64_t life = cell(&columns[LIFE], i) + cell(&columns[LIFE_SECONDS], i) * SECOND;
        uint64_t begin = order == ENDPOINT_BEGIN ? time : time - life;
        uint64_t name_size = cell(&columns[NAME_SIZE], i);
        struct interval *row = &rows[i];
        row->begin = (int64_t)begin;
        row->end = life ? (int64_t)(begin + life) : TIME_NEVER;
        row->scope = cell(&columns[SCOPE], i);
        row->value = cell(&columns[VALUE], i);
        row->flags = (uint8_t)cell(&columns[FLAGS], i);
        row->name = bytes_of(name, name_size);
        if (name_size > INTERVAL_NAME_MAX || name_size > (size_t)(in.end - name) ||
            row->begin >= row->end || (order == ENDPOINT_END && row->end == TIME_NEVER))
            return index_damaged("a block");
        name += name_size;
    }
    return name == in.end ? (int)count : index_damaged("a block");
}
