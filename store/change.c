#include "store/change.h"

#include "store/journal_private.h"
#include "store/lookout.h"
#include "store/upkeep.h"

static int choose_time(struct store *store, const struct act *act, int64_t *time)
{
    int64_t last_save = store->totals.summary.last_save;
    if (act->when == ACT_AT && act->time < last_save) {
        char asked[TIME_TEXT_MAX];
        char last[TIME_TEXT_MAX];
        time_format(act->time, TIME_ISO, asked);
        time_format(last_save, TIME_ISO, last);
        return fail(-ERANGE, "%s is earlier than the store's last save, at %s", asked, last);
    }
    *time = act->when == ACT_NOW     ? store_tick(store)
            : act->when == ACT_SINCE ? MAX(act->time, store->totals.settled + 1)
                                     : act->time;
    return 0;
}

int change_start(struct store *store, const struct act *act, struct change **out)
{
    mutex_take(&store->lock);
    AUTO(change) change = g_new(struct change, 1);
    *change = (struct change){store, db_batch_new(store->db), act, .totals = store->totals};
    TRY(store_refuse_follower(store));
    TRY(store_admit(store));
    TRY(choose_time(store, act, &change->time));
    *out = g_steal_pointer(&change);
    return 0;
}

int change_commit(struct change *change)
{
    struct store *store = change->store;
    totals_put(change->batch, &change->totals);
    TRY(db_write(change->batch));

    store->totals = change->totals;
    g_hash_table_remove(store->promises, &change->promise_settled);
    store_reach(store, change->time);
    upkeep_notice_write(store->upkeep);
    lookout_notice(store);
    return 0;
}

void change_release(struct change *change)
{
    pthread_mutex_unlock(&change->store->lock);
    db_batch_free(change->batch);
    g_free(change);
}

void summary_reach(struct store_summary *summary, int64_t time)
{
    if (time == TIME_DAWN || time == TIME_NEVER)
        return;
    if (summary->first_save == TIME_DAWN || time < summary->first_save)
        summary->first_save = time;
    summary->last_save = MAX(summary->last_save, time);
}

void summary_count(struct store_summary *summary, const struct entry *entry, int64_t sign)
{
    if (S_ISDIR(entry->state.mode)) {
        summary->directories += (uint64_t)sign;
    } else {
        summary->files += (uint64_t)sign;
        summary->live_bytes += (uint64_t)sign * entry->state.content.size;
    }
}

void change_begin_entry(struct change *change, uint64_t dir, const char *name,
                        const struct inode *inode)
{
    struct entry entry = {
        .dir = dir,
        .begin = inode->serial ? change->time : TIME_NEVER,
        .end = TIME_NEVER,
        .inode = inode->id,
        .serial = inode->serial,
        .state = inode->state,
        .by = change->act->who,
    };
    g_strlcpy(entry.name, name, sizeof entry.name);
    entry_put(change->batch, change->store->salt, &entry);
    summary_reach(&change->totals.summary, change->time);
    if (!entry_is_indexed(&entry))
        return;

    struct interval interval = entry_interval(&entry);
    index_begin(change->store->index, change->batch, &interval);
    summary_count(&change->totals.summary, &entry, +1);
    change->totals.summary.saves += !S_ISDIR(entry.state.mode);
}

/* Ends an open interval, or takes it back if it began at this very instant. */
static void end_interval(struct change *change, struct interval interval)
{
    if (interval.begin == change->time) {
        index_retract(change->store->index, change->batch, &interval);
    } else {
        interval.end = change->time;
        index_end(change->store->index, change->batch, &interval);
    }
}

void change_end_entry(struct change *change, const struct entry *entry, enum ending ending)
{
    if (entry->begin < change->time) {
        struct entry ended = *entry;
        ended.end = change->time;
        ended.ended_by = change->act->who;
        ended.ending = ending;
        entry_put(change->batch, change->store->salt, &ended);
    }
    if (entry_is_indexed(entry)) {
        end_interval(change, entry_interval(entry));
        summary_count(&change->totals.summary, entry, -1);
        change->totals.summary.saves -= entry->begin == change->time && !S_ISDIR(entry->state.mode);
    }
}

void change_begin_name(struct change *change, uint64_t dir, const char *name,
                       const struct inode *inode, bool moved)
{
    change_begin_entry(change, dir, name, inode);
    if (!inode->serial)
        return;

    struct place place = {
        .inode = inode->id,
        .dir = dir,
        .begin = change->time,
        .end = TIME_NEVER,
        .directory = S_ISDIR(inode->state.mode),
        .moved = moved,
        .by = change->act->who,
    };
    g_strlcpy(place.name, name, sizeof place.name);
    place_put(change->batch, &place);
    struct interval interval = place_interval(&place);
    if (place.directory)
        index_begin(change->store->index, change->batch, &interval);
}

int change_end_name(struct change *change, const struct entry *entry, enum ending ending)
{
    entry_delete(change->batch, change->store->salt, entry);
    change_end_entry(change, entry, ending);
    if (entry->begin == TIME_NEVER)
        return 0;

    struct place place;
    TRY(must_exist(lookup_open_place(change->store, NULL, entry, &place), "a file's place"));
    place_delete(change->batch, &place);
    if (place.directory)
        end_interval(change, place_interval(&place));

    place.end = change->time;
    place.ended_by = change->act->who;
    place.ending = ending;
    if (place.begin < place.end)
        place_put(change->batch, &place);
    return 0;
}

void change_put_directory(struct change *change, const struct inode *directory)
{
    inode_put(change->batch, directory);
    mtime_put(change->batch, directory->id, change->time, directory->state.mtime);
    journal_touch(change->store, directory->id, change->time);
    summary_reach(&change->totals.summary, change->time);
}

void change_drop_promise(struct change *change, uint64_t inode)
{
    if (!g_hash_table_contains(change->store->promises, &inode))
        return;
    WRITER(key, KEY_MAX);
    db_delete(change->batch, DB_TREE, key_of_id(&key, KEY_PROMISE, inode));
    change->promise_settled = inode;
}
