/*
 * Keeping RocksDB from a write that would fail, and going on after one that did.
 *
 * 1. After a failed write or sync RocksDB is not asked for another: its log is in an unknown state,
 *    and it may abort. Reads go on.
 * 2. If the cause was a full disk, the database is closed and opened again once there is room, just
 *    as after a crash. RocksDB's own resuming is not relied on: it keeps a torn log when it has
 *    nothing to flush. Any other cause stands until the next db_open().
 * 3. Reopening waits briefly for a moment with no cursor, snapshot or call, and else is put off.
 */
#include "lib/db_logs.h"
#include "lib/db_private.h"
#include "lib/db_witness.h"
#include "lib/log.h"
#include "lib/room.h"

#include <unistd.h>

#define DAMAGE_ADVICE "unmount, and run `pastfs check --repair --store STORE`"

static const int64_t DRAIN_PATIENCE = SECOND / 5;
static const int64_t REOPEN_PAUSE = SECOND;

int db_outcome(char *message)
{
    if (!message)
        return 0;
    bool full = strstr(message, strerror(ENOSPC)) || strstr(message, strerror(EDQUOT));
    int error = fail(full ? -ENOSPC : -EIO, "%s", message);
    rocksdb_free(message);
    return error;
}

static int stop(struct db *db, int error)
{
    if (error && strstr(failure(error), "While f")) /* fsync or fdatasync */
        db->log_is_suspect = true;
    bool damage = error && strstr(failure(error), "Corruption");
    if (damage && !db->stopped)
        db->met_damage = true;
    int running = 0;
    if (error && atomic_compare_exchange_strong(&db->stopped, &running, error))
        log_line(LOG_ERR, "saves are refused until %s: %s",
                 error == -ENOSPC ? "there is room"
                 : damage         ? "a repair"
                                  : "the next mount",
                 failure(error));
    return damage ? fail(error, "%s; " DAMAGE_ADVICE, failure(error)) : error;
}

int db_write_outcome(struct db *db, char *message)
{
    return stop(db, db_outcome(message));
}

bool db_has_met_damage(const struct db *db)
{
    return db->met_damage;
}

int db_refusal(struct db *db)
{
    int error = db->stopped;
    if (error == -ENOSPC)
        return fail(error, "the disk that holds %s is full; free some room on it", db->path);
    if (error && db->met_damage)
        return fail(error, "a file in %s is damaged; " DAMAGE_ADVICE, db->path);
    return error
               ? fail(error, "a write to %s has failed; check its disk, and mount again", db->path)
               : 0;
}

struct db *db_enter(struct db *db)
{
    for (db->users++; db->shut; db->users++) {
        db->users--;
        LOCKED(&db->reopening);
    }
    return db;
}

void db_leave(struct db *const *db)
{
    (*db)->users--;
}

static bool holds_unflushed(struct db *db)
{
    for (enum db_family family = 0; family < DB_FAMILIES; family++) {
        uint64_t entries = 1;
        rocksdb_property_int_cf(db->rocks, db->families[family],
                                "rocksdb.num-entries-active-mem-table", &entries);
        if (entries > 0)
            return true;
    }
    return false;
}

static int open_to_write(struct db *db, bool keep_logs)
{
    if (keep_logs)
        TRY(logs_keep(db->path));
    const char *settings = keep_logs ? "avoid_flush_during_recovery=true" : "";
    TRY(db_attach(db, &(struct db_opening){DB_FAMILIES, settings, .writable = true}));
    if (!holds_unflushed(db))
        logs_drop_inherited(db->path);
    return 0;
}

static int open_somehow(struct db *db)
{
    if (room_level(db->room) <= ROOM_SCANT)
        room_give_up_reserve(db->room);
    enum room_level level = room_level(db->room);
    int result = level == ROOM_NONE ? -ENOSPC : open_to_write(db, level == ROOM_SCANT);
    db->stopped = result;
    if (result != -ENOSPC)
        return result;

    result = db_attach(db, &(struct db_opening){DB_FAMILIES, ""});
    return result != 0 && rocksdb_options_get_create_if_missing(db->options[0]) ? db_refusal(db)
                                                                                : result;
}

int db_start(struct db *db)
{
    TRY(logs_mark_holes(db->path));
    int result = open_somehow(db);
    g_autofree char *table = NULL;
    if (result == -EIO && db_put_back_table(db, failure(result), &table) == 0) {
        result = open_somehow(db);
        if (result != 0)
            unlink(table);
    }
    TRY(result);
    if (!db->stopped)
        db_forget_table(db);
    return 0;
}

void db_finish(struct db *db)
{
    g_ptr_array_set_size(db->handles, 0);
    g_clear_pointer(&db->rocks, rocksdb_close);
}

static bool drain(struct db *db)
{
    int64_t deadline = clock_steady() + DRAIN_PATIENCE;
    while (db->users > 0 && clock_steady() < deadline)
        g_usleep(1000);
    return db->users == 0;
}

