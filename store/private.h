/* A store's insides, for the files of this folder alone. */
#pragma once

#include "store/journal.h"
#include "store/records.h"

#include <stdatomic.h>

struct lookout;
struct upkeep;

/* What store/journal.h needs. It is under the store's lock, but for the listener. */
struct journal {
    atomic_bool following;
    struct journal_position position;
    uint64_t imports_begun;
    int64_t import_floor;  /* the last save before the latest import */
    GHashTable *touched;   /* once there was an extract: each directory's last mtime record, */
    int64_t touched_since; /* for all that have one after this */

    pthread_mutex_t listening; /* guards these two; taken last */
    void (*_Atomic hear)(void *context);
    void *listener;
};

struct store {
    char *path;
    int directory; /* open, and locked against other processes */
    uid_t owner;
    uint64_t salt;
    enum store_purpose purpose;
    atomic_bool unmended; /* its records may contradict each other */
    struct db *db;
    struct objects *objects;
    struct index *index;
    struct upkeep *upkeep;
    struct janitor *janitor;
    struct journal journal;

    _Atomic int64_t latest; /* the latest instant that was given out as now, or used for a save */

    pthread_mutex_t lock;    /* held for the whole of each change */
    struct totals totals;    /* under `lock`; as stored, but for a later `settled` */
    GHashTable *promises;    /* under `lock`; the time of each stored promise, by inode */
    struct lookout *lookout; /* under `lock`; NULL while nobody watches */
    unsigned imports;        /* under `lock`; how many are under way */
    pthread_mutex_t folding; /* held while the index is folded or rebuilt; taken before `lock` */

    /* Held for each batch of a removal, and to change a tag or a rule. Taken before `folding`. */
    pthread_mutex_t removing;
    _Atomic uint64_t policy_changes; /* counts the changes of tags and rules */
    _Atomic int64_t removed_entries; /* these two follow store/rewrites.h */
    _Atomic int64_t removed_until;

    /* Held to remove or rewrite versions or content, or to weigh them. Taken before all others. */
    pthread_mutex_t tidying;
    atomic_uint tidiers_waiting;
    bool collected;    /* under `tidying`; since the store was opened, and the last removal */
    uint64_t unshrunk; /* under `tidying`; the bytes of deleted content that files still hold */
};

/* Makes store_now() at least `time`. */
void store_reach(struct store *store, int64_t time);

/* Writes `totals`, so that a crash does not forget how far history is settled. Needs `lock`. */
int store_keep_settled(struct store *store);

/* Does what opening had to leave undone, once the records agree again. */
int store_end_mending(struct store *store);
