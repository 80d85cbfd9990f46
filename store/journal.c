/* Revisions, marks and notes. */
#include "store/journal_private.h"
#include "store/object_record.h"
#include "store/rewrites.h"
#include "store/stays.h"
#include "store/upkeep.h"

enum {
    FIRST_REVISION = 1
};

void journal_listen(struct store *store, void (*hear)(void *context), void *context)
{
    LOCKED(&store->journal.listening);
    store->journal.hear = hear;
    store->journal.listener = context;
}

void journal_notice_write(struct store *store)
{
    if (!store->journal.hear)
        return;
    LOCKED(&store->journal.listening);
    void (*hear)(void *context) = store->journal.hear;
    if (hear)
        hear(store->journal.listener);
}

static void revision_put(struct db_batch *batch, uint64_t revision)
{
    WRITER(key, KEY_MAX);
    WRITER(value, sizeof revision);
    put_u64(&value, revision);
    db_put(batch, DB_TREE, key_of_note(&key, REVISION_NOTE), written(&value));
}

/* At random, so that writing one needs no lock. */
void journal_revise(struct db_batch *batch)
{
    revision_put(batch, random_id());
}

int journal_revise_now(struct store *store)
{
    AUTO(db_batch) batch = db_batch_new(store->db);
    journal_revise(batch);
    TRY(db_write(batch));
    journal_notice_write(store);
    return 0;
}

int journal_read_revision(struct store *store, const struct db_snapshot *snapshot, uint64_t *out)
{
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    *out = FIRST_REVISION;
    int found = db_get(store->db, snapshot, DB_TREE, key_of_note(&key, REVISION_NOTE), &value);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    struct reader in = reader_of(db_value_bytes(value));
    *out = get_u64(&in);
    return 0;
}

void journal_touch(struct store *store, uint64_t dir, int64_t time)
{
    if (store->journal.touched)
        g_hash_table_insert(store->journal.touched, g_memdup2(&dir, sizeof dir),
                            g_memdup2(&time, sizeof time));
}

void journal_import_begin(struct store *store)
{
    LOCKED(&store->lock);
    store->journal.imports_begun++;
    store->journal.import_floor = store->totals.summary.last_save;
}

int journal_import_at(struct store *store, int64_t time)
{
    TRY(store_refuse_follower(store));
    LOCKED(&store->lock);
    return time == store->journal.import_floor ? journal_revise_now(store) : 0;
}

static bool is_local(struct bytes name)
{
    return name.size >= strlen(LOCAL_NOTE) &&
           memcmp(name.data, LOCAL_NOTE, strlen(LOCAL_NOTE)) == 0;
}

int journal_admit_note(const struct store *store, const char *name)
{
    return is_local(bytes_of_text(name)) ? 0 : store_refuse_follower(store);
}

int notes_pack(struct store *store, const struct db_snapshot *snapshot, GBytes **out)
{
    WRITER(start, KEY_MAX);
    g_autoptr(GByteArray) notes = g_byte_array_new();
    AUTO(db_cursor) cursor =
        db_cursor_new(store->db, snapshot, DB_TREE, key_of_kind(&start, KEY_NOTE));
    for (bool on = db_seek(cursor, written(&start)); on; on = db_next(cursor)) {
        struct bytes key = db_cursor_key(cursor);
        struct bytes name = bytes_of(key.data + 1, key.size - 1);
        if (is_local(name))
            continue;
        append_string(notes, name);
        append_string(notes, db_cursor_value(cursor));
    }
    TRY(db_cursor_error(cursor));
    *out = g_byte_array_free_to_bytes(g_steal_pointer(&notes));
    return 0;
}

uint64_t notes_hash(GBytes *notes)
{
    struct digest digest = digest_of(bytes_of_block(notes));
    struct reader in = reader_of(bytes_of(digest.bytes, DIGEST_SIZE));
    return get_u64(&in);
}

int journal_mark(struct store *store, struct journal_mark *out)
{
    struct store_summary summary;
    g_autoptr(GBytes) notes = NULL;
    store_summarize(store, &summary);
    TRY(notes_pack(store, NULL, &notes));
    *out = (struct journal_mark){summary.last_save, .notes = notes_hash(notes)};
    return journal_read_revision(store, NULL, &out->revision);
}

static int take_begin(void *first, const struct interval *interval)
{
    *(int64_t *)first = MIN(*(int64_t *)first, interval->begin);
    return VISIT_STOP;
}

static int take_end(void *first, const struct interval *interval)
{
    *(int64_t *)first = MIN(*(int64_t *)first, interval->end);
    return VISIT_STOP;
}