/* Callers remember what they wrote, so they cannot go on with a database that has forgotten it. */
static void reopen(struct db *db)
{
    uint64_t written = rocksdb_get_latest_sequence_number(db->rocks);
    db_finish(db);
    int result = db_start(db);
    if (result != 0)
        g_error("cannot open %s again: %s", db->path, failure(result));
    if (rocksdb_get_latest_sequence_number(db->rocks) < written)
        g_error("the disk that holds %s has dropped writes; mount again", db->path);
    db->log_is_suspect = db->log_is_suspect && db->stopped;
    room_tend(db->room);
}

/*
 * The pause after a failed attempt ends early if what stood in its way has gone. Room that was
 * there at its start may have been taken a moment later, so room now is reason enough.
 */
static bool is_worth_trying(struct db *db, bool has_room)
{
    return has_room > db->had_room || (db->was_in_use ? db->users == 0 : has_room) ||
           clock_steady() >= db->next_attempt;
}

static int resume(struct db *db)
{
    if (db->stopped != -ENOSPC)
        return db_refusal(db);
    expect_delay();
    LOCKED(&db->reopening);
    bool has_room = room_admit(db->room, 0) == 0;
    if (db->stopped == -ENOSPC && is_worth_trying(db, has_room)) {
        db->had_room = has_room;
        room_give_up_reserve(db->room);
        if (room_level(db->room) <= (db->log_is_suspect ? ROOM_SCANT : ROOM_NONE))
            return db_refusal(db);
        db->shut = true;
        db->was_in_use = !drain(db);
        if (!db->was_in_use)
            reopen(db);
        db->shut = false;
        db->next_attempt = db->stopped ? clock_steady() + REOPEN_PAUSE : 0;
    }
    return db_refusal(db);
}

int db_restart(struct db *db)
{
    int running = 0;
    atomic_compare_exchange_strong(&db->stopped, &running, -ENOSPC);
    return resume(db);
}

int db_flush_all(struct db *db)
{
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        TRY(db_flush(db, family));
    return 0;
}

int db_trim_log(struct db *db, uint64_t size)
{
    if (room_logged(db->room) <= size)
        return 0;
    TRY(db_flush_all(db));
    db_tend_reserve(db);
    return 0;
}

void db_tidy(struct db *db)
{
    if (db->stopped)
        return;
    if (room_logged(db->room) > 0 && room_level(db->room) >= ROOM_SHORT && db_flush_all(db) != 0)
        failure_clear(); /* then the log stays */
    db_tend_reserve(db);
}

/* Swaps the log for tables, which are smaller, while there is still room for both. */
static int shed_log(struct db *db)
{
    if (room_level(db->room) != ROOM_SHORT || pthread_mutex_trylock(&db->shedding) != 0)
        return 0;
    int result = db_flush_all(db);
    room_tend(db->room);
    pthread_mutex_unlock(&db->shedding);
    return result;
}

int db_prepare_write(struct db *db, size_t size)
{
    TRY(room_take(db->room, size));
    TRY(resume(db));
    return shed_log(db);
}

int db_admit(struct db *db, uint64_t size)
{
    if (db->stopped != -EIO && room_admit(db->room, size) != 0) {
        TRY(shed_log(db));
        TRY(room_admit(db->room, size));
    }
    return resume(db);
}

int db_room(struct db *db, uint64_t owed, struct statvfs *out)
{
    return room_describe(db->room, owed, out);
}

void db_tend_reserve(struct db *db)
{
    if (db->stopped)
        return;
    room_tend(db->room);
    LOCKED(&db->syncing);
    witness_note_manifest(db->witness);
}

int db_begin_freeing(struct db *db)
{
    if (room_admit(db->room, 0) != 0)
        db_pause_compactions(db, true);
    room_begin_freeing(db->room);
    int result = db_prepare_write(db, 0);
    if (result != 0)
        db_end_freeing(db);
    return result;
}

void db_end_freeing(struct db *db)
{
    room_end_freeing(db->room);
    db_pause_compactions(db, false);
}

/* A sync that follows a failed one may succeed with the data gone, so it proves nothing. */
int db_sync(struct db *db)
{
    expect_delay();
    if (db->log_is_suspect && resume(db) != 0)
        failure_clear();
    LOCKED(&db->syncing);
    ENTERED(db);
    if (db->stopped) {
        TRY(logs_sync(db->path));
        bool log_is_sound = (db->stopped == -ENOSPC || db->met_damage) && !db->log_is_suspect;
        return log_is_sound ? 0 : db_refusal(db);
    }
    char *message = NULL;
    uint64_t sequence = rocksdb_get_latest_sequence_number(db->rocks);
    rocksdb_flush_wal(db->rocks, true, &message);
    if (!message)
        witness_note_synced(db->witness, sequence);
    return db_write_outcome(db, message);
}
