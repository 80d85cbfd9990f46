#include "store/reclaim.h"

#include "store/collector.h"
#include "store/janitor.h"
#include "store/journal_private.h"
#include "store/packing.h"
#include "store/roots.h"
#include "store/upkeep.h"

enum {
    REPORT_EVERY = 4096,
    FULL_DISK_ATTEMPTS = 3,
    WORTH_SHRINKING = 256 << 10,
};

/* How long a reader that is merely busy gets to finish. */
static const int64_t READER_PATIENCE = 2 * SECOND;

pthread_mutex_t *store_take_tidying(struct store *store)
{
    store->tidiers_waiting++;
    mutex_take(&store->tidying);
    store->tidiers_waiting--;
    return &store->tidying;
}

struct marking {
    struct collector *collector;
    const struct progress *progress;
    const struct id_set *chunks;
    uint64_t states;
};

static int mark_content(const struct marking *marking, const struct content *content)
{
    if (!id_set_has(marking->chunks, content->root))
        return collector_mark(marking->collector, content);
    collector_mark_chunk(marking->collector, content);
    return 0;
}

static int mark_state(struct marking *marking, const struct state *state)
{
    if (++marking->states % REPORT_EVERY == 0)
        TRY(progress_report(marking->progress, "finding unused content", marking->states, 0));
    TRY(mark_content(marking, &state->content));
    return mark_content(marking, &state->xattrs);
}

static int mark_entry(void *marking, const struct entry *entry)
{
    return mark_state(marking, &entry->state);
}

static int mark_inode(void *marking, const struct inode *inode)
{
    return mark_state(marking, &inode->state);
}

static int mark_promise(void *marking, const struct promise *promise)
{
    return mark_state(marking, &promise->state);
}

static int mark_all(struct store *store, struct marking *marking)
{
    AUTO(db_snapshot) snapshot = db_snapshot_new(store->db);
    AUTO(id_set) chunks = NULL;
    TRY(roots_find_chunks(store, snapshot, marking->progress, &chunks));
    marking->chunks = chunks;
    TRY(lookup_all_entries(store, snapshot, mark_entry, marking));
    TRY(lookup_all_inodes(store, snapshot, mark_inode, marking));
    return lookup_all_promises(store, snapshot, mark_promise, marking);
}

static int collect(struct store *store, enum reclaim how, const struct progress *progress,
                   struct reclaimed *out)
{
    /* A tombstone with no value under it in a table would be moved about rather than dropped. */
    if (how == RECLAIM_FOR_GOOD) {
        TRY(db_flush(store->db, DB_OBJECTS));
        TRY(db_flush(store->db, DB_HASHES));
    }
    AUTO(collector) collector = how == RECLAIM_FOR_GOOD ? collector_begin_purge(store->objects)
                                                        : collector_begin(store->objects);
    TRY(mark_all(store, &(struct marking){collector, progress}));
    struct swept swept;
    int result = collector_sweep(collector, progress, &swept);
    out->bytes += swept.bytes;
    store->unshrunk += swept.bytes;

    /* A remote keeps what was evicted to it until the store has let go of that. */
    if (swept.objects > 0)
        TRY(journal_revise_now(store));
    return result;
}

static int shrink(struct store *store, enum reclaim how, const struct progress *progress)
{
    TRY(progress_report(progress, "rewriting files", 0, 0));
    db_outlast_snapshots(store->db, READER_PATIENCE, how == RECLAIM_FOR_GOOD);
    TRY(how == RECLAIM_FOR_GOOD ? db_expunge_content(store->db) : db_shrink(store->db));
    store->unshrunk = 0;
    if (how == RECLAIM_FOR_GOOD) {
        objects_drop_cache(store->objects);
        janitor_announce(store->janitor);
    }
    return 0;
}

/* VISIT_STOP if there is more to remove, now that there is room to do it in. */
static int reclaim_some(struct store *store, struct judge *judge, enum reclaim how,
                        const struct progress *progress, struct reclaimed *out)
{
    uint64_t batches = out->removed.batches;
    int result = judge ? store_remove(store, judge, progress, &out->removed) : 0;
    if (out->removed.batches > batches) {
        store->collected = false;
        janitor_announce(store->janitor);
    }
    TRY(MIN(result, 0));
    TRY(store_sync(store));

    bool must = how != RECLAIM_IF_WORTH_IT || result == VISIT_STOP;
    if (must || !store->collected)
        TRY(collect(store, how, progress, out));
    store->collected = true;
    if (must || store->unshrunk >= WORTH_SHRINKING)
        TRY(shrink(store, how, progress));
    return result;
}

int store_reclaim(struct store *store, struct judge *judge, enum reclaim how,
                  const struct progress *progress, struct reclaimed *out)
{
    *out = (struct reclaimed){0};
    TRY(store_refuse_follower(store));
    /* If a write finds the disk full, beginning again reopens the database, which drops its log. */
    for (unsigned attempts = FULL_DISK_ATTEMPTS;;) {
        TRY(store_begin_freeing(store));
        int result = reclaim_some(store, judge, how, progress, out);
        store_end_freeing(store);
        if (result != VISIT_STOP && (result != -ENOSPC || --attempts == 0))
            return result;
    }
}

/* Packing writes before it frees, so what is already garbage goes first if the disk is full. */
int store_compact(struct store *store, const struct progress *progress)
{
    struct reclaimed reclaimed;
    TRY(store_refuse_follower(store));
    if (db_admit(store->db, 0) != 0)
        TRY(store_reclaim(store, NULL, RECLAIM_NOW, progress, &reclaimed));
    TRY(pack_superseded(store, janitor_now(store->janitor), progress));
    TRY(pack_the_rest(store, progress));
    TRY(upkeep_fold(store, 0));
    TRY(store_reclaim(store, NULL, RECLAIM_NOW, progress, &reclaimed));
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        if (family != DB_OBJECTS)
            TRY(db_compact(store->db, family));
    db_tend_reserve(store->db);
    return 0;
}
