#include "remote/salvage.h"

#include "remote/claim.h"
#include "remote/pack.h"

struct salvage {
    struct objects *objects;
    struct remote *remote;
    const struct bond *bond;
    uint64_t sequence; /* the highest that was seen */
    GHashTable *names; /* of the packs */
};

static int refuse(const struct salvage *salvage, const char *name)
{
    return fail(-EPERM,
                "%s has lost its head, and %s may be a later writer's; push to a new remote or, "
                "if there was no such writer, delete that object",
                salvage->remote->name, name);
}

/* Later pieces can be this store's own only if a push was cut short, which leaves a stamp. */
static int note_name(void *context, const char *name)
{
    struct salvage *salvage = context;
    enum piece_kind kind;
    uint64_t sequence;
    if (!piece_name_parse(name, &kind, &sequence))
        return 0;
    if (sequence > salvage->bond->sequence &&
        (salvage->bond->stamps->len < 2 || sequence > INT64_MAX))
        return refuse(salvage, name);
    salvage->sequence = MAX(salvage->sequence, sequence);
    if (kind == PIECE_PACK)
        g_hash_table_add(salvage->names, g_strdup(name));
    return 0;
}

/* An object that the store lacks has been removed, if it is older than the store's last push. */
static bool is_own(const struct salvage *salvage, const struct table *table)
{
    const struct bond *bond = salvage->bond;
    for (const struct item *item = table->items; item < table->items + table->pack.count; item++) {
        struct record record;
        if (objects_describe(salvage->objects, item->id, &record) == 0
                ? check_of(&record.digest) != item->check
                : table->pack.sequence > bond->sequence || item->id >= bond->shared)
            return false;
    }
    return true;
}

static int gather_packs(const struct salvage *salvage, const struct progress *progress,
                        GArray *packs)
{
    GHashTableIter iterator;
    uint64_t done = 0;
    g_hash_table_iter_init(&iterator, salvage->names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        TRY(progress_report(progress, "reading packs", done++, g_hash_table_size(salvage->names)));
        AUTO(table) table = NULL;
        int result = pack_identify(salvage->remote, name, &table);
        if (result == -EBADMSG)
            continue;
        TRY(result);
        if (!is_own(salvage, table))
            return refuse(salvage, name);
        g_array_append_val(packs, table->pack);
    }
    return 0;
}

int salvage(struct store *store, struct remote *remote, const struct progress *progress)
{
    AUTO(bond) bond = NULL;
    int found = bond_find_at(store, remote->transport->address, &bond);
    if (found == -ENOENT || (found == 0 && bond->role != ROLE_WRITER))
        return fail(-EPERM, "this store is not the writer of %s", remote->name);
    TRY(found);

    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) packs = g_array_new(false, false, sizeof(struct piece));
    struct salvage salvage = {store_objects(store), remote, bond, bond->sequence, names};
    TRY(transport_list(remote->transport, note_name, &salvage));
    TRY(gather_packs(&salvage, progress, packs));
    if (bond->evicted && packs->len == 0)
        return fail(-ENXIO, "%s has vanished, and some content is only there; bring it back",
                    remote->name);
    return claim_start_head(store, remote, bond, salvage.sequence + 1, packs);
}
