#include "index/updates.h"

#define MARK_KEY bytes_of("m", 1)
#define LOG_PREFIX bytes_of("u", 1)

enum {
    LOG_KEY_SIZE = 9
};

void put_interval(struct writer *out, const struct interval *interval)
{
    bool open = interval->end == TIME_NEVER;
    put_signed(out, interval->begin);
    put_varint(out, open ? 0 : (uint64_t)interval->end - (uint64_t)interval->begin + 1);
    put_varint(out, interval->scope);
    put_varint(out, interval->value);
    put_u8(out, interval->flags);
    put_string(out, interval->name);
}

int get_interval(struct reader *in, struct interval *out)
{
    out->begin = get_signed(in);
    uint64_t life = get_varint(in);
    out->end = life ? (int64_t)((uint64_t)out->begin + life - 1) : TIME_NEVER;
    out->scope = get_varint(in);
    out->value = get_varint(in);
    out->flags = get_u8(in);
    out->name = get_string(in);
    bool sound = reader_done(in) && out->begin <= out->end && out->begin != TIME_NEVER &&
                 out->scope != INDEX_ALL && out->name.size <= INTERVAL_NAME_MAX;
    return sound ? 0 : index_damaged("an update");
}

int mark_get(struct db *db, const struct db_snapshot *snapshot, struct mark *out)
{
    *out = MARK_NEW;
    AUTO(db_value) value = NULL;
    int result = db_get(db, snapshot, DB_UPDATES, MARK_KEY, &value);
    if (result != 0)
        return result == -ENOENT ? 0 : result;

    struct reader in = reader_of(db_value_bytes(value));
    struct mark mark;
    mark.generation = get_u8(&in);
    mark.first = get_varint(&in);
    mark.time = get_signed(&in);
    mark.serial = get_varint(&in);
    if (!reader_done(&in) || mark.generation > 1 || mark.first == 0)
        return index_damaged("the mark");
    *out = mark;
    return 0;
}

void mark_put(struct db_batch *batch, const struct mark *mark)
{
    WRITER(value, 1 + 3 * VARINT_MAX);
    put_u8(&value, mark->generation);
    put_varint(&value, mark->first);
    put_signed(&value, mark->time);
    put_varint(&value, mark->serial);
    db_put(batch, DB_UPDATES, MARK_KEY, written(&value));
}

static struct bytes log_key(uint8_t buffer[LOG_KEY_SIZE], uint64_t serial)
{
    struct writer key = writer_of(buffer, LOG_KEY_SIZE);
    put_bytes(&key, LOG_PREFIX);
    put_u64(&key, serial);
    return written(&key);
}

static int get_serial(const struct db_cursor *log, uint64_t *out)
{
    struct reader key = reader_of(db_cursor_key(log));
    get_bytes(&key, LOG_PREFIX.size);
    uint64_t serial = get_u64(&key);
    if (!reader_done(&key))
        return index_damaged("an update");
    *out = serial;
    return 0;
}

void updates_put(struct db_batch *batch, const struct event *event)
{
    uint8_t key[LOG_KEY_SIZE];
    WRITER(value, EVENT_SIZE_MAX);
    put_interval(&value, &event->interval);
    db_put(batch, DB_UPDATES, log_key(key, event->serial), written(&value));
}

void updates_drop(struct db_batch *batch, uint64_t from, uint64_t to)
{
    uint8_t low[LOG_KEY_SIZE], high[LOG_KEY_SIZE];
    if (from < to)
        db_delete_range(batch, DB_UPDATES, log_key(low, from), log_key(high, to));
}

struct db_cursor *updates_cursor(struct db *db, const struct db_snapshot *snapshot)
{
    return db_cursor_new(db, snapshot, DB_UPDATES, LOG_PREFIX);
}

int updates_last(struct db_cursor *log, uint64_t *out)
{
    uint8_t key[LOG_KEY_SIZE];
    *out = 0;
    return db_seek_back(log, log_key(key, UINT64_MAX)) ? get_serial(log, out)
                                                       : db_cursor_error(log);
}

int updates_visit(struct db_cursor *log, uint64_t from, event_visitor *visit, void *context)
{
    uint8_t key[LOG_KEY_SIZE];
    for (bool on = db_seek(log, log_key(key, from)); on; on = db_next(log)) {
        struct event event = {0};
        struct reader in = reader_of(db_cursor_value(log));
        TRY(get_serial(log, &event.serial));
        TRY(get_interval(&in, &event.interval));
        TRY(visit(context, &event));
    }
    return db_cursor_error(log);
}
