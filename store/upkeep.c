#include "store/upkeep.h"

#include "lib/chore.h"
#include "lib/log.h"
#include "store/janitor.h"
#include "store/promises.h"

/* Leaves three of the promised five seconds for the sync itself. */
static const int64_t SYNC_DELAY = 2 * SECOND;

/* A save may begin a little before it reaches the store, so the newest endpoints stay unfolded. */
static const int64_t FOLD_LAG = SECOND / 2;
static const int64_t FOLD_DELAY = SECOND / 10;

struct upkeep {
    struct store *store;
    struct chore *syncer, *folder;
};

static int64_t sync_log(void *context)
{
    struct store *store = context;
    int result = store_sync(store);
    if (result != 0)
        log_line(LOG_ERR, "cannot sync the store: %s", failure(result));
    db_tend_reserve(store->db);
    return TIME_NEVER;
}

/* Finds an instant before which no endpoint can still arrive, and settles it. Needs the lock. */
static int settle_horizon(struct store *store, int64_t lag, int64_t *horizon)
{
    *horizon = MIN(store_now(store) - lag, promises_earliest(store));
    *horizon = MIN(*horizon, store->totals.summary.last_save);
    if (*horizon == TIME_DAWN || *horizon - 1 <= store->totals.settled)
        return 0;
    store->totals.settled = *horizon - 1;
    return store_keep_settled(store);
}

int upkeep_fold(struct store *store, int64_t lag)
{
    LOCKED(&store->folding);
    int64_t horizon;
    {
        LOCKED(&store->lock);
        TRY(settle_horizon(store, lag, &horizon));
    }
    return index_fold(store->index, horizon);
}

static int64_t fold_index(void *context)
{
    struct store *store = context;
    int64_t started = store_now(store);
    int result = upkeep_fold(store, FOLD_LAG);
    if (result != 0) {
        log_line(LOG_ERR, "cannot fold the index: %s", failure(result));
        return 10 * SECOND;
    }
    struct store_summary summary;
    store_summarize(store, &summary);
    bool left_some = summary.last_save > started - FOLD_LAG && clock_now() >= summary.last_save;
    return left_some && index_wants_fold(store->index) ? FOLD_LAG : TIME_NEVER;
}

struct upkeep *upkeep_start(struct store *store)
{
    struct upkeep *upkeep = g_new(struct upkeep, 1);
    *upkeep = (struct upkeep){
        .store = store,
        .syncer = chore_start("pastfs-sync", SYNC_DELAY, sync_log, store),
        .folder = chore_start("pastfs-fold", FOLD_DELAY, fold_index, store),
    };
    return upkeep;
}

void upkeep_stop(struct upkeep *upkeep)
{
    chore_stop(upkeep->folder);
    chore_stop(upkeep->syncer);
    g_free(upkeep);
}

void upkeep_notice_write(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    chore_ask(upkeep->syncer);
    janitor_notice_write(upkeep->store->janitor);
    journal_notice_write(upkeep->store);
    if (index_wants_fold(upkeep->store->index))
        chore_ask(upkeep->folder);
}

static int read_intervals(void *store, interval_visitor *visit, void *context)
{
    return lookup_all_intervals(store, NULL, visit, context);
}

int upkeep_rebuild(struct store *store, unsigned jobs, const struct progress *progress)
{
    int64_t horizon;
    TRY(settle_horizon(store, FOLD_LAG, &horizon));
    TRY(store_sync(store));
    return index_rebuild(store->index, read_intervals, store, horizon, jobs, progress);
}

int store_reindex(struct store *store, unsigned jobs, const struct progress *progress)
{
    TRY(objects_admit(store->objects, 0));
    {
        LOCKED(&store->folding);
        LOCKED(&store->lock);
        TRY(upkeep_rebuild(store, jobs, progress));
    }
    return store->unmended && store->purpose == STORE_TO_REINDEX ? store_end_mending(store) : 0;
}
