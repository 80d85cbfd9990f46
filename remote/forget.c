#include "remote/forget.h"

#include "remote/pack.h"
#include "store/reclaim.h"

struct forgetting {
    struct store *store;
    struct sources *sources;
    struct patience patience;
    const struct progress *progress;
    GPtrArray *bonds, *leaving;
};

/* Only what a remote shares with the store is ever evicted. */
static uint64_t end_of_evicted(const GPtrArray *bonds)
{
    uint64_t end = 0;
    for (unsigned i = 0; i < bonds->len; i++) {
        const struct bond *bond = bonds->pdata[i];
        end = MAX(end, bond->evicted ? bond->shared : 0);
    }
    return end;
}

/* Having all history is not enough: an open file may hold chunks that no version does. */
static int check_holds_evicted(const struct forgetting *forgetting, struct remote *remote)
{
    for (uint64_t id = 1, end = end_of_evicted(forgetting->bonds); id < end; id++) {
        const struct table *table;
        const struct item *item;
        int found = catalog_find(remote->catalog, id, &table, &item);
        if (found != -ENOENT)
            TRY(found);
        else if (objects_evicted(store_objects(forgetting->store), id))
            return fail(-ENODATA,
                        "%s lacks some; push there, and close any removed file that is still open",
                        remote->name);
        TRY(progress_report(forgetting->progress, "looking for evicted content", id, end));
    }
    return 0;
}

/* Has the store rely on a remote in the place of those that leave, if it can. */
static int rely_on(const struct forgetting *forgetting, struct bond *bond)
{
    AUTO(remote) remote = NULL;
    TRY(sources_reach(forgetting->sources, bond, forgetting->patience, &remote));
    TRY(remote_refresh(remote));
    if (remote->head->id != bond->id || !bond_has_stamp(bond, remote->head->stamp))
        return fail(-EPERM, "%s is not as this store left it", remote->name);
    TRY(check_holds_evicted(forgetting, remote));
    bond->shared = remote->head->next_id;
    bond->evicted |= bonds_tell_of_eviction(forgetting->leaving);
    return bond_save(forgetting->store, bond);
}

/* No push sends garbage, so it must not count as content that a remote lacks. */
static int collect_garbage(struct store *store, const struct progress *progress)
{
    TIDYING(store);
    return store_reclaim(store, NULL, RECLAIM_NOW, progress, &(struct reclaimed){0});
}

static int hand_on_evicted(const struct forgetting *forgetting)
{
    TRY(collect_garbage(forgetting->store, forgetting->progress));
    int evicted = store_has_evicted(forgetting->store, forgetting->progress);
    if (evicted <= 0)
        return evicted;

    int result = fail(-EBUSY, "push to another first or, if that content is lost, purge its "
                              "versions");
    for (unsigned i = 0; i < forgetting->bonds->len; i++) {
        struct bond *bond = forgetting->bonds->pdata[i];
        if (bond->role != ROLE_WRITER || bond->displaced ||
            g_ptr_array_find(forgetting->leaving, bond, NULL))
            continue;
        result = rely_on(forgetting, bond);
        if (result == 0 || result == -ECANCELED)
            return result;
    }
    return fail(-EBUSY, "content was evicted, and no other remote is seen to have it all: %s",
                failure(result));
}

int forget_remote(struct store *store, struct sources *sources, const struct address *address,
                  struct patience patience, const struct progress *progress)
{
    g_autoptr(GPtrArray) bonds = NULL;
    g_autoptr(GPtrArray) leaving = g_ptr_array_new();
    TRY(store_refuse_follower(store));
    TRY(bonds_heed_repair(store));
    TRY(bonds_list(store, &bonds));
    for (unsigned i = 0; i < bonds->len; i++) {
        struct bond *bond = bonds->pdata[i];
        if (g_str_equal(bond->name, address->name) &&
            g_str_equal(bond->endpoint, address->endpoint))
            g_ptr_array_add(leaving, bond);
    }
    if (bonds_tell_of_eviction(bonds))
        TRY(hand_on_evicted(
            &(struct forgetting){store, sources, patience, progress, bonds, leaving}));
    for (unsigned i = 0; i < leaving->len; i++)
        TRY(bond_delete(store, leaving->pdata[i]));
    return store_sync(store);
}
