#include "remote/follow.h"

#include "remote/claim.h"
#include "remote/pack.h"
#include "store/reclaim.h"

struct following {
    struct remote *remote;
    const struct journal_watcher *watcher;
    const struct progress *progress;
    bool cloning; /* then content stays when history starts over, and is compared instead */
    bool changed, started_over;
};

static uint64_t count_events(const struct head *head)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < head->pieces[PIECE_SEGMENT]->len; i++)
        count += PIECE(head->pieces[PIECE_SEGMENT], i)->count;
    return count;
}

/* Segments get joined, so the first one that it lacks may start with events that it has. */
static int replay(const struct following *following, struct store *store,
                  const struct journal_watcher *watcher)
{
    const struct head *head = following->remote->head;
    const GArray *segments = head->pieces[PIECE_SEGMENT];
    uint64_t had = follower_position(store).events, total = count_events(head);
    struct journal_position to = {head->generation, 0, head->mark.until};
    for (unsigned i = 0; i < segments->len; i++) {
        uint64_t before = to.events;
        to.events += PIECE(segments, i)->count;
        if (to.events <= had)
            continue;
        g_autoptr(GByteArray) events = g_byte_array_new();
        TRY(remote_get(following->remote, PIECE(segments, i), events));
        TRY(follower_replay(store, bytes_of_array(events), had - MIN(had, before), &to, watcher));
        TRY(progress_report(following->progress, "fetching history", to.events, total));
    }
    return follower_replay(store, bytes_of("", 0), 0, &to, NULL);
}

static int replay_afresh(void *following, struct store *fresh)
{
    return replay(following, fresh, NULL);
}

/* The bond is how reads find the remote. On one that was followed before, ids mean other bytes. */
static int note_bond(struct store *store, const struct remote *remote)
{
    g_autoptr(GPtrArray) bonds = NULL;
    bool known = false;
    TRY(bonds_list(store, &bonds));
    for (unsigned i = 0; i < bonds->len; i++) {
        const struct bond *bond = bonds->pdata[i];
        if (bond->id == remote->head->id)
            known = bond->role == ROLE_REPLICA;
        else
            TRY(bond_delete(store, bond));
    }
    if (known)
        return 0;
    AUTO(bond) fresh = bond_new(remote, remote->head->id);
    fresh->role = ROLE_REPLICA;
    fresh->shared = OBJECT_ID_MAX;
    return bond_save(store, fresh);
}

static int catch_up(struct following *following, struct store *store)
{
    const struct head *head = following->remote->head;
    if (!head->mark.revision)
        return fail(-ENODATA, "the first push to %s has not finished", following->remote->name);

    /* Until its history is replaced, the store's ids must not be looked up on another remote. */
    AUTO(bond) bond = NULL;
    if (following->watcher && bond_find(store, head->id, &bond) == -ENOENT)
        return fail(-ENXIO, "%s now holds another history; mount it again to see that one",
                    following->remote->name);
    struct journal_position at = follower_position(store);
    uint64_t events = count_events(head);
    if (at.events && (at.generation != head->generation || at.events > events)) {
        following->changed = following->started_over = true;
        TRY(follower_start_over(store, !following->cloning, replay_afresh, following,
                                following->watcher));
        at = follower_position(store);
    }
    TRY(note_bond(store, following->remote));
    if (at.events != events || at.until != head->mark.until) {
        following->changed = true;
        TRY(replay(following, store, following->watcher));
    }
    bool notes_changed;
    TRY(follower_set_notes(store, bytes_of_block(head->notes), &notes_changed));
    following->changed |= notes_changed;
    return 0;
}

int follow(struct store *store, struct remote *remote, const struct journal_watcher *watcher,
           const struct progress *progress, bool *changed)
{
    struct following following = {remote, watcher, progress};
    int result = remote_refresh(remote);
    if (result == 0)
        while (remote_moved_on(remote, result = catch_up(&following, store)))
            ;
    *changed = following.changed;
    return result;
}

static bool has_item(struct objects *objects, const struct item *item)
{
    struct record record;
    return objects_describe(objects, item->id, &record) == 0 && record.kind != RECORD_EVICTED &&
           check_of(&record.digest) == item->check;
}

static int has_pack(struct objects *objects, struct remote *remote, const struct piece *pack,
                    bool *out)
{
    const struct table *table;
    *out = objects_describe(objects, (uint64_t)pack->last, &(struct record){0}) == 0;
    if (*out)
        TRY(catalog_table(remote->catalog, pack, &table));
    for (uint64_t i = 0; *out && i < pack->count; i++)
        *out = has_item(objects, &table->items[i]);
    return 0;
}

static int fetch_pack(struct objects *objects, struct remote *remote, const struct piece *pack,
                      GByteArray *bytes)
{
    AUTO(table) table = NULL;
    TRY(pack_get(remote, pack, bytes, &table));
    g_autofree struct parcel *parcels = g_new(struct parcel, pack->count);
    for (uint64_t i = 0; i < pack->count; i++)
        TRY(pack_take(remote, table, &table->items[i], bytes, 0, &parcels[i]));
    return objects_import(objects, parcels, pack->count);
}

/* Content first: a writer that prunes replaces packs often, and history then has to start over. */
static int copy_all(struct following *following, struct store *store)
{
    struct remote *remote = following->remote;
    const GArray *packs = remote->head->pieces[PIECE_PACK];
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint64_t next_id = remote->head->next_id;
    for (unsigned i = 0; i < packs->len; i++) {
        bool present;
        TRY(has_pack(store_objects(store), remote, PIECE(packs, i), &present));
        if (!present)
            TRY(fetch_pack(store_objects(store), remote, PIECE(packs, i), bytes));
        next_id = MAX(next_id, (uint64_t)PIECE(packs, i)->last + 1);
        TRY(progress_report(following->progress, "fetching content", i + 1, packs->len));
    }
    TRY(objects_raise_floor(store_objects(store), next_id));
    return catch_up(following, store);
}

/* Fencing comes after the long part, so that a clone which fails leaves the writer alone. */
int follow_as_clone(struct store *store, struct remote *remote, bool take_over,
                    const struct progress *progress)
{
    struct following following = {remote, NULL, progress, .cloning = true};
    int result;
    TRY(follower_begin(store));
    TRY(remote_refresh(remote));
    while (remote_moved_on(remote, result = catch_up(&following, store)))
        ;
    TRY(result);
    while (remote_moved_on(remote, result = copy_all(&following, store)))
        ;
    TRY(result);

    AUTO(bond) bond = bond_new(remote, remote->head->id);
    if (take_over) {
        TRY(claim_take_over(store, remote, bond));
        TRY(copy_all(&following, store));
        bond->role = ROLE_WRITER;
    }
    bond_follow(bond, remote);

    /* The old writer may have left pieces behind. A spare stamp has the next push sweep. */
    if (take_over)
        bond_add_stamp(bond);
    TRY(bond_save(store, bond));
    TRY(follower_end(store, remote->head->mark.revision));
    if (!following.started_over)
        return 0;
    TIDYING(store);
    return store_reclaim(store, NULL, RECLAIM_FOR_GOOD, progress, &(struct reclaimed){0});
}
