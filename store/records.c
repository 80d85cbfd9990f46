#include "store/records.h"

/* Starts reading a key after its first byte. */
static struct reader key_reader(struct bytes key)
{
    struct reader in = reader_of(key);
    get_u8(&in);
    return in;
}

static int decoded(const struct reader *key, const struct reader *value, const char *what)
{
    if ((key && !reader_done(key)) || !reader_done(value))
        return fail(-EIO, "the record of %s is damaged; run `pastfs check`", what);
    return 0;
}

/* The login uid goes in one higher, so that NO_USER takes a single byte. */
static void put_who(struct writer *out, const struct who *who)
{
    put_varint(out, who->uid);
    put_varint(out, (uint32_t)(who->login_uid + 1));
    put_varint(out, who->pid);
    put_string(out, bytes_of_text(who->program));
}

static void get_who(struct reader *in, struct who *who)
{
    who->uid = get_at_most(in, UINT32_MAX);
    who->login_uid = get_at_most(in, UINT32_MAX) - 1;
    who->pid = get_at_most(in, UINT32_MAX);
    get_text(in, get_string(in), who->program, sizeof who->program);
}

static void put_ending(struct writer *out, int64_t end, enum ending ending, const struct who *who)
{
    if (end == TIME_NEVER)
        return;
    put_varint(out, ending);
    put_who(out, who);
}

static enum ending get_ending(struct reader *in, int64_t end, struct who *who)
{
    *who = (struct who){0};
    if (end == TIME_NEVER)
        return ENDING_NONE;
    enum ending ending = get_at_most(in, ENDING_RENAMED);
    get_who(in, who);
    return ending;
}

static void put_content(struct writer *out, const struct content *content)
{
    put_varint(out, content->root);
    put_varint(out, content->size);
    put_varint(out, content->size - content->filled);
}

static void get_content(struct reader *in, struct content *content)
{
    content->root = get_varint(in);
    content->size = get_varint(in);
    content->filled = content->size - get_varint(in);
    in->bad |= content->size > INT64_MAX || content->filled > content->size;
}

static void put_state(struct writer *out, const struct state *state)
{
    put_varint(out, state->mode);
    put_varint(out, state->uid);
    put_varint(out, state->gid);
    put_varint(out, state->device);
    put_varint(out, state->partial);
    put_timespec(out, state->mtime);
    put_content(out, &state->content);
    put_content(out, &state->xattrs);
}

static void get_state(struct reader *in, struct state *state)
{
    state->mode = get_at_most(in, S_IFMT | ALLPERMS);
    state->uid = get_at_most(in, UINT32_MAX);
    state->gid = get_at_most(in, UINT32_MAX);
    state->device = get_varint(in);
    state->partial = get_at_most(in, 1);
    state->mtime = get_timespec(in);
    get_content(in, &state->content);
    get_content(in, &state->xattrs);
}

bool state_equal(const struct state *a, const struct state *b)
{
    WRITER(first, VALUE_MAX);
    WRITER(second, VALUE_MAX);
    put_state(&first, a);
    put_state(&second, b);
    return bytes_compare(written(&first), written(&second)) == 0;
}

/* A begin is stored as the time from it to the end, which is short for most that have ended. */
static void put_begin(struct writer *out, int64_t begin, int64_t end)
{
    put_varint(out, (uint64_t)end - (uint64_t)begin);
}

static int64_t get_begin(struct reader *in, int64_t end)
{
    int64_t begin = (int64_t)((uint64_t)end - get_varint(in));
    in->bad |= begin >= end && end != TIME_NEVER;
    return begin;
}

static enum db_family entry_key(struct writer *key, uint64_t salt, const struct entry *entry)
{
    if (entry->end == TIME_NEVER) {
        key_of_open_entry(key, entry->dir, name_cookie(salt, entry->name), entry->name);
        return DB_TREE;
    }
    key_of_ended_entry(key, entry->dir, entry->name, entry->end);
    return DB_HISTORY;
}

