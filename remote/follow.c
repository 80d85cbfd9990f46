#include "remote/follow.h"

#include "remote/claim.h"
#include "remote/pack.h"
#include "store/content_check.h"

struct following {
    struct remote *remote;
    const struct journal_watcher *watcher;
    const struct progress *progress;
    bool changed;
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

/* The bond is how reads find the remote. */
static int note_bond(struct store *store, const struct remote *remote)
{
    AUTO(bond) bond = NULL;
    if (bond_find(store, remote->head->id, &bond) == 0 && bond->role == ROLE_REPLICA)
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
    TRY(note_bond(store, following->remote));

    struct journal_position at = follower_position(store);
    uint64_t events = count_events(head);
    if (at.events && (at.generation != head->generation || at.events > events)) {
        following->changed = true;
        TRY(follower_start_over(store, replay_afresh, following, following->watcher));
    } else if (at.events != events || at.until != head->mark.until) {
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

static int has_pack(struct objects *objects, struct remote *remote, const struct piece *pack,
                    bool *out)
{
    const struct table *table;
    *out = objects_have(objects, (uint64_t)pack->last);
    if (*out)
        TRY(catalog_table(remote->catalog, pack, &table));
    for (uint64_t i = 0; *out && i < pack->count; i++)
        *out = objects_have(objects, table->items[i].id);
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

static int copy_all(struct following *following, struct store *store)
{
    TRY(catch_up(following, store));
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
    return objects_raise_floor(store_objects(store), next_id);
}

/* Fencing comes after the long part, so that a clone which fails leaves the writer alone. */
int follow_as_clone(struct store *store, struct remote *remote, bool take_over,
                    const struct progress *progress)
{
    struct following following = {remote, NULL, progress};
    int result;
    TRY(follower_begin(store));
    TRY(remote_refresh(remote));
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
    return follower_end(store, remote->head->mark.revision);
}
