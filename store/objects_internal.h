/*
 * Objects, as the files that make up content see them.
 *
 * 1. An object is in the database, as durably as the log, before its id is handed out.
 * 2. A list has a higher id than what it lists, and a delta a lower id than its base.
 * 3. The hashes family only gives hints. An object is shared only after it has been read and found
 *    equal, so a hint that is wrong or missing costs room, and nothing else.
 */
#pragma once

#include "lib/version.h"
#include "store/freight.h"
#include "store/id_set.h"
#include "store/object_cache.h"
#include "store/objects.h"

enum {
    QUICK_SIZE = 64 << 10 /* storing or decoding more than this is a delay */
};

enum collection {
    COLLECTION_NONE,
    COLLECTION_MARKING,
    COLLECTION_SWEEPING
};

struct objects {
    struct db *db;
    struct object_cache *cache;
    object_source *fetch; /* or NULL */
    void *source;
    atomic_bool sparse;   /* as objects_expect_gaps() says */
    atomic_bool evicting; /* some chunks may be evicted */
    _Atomic uint64_t next_id;
    atomic_size_t unsaved; /* the memory that drafts hold */

    /* Held by whatever changes or deletes records that exist. Only the next is taken before it. */
    pthread_mutex_t upkeep;
    pthread_mutex_t putting_back; /* keeps reads from finding `upkeep` taken by each other */

    pthread_mutex_t lock; /* guards all below; taken after a draft's lock */
    GQueue drafts;
    unsigned jobs; /* threads that are storing bulk data */
    pthread_cond_t job_ended;

    _Atomic enum collection collection; /* may be read without the lock */
    atomic_bool purging;                /* the collector passes over loose drafts */
    uint64_t horizon;                   /* ids from here on are not collected */
    GArray *kept;                       /* while marking: refs that came into use */
    const struct id_set *marked;        /* while sweeping: the older ids that stay */
};

static inline struct ref ref_of(const struct content *content)
{
    return (struct ref){content->root, content->size, content->filled, HEIGHT_UNKNOWN};
}

/* The bytes of an object's record, or -ENOENT. */
int objects_get(struct objects *objects, uint64_t id, struct db_value **out);

/* Visits those of `ids` that exist, by ascending id: far quicker than getting many one by one. */
typedef int parcel_visitor(void *context, struct parcel parcel);
int objects_visit(struct objects *objects, const struct id_set *ids, parcel_visitor *visit,
                  void *context);

/* Reads a record, whose payload lasts as long as `value`. Here a missing object is -EIO. */
int objects_record(struct objects *objects, uint64_t id, struct db_value **value,
                   struct record *out);

/* Decodes what the database holds now, whatever is cached. */
int objects_decode(struct objects *objects, uint64_t id, const struct record *record,
                   struct object **out);

/* The same through the cache, which spares a run of deltas from each decoding the whole chain. */
int objects_decode_cached(struct objects *objects, uint64_t id, const struct record *record,
                          struct object **out);

/* Asks the source for an object whose reading failed with `error`, or else fails with both. */
int objects_fetch(struct objects *objects, uint64_t id, int error, GBytes **out);

/* The same, but decodes it and puts it back. */
int objects_recover(struct objects *objects, uint64_t id, int error, struct object **out);

/* Whether the object is known to be an evicted chunk. Free of cost in a store that has none. */
bool objects_away(struct objects *objects, uint64_t id);

/* Overwrites an object's record with a whole one. Needs the upkeep lock. */
int objects_replace(struct objects *objects, struct parcel parcel);

/* Fails unless `found` is what the holder of `ref` expects. */
int ref_check(struct ref ref, struct ref found);

/* Gets an object through the cache. */
int objects_load(struct objects *objects, struct ref ref, struct object **out);

/* Gets a list, past the cache, or NULL for a chunk. Release `out` also after a failure. */
int objects_list(struct objects *objects, struct ref ref, struct object **out);

/* Reads a part of a chunk. */
int objects_read(struct objects *objects, struct ref chunk, size_t offset, void *buffer,
                 size_t size);

/* Stores chunks or lists, unless they are there already, and gives their ids. */
int objects_put(struct objects *objects, bool lists, const struct bytes *items, size_t count,
                uint64_t *ids);

/* New objects on their way into the database, by ascending id, with their hints. */
struct intake {
    struct db_batch *batch;
    struct db_table *table; /* or NULL, if they are few enough for the log */
};

#define AUTO_INTAKE __attribute__((cleanup(intake_clear))) struct intake

/* `size` is that of them all. */
int intake_start(struct objects *objects, size_t size, struct intake *intake);
int intake_add(struct intake *intake, struct parcel parcel, const struct digest *digest);
int intake_finish(struct intake *intake);
void intake_clear(struct intake *intake);

/* Adds the hint that leads from a digest to its object. */
void objects_put_hint(struct db_batch *batch, const struct digest *digest, uint64_t id);

/* Without it, the ids of objects that are gone would be given out again after the next opening. */
void objects_put_floor(struct db_batch *batch, uint64_t floor);

/* The id in a hint, or 0. */
uint64_t hint_id(struct bytes value);

/* Tells a running collector that `ref` has come into use. Returns false if it is too late. */
bool objects_keep(struct objects *objects, struct ref ref);

/* Calls objects_keep() for all that open drafts refer to, after any save in progress. */
void drafts_keep(struct objects *objects);