struct bytes entry_encode(struct writer *value, const struct entry *entry)
{
    put_begin(value, entry->begin, entry->end);
    put_varint(value, entry->inode);
    put_varint(value, entry->serial);
    put_state(value, &entry->state);
    put_who(value, &entry->by);
    put_ending(value, entry->end, entry->ending, &entry->ended_by);
    return written(value);
}

void entry_put(struct db_batch *batch, uint64_t salt, const struct entry *entry)
{
    WRITER(key, KEY_MAX);
    enum db_family family = entry_key(&key, salt, entry);
    WRITER(value, VALUE_MAX);
    db_put(batch, family, written(&key), entry_encode(&value, entry));
}

void entry_delete(struct db_batch *batch, uint64_t salt, const struct entry *entry)
{
    WRITER(key, KEY_MAX);
    enum db_family family = entry_key(&key, salt, entry);
    db_delete(batch, family, written(&key));
}

static void get_entry_key(struct reader *in, struct entry *entry)
{
    bool open = get_u8(in) == KEY_OPEN_ENTRY;
    entry->dir = get_u64(in);
    if (open) {
        get_u64(in);
        get_text(in, get_bytes(in, reader_left(in)), entry->name, sizeof entry->name);
        entry->end = TIME_NEVER;
    } else {
        size_t name_size = reader_left(in) - 1 - sizeof entry->end;
        get_text(in, get_bytes(in, name_size), entry->name, sizeof entry->name);
        in->bad |= get_u8(in) != 0;
        entry->end = get_time(in);
    }
}

int entry_decode(struct bytes key, struct bytes value, struct entry *out)
{
    struct reader key_in = reader_of(key);
    get_entry_key(&key_in, out);

    struct reader in = reader_of(value);
    out->begin = get_begin(&in, out->end);
    out->inode = get_varint(&in);
    out->serial = get_varint(&in);
    get_state(&in, &out->state);
    get_who(&in, &out->by);
    out->ending = get_ending(&in, out->end, &out->ended_by);
    return decoded(&key_in, &in, "a directory entry");
}

uint64_t open_entry_cookie(struct bytes key)
{
    struct reader in = key_reader(key);
    get_u64(&in);
    return get_u64(&in);
}

struct bytes place_encode(struct writer *value, const struct place *place)
{
    put_begin(value, place->begin, place->end);
    put_varint(value, place->directory);
    put_varint(value, place->moved);
    put_who(value, &place->by);
    put_ending(value, place->end, place->ending, &place->ended_by);
    return written(value);
}

void place_put(struct db_batch *batch, const struct place *place)
{
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    db_put(batch, DB_HISTORY, key_of_place(&key, place), place_encode(&value, place));
}

void place_delete(struct db_batch *batch, const struct place *place)
{
    WRITER(key, KEY_MAX);
    db_delete(batch, DB_HISTORY, key_of_place(&key, place));
}

int place_decode(struct bytes key, struct bytes value, struct place *out)
{
    struct reader key_in = key_reader(key);
    out->inode = get_u64(&key_in);
    out->end = get_time(&key_in);
    out->dir = get_u64(&key_in);
    get_text(&key_in, get_bytes(&key_in, reader_left(&key_in)), out->name, sizeof out->name);

    struct reader in = reader_of(value);
    out->begin = get_begin(&in, out->end);
    out->directory = get_at_most(&in, 1);
    out->moved = get_at_most(&in, 1);
    get_who(&in, &out->by);
    out->ending = get_ending(&in, out->end, &out->ended_by);
    return decoded(&key_in, &in, "a file's place");
}

void inode_put(struct db_batch *batch, const struct inode *inode)
{
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    put_varint(&value, inode->serial);
    put_state(&value, &inode->state);
    put_varint(&value, inode->links);
    put_timespec(&value, inode->atime);
    put_timespec(&value, inode->ctime);
    put_varint(&value, inode->dir);
    put_string(&value, bytes_of_text(inode->name));
    db_put(batch, DB_TREE, key_of_id(&key, KEY_INODE, inode->id), written(&value));
}

