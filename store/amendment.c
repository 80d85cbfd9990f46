#include "store/amendment.h"

#include "store/journal_private.h"
#include "store/rewrites.h"
#include "store/upkeep.h"

enum {
    NAMES_SIZE = 16 << 10,
    INDEX_BYTES = 300, /* what revising one interval writes, in a batch of some hundreds */
};

int amendment_start(struct store *store, int64_t until, struct amendment **out)
{
    mutex_take(&store->removing);
    AUTO(amendment) amendment = g_new(struct amendment, 1);
    *amendment = (struct amendment){
        .store = store,
        .batch = db_batch_new(store->db),
        .removed = g_array_new(false, false, sizeof(struct interval)),
        .added = g_array_new(false, false, sizeof(struct interval)),
        .names = g_string_chunk_new(NAMES_SIZE),
        .dirs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    TRY(history_open(store, until, &amendment->history));
    *out = g_steal_pointer(&amendment);
    return 0;
}

void amendment_release(struct amendment *amendment)
{
    struct store *store = amendment->store;
    if (amendment->holding) {
        pthread_mutex_unlock(&store->lock);
        pthread_mutex_unlock(&store->folding);
    }
    pthread_mutex_unlock(&store->removing);
    g_clear_pointer(&amendment->history, history_close);
    db_batch_free(amendment->batch);
    g_array_unref(amendment->removed);
    g_array_unref(amendment->added);
    g_string_chunk_free(amendment->names);
    g_hash_table_unref(amendment->dirs);
    g_free(amendment);
}

bool amendment_touches(const struct amendment *amendment, uint64_t dir)
{
    return g_hash_table_contains(amendment->dirs, &dir);
}

size_t amendment_size(const struct amendment *amendment)
{
    return amendment->removed->len + amendment->added->len;
}

static void revise(struct amendment *amendment, GArray *list, struct interval interval)
{
    interval.name.data =
        (const uint8_t *)g_string_chunk_insert(amendment->names, (const char *)interval.name.data);
    g_array_append_val(list, interval);
    uint64_t dir = interval_dir(&interval);
    if (!amendment_touches(amendment, dir))
        g_hash_table_add(amendment->dirs, g_memdup2(&dir, sizeof dir));
}

static bool is_counted(const struct entry *entry)
{
    return !entry_is_gap(entry) && !S_ISDIR(entry->state.mode);
}

void amendment_delete(struct amendment *amendment, const struct entry *entry)
{
    entry_delete(amendment->batch, amendment->store->salt, entry);
    revise(amendment, amendment->removed, entry_interval(entry));
    amendment->entries += is_counted(entry);
}

void amendment_add(struct amendment *amendment, const struct entry *entry)
{
    entry_put(amendment->batch, amendment->store->salt, entry);
    revise(amendment, amendment->added, entry_interval(entry));
    amendment->entries -= is_counted(entry);
}

void amendment_delete_place(struct amendment *amendment, const struct place *place)
{
    place_delete(amendment->batch, place);
    if (place->directory)
        revise(amendment, amendment->removed, place_interval(place));
}

/* The index revises only what it has folded. Needs `folding`. */
static int fold_through(struct store *store, int64_t time)
{
    {
        LOCKED(&store->lock);
        time = MIN(time, store->totals.summary.last_save);
        store->totals.settled = MAX(store->totals.settled, time);
        TRY(store_keep_settled(store));
    }
    return index_fold(store->index, time);
}

int amendment_hold(struct amendment *amendment)
{
    struct store *store = amendment->store;
    mutex_take(&store->folding);
    int result = fold_through(store, history_until(amendment->history));
    mutex_take(&store->lock);
    amendment->holding = true;
    return result;
}

/* Returns the latest of their endpoints, or `latest` if that is later. */
static int64_t latest_endpoint(const GArray *intervals, int64_t latest)
{
    for (guint i = 0; i < intervals->len; i++) {
        const struct interval *interval = &g_array_index(intervals, struct interval, i);
        latest = MAX(latest, interval->end == TIME_NEVER ? interval->begin : interval->end);
    }
    return latest;
}

static int write_revision(struct amendment *amendment)
{
    const GArray *removed = amendment->removed, *added = amendment->added;
    struct revision revision = {(void *)removed->data, (void *)added->data, removed->len,
                                added->len};
    return index_revise(amendment->store->index, amendment->batch, &revision);
}

static int fold_and_write(struct amendment *amendment, int64_t latest)
{
    LOCKED(&amendment->store->folding);
    int result = write_revision(amendment);
    if (result != -EAGAIN)
        return result;
    TRY(fold_through(amendment->store, latest));
    return write_revision(amendment);
}

int amendment_commit(struct amendment *amendment, uint64_t *written)
{
    struct store *store = amendment->store;
    if (amendment_size(amendment) == 0)
        return 0;
    int64_t latest = latest_endpoint(amendment->removed, TIME_DAWN);
    latest = latest_endpoint(amendment->added, latest);
    TRY(rewrites_put(store, amendment->batch, latest, amendment->entries));
    journal_revise(amendment->batch);

    *written += db_batch_size(amendment->batch) + amendment_size(amendment) * INDEX_BYTES;
    store->removed_until = MAX(store->removed_until, latest);
    TRY(amendment->holding ? write_revision(amendment) : fold_and_write(amendment, latest));
    store->removed_entries += amendment->entries;
    upkeep_notice_write(store->upkeep);
    return 0;
}
