#include "remote/claim.h"

enum {
    TAKE_OVER_TRIES = 100
};

int claim_stamp(struct store *store, struct bond *bond, struct head *draft)
{
    draft->stamp = bond_add_stamp(bond);
    TRY(bond_save(store, bond));
    return store_sync(store);
}

int claim_start_head(struct store *store, struct remote *remote, struct bond *bond,
                     uint64_t sequence, const GArray *packs)
{
    AUTO(head) draft = head_new();
    draft->id = bond->id;
    draft->sequence = sequence;
    draft->generation = random_id();
    draft->next_id = MAX(draft->next_id, bond->shared);
    for (unsigned i = 0; packs && i < packs->len; i++) {
        g_array_append_vals(draft->pieces[PIECE_PACK], PIECE(packs, i), 1);
        draft->next_id = MAX(draft->next_id, (uint64_t)PIECE(packs, i)->last + 1);
    }
    bond->role = ROLE_WRITER;
    TRY(claim_stamp(store, bond, draft));
    return remote_commit(remote, draft);
}

static int refuse_name(void *context, const char *name)
{
    const struct remote *remote = context;
    if (remote_is_scrap(name))
        return 0;
    return fail(-ENOTEMPTY, "%s holds files, such as %s, but no remote; name a new or empty one",
                remote->name, name);
}

/* Another store may be doing the same. Then the head is its, and the caller finds that out. */
static int start_remote(struct store *store, struct remote *remote)
{
    AUTO(bond) bond = bond_new(remote, random_id());
    int result = transport_list(remote->transport, refuse_name, remote);
    if (result == -ENOTEMPTY) {
        g_autofree char *message = g_strdup(failure(result));
        return remote_refresh(remote) == 0 ? 0 : fail(result, "%s", message);
    }
    TRY(result);
    TRY(remote_probe(remote));
    result = claim_start_head(store, remote, bond, 1, NULL);
    return result == -ESTALE ? bond_delete(store, bond) : result;
}

/* Deals with a remote that has no sound head, as `error` says. */
static int start_anew(struct store *store, struct remote *remote, enum claim_mode mode, int error)
{
    AUTO(bond) old = NULL;
    int found = bond_find_at(store, remote->transport->address, &old);
    if (found != -ENOENT)
        TRY(found);
    if (!old || !old->mark.revision)
        return error == -ENOENT ? start_remote(store, remote) : error;
    if (error != -ENOENT)
        return fail(error, "%s/" HEAD_NAME " is damaged; run `pastfs check --remote`",
                    remote->name);
    if (old->evicted)
        return fail(-ENXIO,
                    "%s has vanished, and some content is only there; bring it back or, "
                    "if only its head is lost, run `pastfs check --remote`",
                    remote->name);
    if (mode == CLAIM_ASKED)
        return start_remote(store, remote);
    return fail(-ENXIO, "%s has vanished; bring it back, or fill it anew with `pastfs push`",
                remote->name);
}

static int refuse(struct store *store, const struct remote *remote, struct bond *bond)
{
    if (bond->role == ROLE_CLONE)
        return fail(-EPERM,
                    "this store is a clone of %s, but not its writer; push to a new remote, or "
                    "make a writer with `pastfs clone --take-over`",
                    remote->name);
    if (bond->stamps->len == 0)
        return fail(-EPERM,
                    "this store has been repaired, and %s may hold history that it has lost; push "
                    "to a new remote, or go on from that one with `pastfs clone --take-over`",
                    remote->name);
    if (bond->role == ROLE_WRITER) {
        bond->role = ROLE_FENCED;
        TRY(bond_save(store, bond));
    }
    if (bond->evicted)
        return fail(
            -EPERM,
            "another store has taken over %s. This one keeps all that it has, but some "
            "content is only there: push it to a new remote before the other prunes or purges",
            remote->name);
    return fail(-EPERM,
                "another store has taken over %s. This one keeps all that it has: push it to a "
                "new remote, or copy what the other lacks into that one",
                remote->name);
}

int claim_recognise(struct store *store, const struct remote *remote, struct bond **out)
{
    AUTO(bond) bond = NULL;
    int result = bond_find(store, remote->head->id, &bond);
    if (result == -ENOENT)
        return fail(-EPERM, "%s holds the history of another store; name a new prefix or directory",
                    remote->name);
    TRY(result);
    if (remote->head->sequence < bond->sequence)
        return fail(-EPERM,
                    "%s is older than when this store last saw it, as a copy or a backup would "
                    "be; use the newer one, or push to a new remote",
                    remote->name);
    *out = g_steal_pointer(&bond);
    return 0;
}

int claim(struct store *store, struct remote *remote, enum claim_mode mode, struct bond **out)
{
    TRY(store_refuse_follower(store));
    TRY(store_admit(store));
    TRY(bonds_heed_repair(store));
    int result = remote_refresh(remote);
    TRY(result == -ENOENT || result == -EBADMSG ? start_anew(store, remote, mode, result) : result);

    AUTO(bond) bond = NULL;
    TRY(claim_recognise(store, remote, &bond));
    if (!bond_has_stamp(bond, remote->head->stamp))
        return refuse(store, remote, bond);
    if (!g_str_equal(bond->endpoint, remote->transport->address->endpoint))
        TRY(remote_probe(remote));

    /* However many tries fail from here on, this stamp must not be the one that is dropped. */
    if (g_array_index(bond->stamps, uint64_t, 0) != remote->head->stamp)
        g_array_prepend_val(bond->stamps, remote->head->stamp);
    bond->role = ROLE_WRITER;
    *out = g_steal_pointer(&bond);
    return 0;
}

/* The old writer may go on replacing the head until this succeeds. */
int claim_take_over(struct store *store, struct remote *remote, struct bond *bond)
{
    TRY(remote_probe(remote));
    int result = -ESTALE;
    for (unsigned i = 0; i < TAKE_OVER_TRIES && result == -ESTALE; i++) {
        if (remote->head->id != bond->id)
            return fail(-EPERM, "%s now holds the history of another store", remote->name);
        AUTO(head) draft = remote_draft(remote);
        TRY(claim_stamp(store, bond, draft));
        result = remote_commit(remote, draft);
    }
    return result;
}