int inode_decode(struct bytes key, struct bytes value, struct inode *out)
{
    struct reader key_in = key_reader(key);
    out->id = get_u64(&key_in);

    struct reader in = reader_of(value);
    out->serial = get_varint(&in);
    get_state(&in, &out->state);
    out->links = get_at_most(&in, UINT32_MAX);
    out->atime = get_timespec(&in);
    out->ctime = get_timespec(&in);
    out->dir = get_varint(&in);
    get_text(&in, get_string(&in), out->name, sizeof out->name);
    return decoded(&key_in, &in, "an inode");
}

void promise_put(struct db_batch *batch, const struct promise *promise)
{
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    put_time(&value, promise->time);
    if (promise->time != TIME_NEVER) {
        put_who(&value, &promise->by);
        put_state(&value, &promise->state);
        put_timespec(&value, promise->atime);
    }
    db_put(batch, DB_TREE, key_of_id(&key, KEY_PROMISE, promise->inode), written(&value));
}

int promise_decode(struct bytes key, struct bytes value, struct promise *out)
{
    struct reader key_in = key_reader(key);
    struct reader in = reader_of(value);
    *out = (struct promise){.inode = get_u64(&key_in), .time = get_time(&in)};
    if (out->time != TIME_NEVER) {
        get_who(&in, &out->by);
        get_state(&in, &out->state);
        out->atime = get_timespec(&in);
    }
    return decoded(&key_in, &in, "an unfinished save");
}

/* An empty value says that the mtime is the time of the change, as it nearly always is. */
void mtime_put(struct db_batch *batch, uint64_t dir, int64_t time, struct timespec mtime)
{
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    if (!timespec_equal(mtime, timespec_of(time)))
        put_timespec(&value, mtime);
    db_put(batch, DB_HISTORY, key_of_time(&key, KEY_MTIME, dir, time), written(&value));
}

int mtime_decode(struct bytes key, struct bytes value, struct timespec *out)
{
    struct reader key_in = key_reader(key);
    get_u64(&key_in);
    int64_t time = get_time(&key_in);
    struct reader in = reader_of(value);
    *out = value.size ? get_timespec(&in) : timespec_of(time);
    return decoded(&key_in, &in, "a directory's mtime");
}

void mtime_key_decode(struct bytes key, uint64_t *dir, int64_t *time)
{
    struct reader in = key_reader(key);
    *dir = get_u64(&in);
    *time = get_time(&in);
}

void totals_put(struct db_batch *batch, const struct totals *totals)
{
    WRITER(key, KEY_MAX);
    WRITER(value, VALUE_MAX);
    put_u64(&value, totals->salt);
    put_varint(&value, totals->last_inode);
    put_varint(&value, totals->last_serial);
    put_time(&value, totals->settled);
    put_time(&value, totals->summary.first_save);
    put_time(&value, totals->summary.last_save);
    put_varint(&value, totals->summary.saves);
    put_varint(&value, totals->summary.files);
    put_varint(&value, totals->summary.directories);
    put_varint(&value, totals->summary.live_bytes);
    db_put(batch, DB_TREE, key_of_kind(&key, KEY_TOTALS), written(&value));
}

int totals_decode(struct bytes value, struct totals *out)
{
    struct reader in = reader_of(value);
    out->salt = get_u64(&in);
    out->last_inode = get_varint(&in);
    out->last_serial = get_varint(&in);
    out->settled = get_time(&in);
    out->summary.first_save = get_time(&in);
    out->summary.last_save = get_time(&in);
    out->summary.saves = get_varint(&in);
    out->summary.files = get_varint(&in);
    out->summary.directories = get_varint(&in);
    out->summary.live_bytes = get_varint(&in);
    return decoded(NULL, &in, "the store's totals");
}
