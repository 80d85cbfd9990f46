#include "index/lens.h"

const enum part PARTS[PART_COUNT] = {PART_OPEN, PART_BEGINS, PART_ENDS, PART_LEAVES, PART_NODES};

enum db_family part_family(enum part part)
{
    if (part == PART_OPEN)
        return DB_UPDATES;
    return part == PART_BEGINS || part == PART_ENDS ? DB_EPI : DB_MRST;
}

void put_part(struct writer *key, uint8_t generation, enum part part, uint64_t scope)
{
    put_u8(key, generation);
    put_u8(key, (uint8_t)part);
    put_u64(key, scope);
}

void lens_clear(struct lens *lens)
{
    for (enum db_family family = 0; family < DB_FAMILIES; family++) {
        for (struct probe *probe; (probe = lens->idle[family]);) {
            lens->idle[family] = probe->next_idle;
            db_cursor_free(probe->cursor);
            g_free(probe);
        }
    }
}

struct probe *probe_take(struct lens *lens, enum part part, struct bytes prefix)
{
    enum db_family family = part_family(part);
    struct probe *probe = lens->idle[family];
    if (probe) {
        lens->idle[family] = probe->next_idle;
        db_cursor_aim(probe->cursor, prefix);
        return probe;
    }
    probe = g_new(struct probe, 1);
    probe->lens = lens;
    probe->family = family;
    probe->cursor = db_cursor_new(lens->db, lens->snapshot, family, prefix);
    return probe;
}

void probe_return(struct probe *probe)
{
    probe->next_idle = probe->lens->idle[probe->family];
    probe->lens->idle[probe->family] = probe;
}

struct bytes probe_value(struct probe *probe)
{
    struct bytes value = db_cursor_value(probe->cursor);
    struct cost *cost = probe->lens->cost;
    cost->blocks++;
    cost->bytes += value.size;
    return value;
}

static int put_in_batch(void *batch, enum part part, struct bytes key, struct bytes value)
{
    db_put(batch, part_family(part), key, value);
    return 0;
}

struct sink batch_sink(struct db_batch *batch)
{
    return (struct sink){put_in_batch, batch};
}
