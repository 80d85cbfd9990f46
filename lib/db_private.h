/* A database's insides, for the files lib/db*.c alone. */
#pragma once

#include "lib/db.h"

#include <rocksdb/c.h>
#include <stdatomic.h>

struct room;
struct witness;

struct db_snapshot {
    struct db *db;
    const rocksdb_snapshot_t *rocks;
    rocksdb_readoptions_t *options;
    uint64_t serial;
    GList member;        /* of the database's snapshots, until it is revoked */
    atomic_uint readers; /* calls that are giving `rocks` to RocksDB */
    atomic_bool revoked;
};

struct db {
    char *path;
    rocksdb_cache_t *cache;
    rocksdb_options_t *options[DB_FAMILIES];
    rocksdb_readoptions_t *present;
    rocksdb_writeoptions_t *logged; /* for every batch: see lib/db_logs.h */
    atomic_uint tables_made;
    struct room *room;       /* NULL in a view */
    struct witness *witness; /* under `syncing` */
    atomic_bool met_damage;  /* in a write, or in a compaction */
    atomic_bool paused;      /* RocksDB does not compact content of its own accord */

    _Atomic uint64_t snapshots_made;
    pthread_mutex_t snapshots_lock;
    GQueue snapshots; /* under `snapshots_lock`; oldest first */

    /* Reopening replaces these three, so they are used only between db_enter() and db_leave(). */
    rocksdb_t *rocks;
    rocksdb_column_family_handle_t *_Atomic families[DB_FAMILIES];
    GPtrArray *handles; /* those, and the ones that db_discard() replaced, which may be in use */
    atomic_uint users;
    atomic_bool shut; /* new users must wait for `reopening` */

    atomic_int stopped;         /* 0, or the error for which nothing may be written */
    atomic_bool log_is_suspect; /* a sync has failed, and no flush has made up for it */
    pthread_mutex_t loading;    /* held while a table is loaded */
    pthread_mutex_t syncing;    /* held while the log is synced */
    pthread_mutex_t shedding;   /* held while the log is flushed to save room */
    pthread_mutex_t reopening;  /* guards the rest */
    int64_t next_attempt;       /* to reopen, on the steady clock */
    bool had_room, was_in_use;  /* at the last attempt */
};

const char *db_family_name(enum db_family family);
int db_make_options(struct db *db, enum db_family family, bool create);

/* Turns RocksDB's message, which this frees, into our kind of error. */
int db_outcome(char *message);

/* The same for a call that writes. If it failed, nothing more is written. Call before leaving. */
int db_write_outcome(struct db *db, char *message);

/* `stopped`, with a message. */
int db_refusal(struct db *db);

struct db *db_enter(struct db *db);
void db_leave(struct db *const *db);

/* Keeps the database from being reopened until the end of the enclosing block. */
#define ENTERED(database)                                                                          \
    __attribute__((cleanup(db_leave), unused)) struct db *G_PASTE(entered_, __LINE__) =            \
        db_enter(database)

/* Opens RocksDB in the best way that the disk has room for, which may be for reading only. */
int db_start(struct db *db);
void db_finish(struct db *db);

void db_remove_unloaded_tables(const struct db *db);

/* If RocksDB misses a table, puts back the one whose loading failed, and gives its path. */
int db_put_back_table(const struct db *db, const char *complaint, char **out);
void db_forget_table(const struct db *db);

/* Flushes the log, so that a closed store is all tables and the next opening replays nothing. */
void db_tidy(struct db *db);

/* Comes before `size` bytes are written, and outside ENTERED(). */
int db_prepare_write(struct db *db, size_t size);

/* Writes a batch that changes no key, but takes sequence numbers and goes through the log. */
int db_write_nothing(struct db *db);

/* Gives a snapshot back to RocksDB. Needs `snapshots_lock`. */
void db_snapshot_revoke(struct db_snapshot *snapshot);

/* Closes and opens RocksDB, which makes it forget that the disk was full. Not within ENTERED(). */
int db_restart(struct db *db);

/* RocksDB's own compactions would use up the room that freeing needs. Not within ENTERED(). */
void db_pause_compactions(struct db *db, bool pause);

/* A database with its options, and not yet open. */
int db_new(const char *path, bool create, struct db **out);

struct db_opening {
    int families;         /* how many, from the first */
    const char *settings; /* beside the usual ones */
    bool writable;
};

/* Opens RocksDB in just that way. */
int db_attach(struct db *db, const struct db_opening *opening);

/* A view is for reading, even if opening it may write. It never compacts. */
int db_open_view(const char *path, const struct db_opening *opening, struct db **out);

/* Whether an opening would succeed, and stop before that sequence number. */
bool db_falls_short(const char *path, uint64_t sequence);

/* Fails with -EIO if an opening would lose what lib/db_witness.h vouches for. */
int db_vouch(const char *path);

void db_remove_salvage_work(const char *path);