int journal_lag(struct store *store, const struct journal_mark *copy, int64_t *out)
{
    struct journal_mark own;
    TRY(journal_mark(store, &own));
    *out = !journal_marks_equal(&own, copy);
    if (copy->until >= own.until)
        return 0;

    AUTO(history) history = NULL;
    struct index_reader *index;
    struct window lacking = {copy->until + 1, own.until};
    int64_t first = own.until;
    TRY(history_open(store, TIME_DAWN, &history));
    TRY(history_index(history, &index));
    int found = index_endpoints(index, INDEX_ALL, lacking, ENDPOINT_BEGIN, take_begin, &first);
    if (found >= 0)
        found = index_endpoints(index, INDEX_ALL, lacking, ENDPOINT_END, take_end, &first);
    if (__builtin_sub_overflow(history_now(history), first, out) || *out == 0)
        *out = first < 0 ? INT64_MAX : 1;
    return MIN(found, 0);
}

static int write_notes(struct db_batch *batch, struct bytes notes, bool deleting)
{
    for (struct reader in = reader_of(notes); reader_left(&in) > 0;) {
        WRITER(key, KEY_MAX);
        char name[KEY_MAX];
        get_text(&in, get_string(&in), name, sizeof name);
        struct bytes value = get_string(&in);
        if (in.bad || is_local(bytes_of_text(name)))
            return fail(-EBADMSG, "the tags and rules are malformed");
        if (deleting)
            db_delete(batch, DB_TREE, key_of_note(&key, name));
        else
            db_put(batch, DB_TREE, key_of_note(&key, name), value);
    }
    return 0;
}

int follower_set_notes(struct store *store, struct bytes notes, bool *changed)
{
    g_autoptr(GBytes) old = NULL;
    TRY(notes_pack(store, NULL, &old));
    *changed = bytes_compare(bytes_of_block(old), notes) != 0;
    if (!*changed)
        return 0;
    AUTO(db_batch) batch = db_batch_new(store->db);
    TRY(write_notes(batch, bytes_of_block(old), true));
    TRY(write_notes(batch, notes, false));
    return db_write(batch);
}

void position_put(struct db_batch *batch, const struct journal_position *position)
{
    WRITER(key, KEY_MAX);
    WRITER(value, sizeof *position);
    put_u64(&value, position->generation);
    put_u64(&value, position->events);
    put_time(&value, position->until);
    db_put(batch, DB_TREE, key_of_note(&key, POSITION_NOTE), written(&value));
}

int journal_break(struct store *store)
{
    LOCKED(&store->lock);
    WRITER(key, KEY_MAX);
    AUTO(db_batch) batch = db_batch_new(store->db);
    if (store->journal.following) {
        store->journal.position = (struct journal_position){0, 1, store->journal.position.until};
        position_put(batch, &store->journal.position);
    } else {
        db_put(batch, DB_TREE, key_of_note(&key, BROKEN_NOTE), bytes_of_text(""));
        journal_revise(batch);
    }
    return db_write(batch);
}

int journal_open(struct store *store)
{
    g_autoptr(GBytes) note = NULL;
    int found = store_get_note(store, POSITION_NOTE, &note);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    struct reader in = reader_of(bytes_of_block(note));
    store->journal.position.generation = get_u64(&in);
    store->journal.position.events = get_u64(&in);
    store->journal.position.until = get_time(&in);
    store->journal.following = true;
    objects_expect_gaps(store->objects, true);
    return 0;
}

bool store_is_follower(const struct store *store)
{
    return store->journal.following;
}

int store_refuse_follower(const struct store *store)
{
    if (!store->journal.following)
        return 0;
    return fail(-EROFS, "this is a replica or an unfinished clone; do that on the writer instead");
}

int follower_note_gap(struct store *store, struct db_batch *batch, int64_t time)
{
    if (time <= store->removed_until)
        return 0;
    store->removed_until = time;
    return rewrites_put(store, batch, time, 0);
}

struct journal_position follower_position(struct store *store)
{
    LOCKED(&store->lock);
    return store->journal.position;
}

int follower_begin(struct store *store)
{
    LOCKED(&store->lock);
    if (store->journal.following)
        return 0;
    if (store->totals.summary.last_save != TIME_DAWN)
        return fail(-ENOTEMPTY, "%s has a history of its own; name a new store", store->path);
    AUTO(db_batch) batch = db_batch_new(store->db);
    position_put(batch, &(struct journal_position){.until = TIME_DAWN});
    TRY(db_write(batch));
    return journal_open(store);
}

int follower_end(struct store *store, uint64_t revision)
{
    {
        LOCKED(&store->lock);
        struct totals totals = store->totals;
        totals.summary.last_save = MAX(totals.summary.last_save, store->journal.position.until);
        totals.settled = MAX(totals.settled, totals.summary.last_save);

        WRITER(key, KEY_MAX);
        AUTO(db_batch) batch = db_batch_new(store->db);
        db_delete(batch, DB_TREE, key_of_note(&key, POSITION_NOTE));
        revision_put(batch, revision);
        totals_put(batch, &totals);
        TRY(db_write(batch));
        store->totals = totals;
        store->journal.following = false;
        objects_expect_gaps(store->objects, false);
        store_reach(store, totals.settled);
    }
    return store_sync(store);
}
