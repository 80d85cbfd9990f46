#include "remote/forget.h"

#include "store/freight.h"

/*
 * Whether a remote holds all that was evicted. Only pushed content is, so it is enough to have
 * today's history as far as each remote that was evicted to has it.
 */
static bool holds_evicted(const struct bond *bond, const GPtrArray *bonds, uint64_t revision)
{
    bool holds = bond->role == ROLE_WRITER && !bond->displaced && bond->stamps->len == 1 &&
                 bond->mark.revision == revision;
    for (unsigned i = 0; holds && i < bonds->len; i++) {
        const struct bond *other = bonds->pdata[i];
        holds = !other->evicted || other->mark.until <= bond->mark.until;
    }
    return holds;
}

/* Finds a remote to rely on once `leaving` are gone, and notes if it takes their place. */
static int hand_on_evicted(struct store *store, const GPtrArray *bonds, GPtrArray *leaving,
                           const struct progress *progress)
{
    struct journal_mark mark;
    TRY(journal_mark(store, &mark));
    for (unsigned i = 0; i < bonds->len; i++) {
        struct bond *bond = bonds->pdata[i];
        if (g_ptr_array_find(leaving, bond, NULL) || !holds_evicted(bond, bonds, mark.revision))
            continue;
        bond->evicted |= bonds_tell_of_eviction(leaving);
        return bond_save(store, bond);
    }
    int evicted = store_has_evicted(store, progress);
    if (evicted <= 0)
        return evicted;
    return fail(-EBUSY, "content was evicted, and no other remote is known to have it all; push to "
                        "another first or, if that content is lost, purge its versions");
}

int forget_remote(struct store *store, const char *name, const char *endpoint,
                  const struct progress *progress)
{
    g_autoptr(GPtrArray) bonds = NULL;
    g_autoptr(GPtrArray) leaving = g_ptr_array_new();
    TRY(store_refuse_follower(store));
    TRY(bonds_heed_repair(store));
    TRY(bonds_list(store, &bonds));
    for (unsigned i = 0; i < bonds->len; i++) {
        struct bond *bond = bonds->pdata[i];
        if (g_str_equal(bond->name, name) && g_str_equal(bond->endpoint, endpoint))
            g_ptr_array_add(leaving, bond);
    }
    if (bonds_tell_of_eviction(bonds))
        TRY(hand_on_evicted(store, bonds, leaving, progress));
    for (unsigned i = 0; i < leaving->len; i++)
        TRY(bond_delete(store, leaving->pdata[i]));
    return store_sync(store);
}
