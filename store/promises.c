#include "store/promises.h"

/* How `store->promises` holds one. It is its own key, by way of its first field. */
struct pending {
    uint64_t inode;
    int64_t time;
};

static void remember(struct store *store, const struct promise *promise)
{
    struct pending pending = {promise->inode, promise->time};
    g_hash_table_add(store->promises, g_memdup2(&pending, sizeof pending));
}

int promise_commit(struct change *change, const struct promise *promise)
{
    promise_put(change->batch, promise);
    TRY(change_commit(change));
    remember(change->store, promise);
    return 0;
}

int64_t promises_earliest(struct store *store)
{
    int64_t earliest = TIME_NEVER;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, store->promises);
    for (void *pending; g_hash_table_iter_next(&iterator, &pending, NULL);)
        earliest = MIN(earliest, ((struct pending *)pending)->time);
    return earliest;
}

int tree_promise(struct store *store, const struct act *act, const struct inode *inode)
{
    AUTO(change) change = NULL;
    TRY(change_start(store, act, &change));
    struct promise promise = {inode->id, change->time, act->who, inode->state, inode->atime};
    return promise_commit(change, &promise);
}

int tree_take_back(struct store *store, const struct inode *inode)
{
    AUTO(change) change = NULL;
    struct act act = {.when = ACT_NOW};
    TRY(change_start(store, &act, &change));
    if (!inode->serial)
        return promise_commit(change, &(struct promise){.inode = inode->id, .time = TIME_NEVER});
    change_drop_promise(change, inode->id);
    return change_commit(change);
}

static int keep(void *store, const struct promise *promise)
{
    remember(store, promise);
    struct inode inode;
    int found = tree_inode(store, promise->inode, &inode);
    if (found == -ENOENT)
        return tree_take_back(store, &(struct inode){.id = promise->inode, .serial = 1});
    TRY(found);

    if (promise->time == TIME_NEVER) {
        struct inode removed;
        return tree_remove(store, &(struct act){.when = ACT_NOW}, inode.dir, inode.name, &removed);
    }
    inode.state = promise->state;
    inode.atime = promise->atime;
    inode.ctime = timespec_of(promise->time);
    return tree_save(store, &(struct act){promise->by, ACT_SINCE, promise->time}, &inode);
}

int promises_recover(struct store *store)
{
    return lookup_all_promises(store, NULL, keep, store);
}
