/*
 * RocksDB, with our error convention and our options. No other file includes its header.
 *
 * 1. A batch is applied whole or not at all, across families.
 * 2. A batch that was written survives the death of the process. After db_sync() it also survives
 *    power loss, and so does every batch before it.
 * 3. A db may be used from any thread; a batch, a cursor or a table from one at a time.
 * 4. After a write has failed, reads go on and writes are refused: for a full disk until there is
 *    room, and otherwise until the database is opened again. Writing resumes only at a moment with
 *    no cursor or snapshot, so do not keep one while idle.
 *
 * A missing key is -ENOENT, a full disk -ENOSPC, and damage or any other failure -EIO.
 */
#pragma once

#include "lib/base.h"

#include <sys/statvfs.h>

enum db_family {
    DB_TREE,    /* the live tree, and the store's own settings */
    DB_HISTORY, /* what has ended */
    DB_UPDATES, /* the updates index */
    DB_EPI,     /* the endpoints index */
    DB_MRST,    /* the segment tree */
    DB_OBJECTS, /* content, by id */
    DB_HASHES,  /* ids of content, by digest */
    DB_FAMILIES
};

struct db;
struct db_batch;
struct db_cursor;
struct db_snapshot;
struct db_table;
struct db_value;

/* Fails with -EIO, and changes nothing, if damage has taken anything that was synced. */
int db_open(const char *path, bool create, struct db **out);
void db_close(struct db *db);
DEFINE_AUTO(db, db_close)

const char *db_path(const struct db *db);
int db_sync(struct db *db);

/* Whether writes are refused because a compaction has read a damaged table. Syncs still work. */
bool db_has_met_damage(const struct db *db);

/*
 * Asks before new work that will add `size` bytes. It says -ENOSPC while writes, which finish the
 * work that was admitted, still succeed. lib/room.h has the rules.
 */
int db_admit(struct db *db, uint64_t size);

/* The disk as db_admit() sees it, once `owed` more bytes are written. */
int db_room(struct db *db, uint64_t owed, struct statvfs *out);

/* Call now and then while writing, so that the reserve and the manifest's copy keep up. */
void db_tend_reserve(struct db *db);

/* Between these, writes may use up the disk and the reserve. */
int db_begin_freeing(struct db *db);
void db_end_freeing(struct db *db);

/* Moves what a family holds in memory into a table file, and waits for that. */
int db_flush(struct db *db, enum db_family family);

/* Flushes every family, which drops the log. */
int db_flush_all(struct db *db);

/* The same, if the log has more than `size` bytes. */
int db_trim_log(struct db *db, uint64_t size);

/* About how many bytes a family's tables and memory hold. */
uint64_t db_family_size(struct db *db, enum db_family family);

/* Rewrites a family's files without what was deleted or overwritten. */
int db_compact(struct db *db, enum db_family family);

/* The same for every family and the log, but only for the files that later writes overlap. */
int db_shrink(struct db *db);

/*
 * Shrinks, and makes sure that no file holds what was deleted from DB_OBJECTS or DB_HASHES. No
 * snapshot may be older than those deletions, and no more may be made meanwhile.
 */
int db_expunge_content(struct db *db);

/*
 * Waits, for no longer than `patience`, until the snapshots that exist now are freed. With
 * `revoke`, those that are not hold nothing from then on, and reading them fails with -ESTALE.
 */
void db_outlast_snapshots(struct db *db, int64_t patience, bool revoke);

/*
 * Empties a family, for snapshots too, without reading it: the way to be rid of damaged files. What
 * is written to it meanwhile may be lost. One call at a time, and not for DB_TREE.
 */
int db_discard(struct db *db, enum db_family family);

/* Reads given a snapshot see the database as it was then. Given NULL they see the present. */
struct db_snapshot *db_snapshot_new(struct db *db);
void db_snapshot_free(struct db_snapshot *snapshot);
DEFINE_AUTO(db_snapshot, db_snapshot_free)

int db_get(struct db *db, const struct db_snapshot *snapshot, enum db_family family,
           struct bytes key, struct db_value **out);
struct bytes db_value_bytes(const struct db_value *value);
void db_value_free(struct db_value *value);
DEFINE_AUTO(db_value, db_value_free)

struct db_batch *db_batch_new(struct db *db);
void db_batch_free(struct db_batch *batch);
DEFINE_AUTO(db_batch, db_batch_free)

void db_put(struct db_batch *batch, enum db_family family, struct bytes key, struct bytes value);
void db_delete(struct db_batch *batch, enum db_family family, struct bytes key);

/* Deletes the keys in [from, to). */
void db_delete_range(struct db_batch *batch, enum db_family family, struct bytes from,
                     struct bytes to);
size_t db_batch_size(const struct db_batch *batch);
bool db_batch_is_empty(const struct db_batch *batch);

/* Applies the batch and empties it, also if that fails. */
int db_write(struct db_batch *batch);

/*
 * A cursor over the keys that start with `prefix`. Each move returns whether it is on a key, whose
 * bytes last until the next move. Once a move returns false, db_cursor_error() tells a failure from
 * the end:
 *
 *     for (bool on = db_seek(cursor, from); on; on = db_next(cursor))
 *         ...
 *     return db_cursor_error(cursor);
 */
struct db_cursor *db_cursor_new(struct db *db, const struct db_snapshot *snapshot,
                                enum db_family family, struct bytes prefix);
void db_cursor_free(struct db_cursor *cursor);
DEFINE_AUTO(db_cursor, db_cursor_free)

/* Turns the cursor to another prefix, which is cheaper than making a new one. Seek next. */
void db_cursor_aim(struct db_cursor *cursor, struct bytes prefix);

bool db_seek(struct db_cursor *cursor, struct bytes key);      /* the first key >= `key` */
bool db_seek_back(struct db_cursor *cursor, struct bytes key); /* the last key <= `key` */
bool db_next(struct db_cursor *cursor);
bool db_previous(struct db_cursor *cursor);
struct bytes db_cursor_key(const struct db_cursor *cursor);
struct bytes db_cursor_value(const struct db_cursor *cursor);
int db_cursor_error(const struct db_cursor *cursor);

/* A sorted file, written beside the database and then loaded in bulk, past the log. */
int db_table_new(struct db *db, enum db_family family, struct db_table **out);
void db_table_free(struct db_table *table);
DEFINE_AUTO(db_table, db_table_free)

/* Keys must ascend. */
int db_table_put(struct db_table *table, struct bytes key, struct bytes value);

/* Makes the table's keys part of the database, durably. Only db_table_free() may follow. */
int db_table_load(struct db_table *table);
