/*
 * A push sends content, then the journal, then the head. As a rule it adds to the journal. After a
 * new revision it cuts all of history at the same instants as before, so that only the segments
 * that differ are sent.
 */
#include "remote/push.h"

#include "remote/pack.h"

enum {
    TRIES = 3
};

/* Adds the next segment to the draft. `old` is the one that it should be like, or NULL. */
static int send_segment(struct push *push, const struct piece *old, bool *same)
{
    g_autoptr(GByteArray) events = g_byte_array_new();
    struct segment segment = {events};
    TRY(extract_take(push->extract, old ? old->last : TIME_NEVER, &segment));
    *same = false;
    if (segment.count == 0)
        return 0;

    struct piece piece = piece_of(PIECE_SEGMENT, bytes_of_array(events), segment.count);
    piece.last = segment.last;
    *same = old && memcmp(&old->digest, &piece.digest, DIGEST_SIZE) == 0;
    if (*same && !push_distrusts(push, old)) {
        piece = *old;
    } else {
        TRY(remote_put(push->remote, &piece, push->draft->sequence, bytes_of_array(events)));
        push->pushed->events += piece.count;
        push->pushed->bytes += piece.size;
    }
    g_array_append_val(push->draft->pieces[PIECE_SEGMENT], piece);
    return progress_report(push->job->progress, "sending history", push->pushed->events, 0);
}

static int send_journal(struct push *push)
{
    struct head *draft = push->draft;
    bool same;
    if (push->extract->whole) {
        g_autoptr(GArray) old = g_array_copy(draft->pieces[PIECE_SEGMENT]);
        g_array_set_size(draft->pieces[PIECE_SEGMENT], 0);
        for (unsigned i = 0; i < old->len; i++) {
            TRY(send_segment(push, PIECE(old, i), &same));
            if (!same)
                draft->generation = random_id();
        }
    }
    while (push->extract->next.size)
        TRY(send_segment(push, NULL, &same));

    draft->mark = push->extract->mark;
    if (push->extract->notes) {
        g_bytes_unref(draft->notes);
        draft->notes = g_bytes_ref(push->extract->notes);
    }
    return 0;
}

static void drop_damaged_packs(struct push *push)
{
    GArray *packs = push->draft->pieces[PIECE_PACK];
    for (unsigned i = packs->len; i-- > 0;)
        if (push_distrusts(push, PIECE(packs, i)))
            g_array_remove_index(packs, i);
}

static int send_all(struct push *push, struct bond *bond)
{
    TRY(claim_stamp(push->store, bond, push->draft));
    if (push->job->damaged)
        drop_damaged_packs(push);
    else if (!push->extract->whole)
        TRY(push_join_small(push));
    catalog_set(push->remote->catalog, push->draft->pieces[PIECE_PACK]);
    TRY(push_content(push));
    TRY(send_journal(push));
    if (push->extract->whole) {
        TRY(push_drop_garbage(push));
        TRY(store_sync(push->store)); /* a chunk may have been dropped because a read put it back */
    }
    return remote_commit(push->remote, push->draft);
}

static int push_once(struct store *store, struct remote *remote, const struct push_job *job,
                     struct pushed *out)
{
    AUTO(bond) bond = NULL;
    AUTO(extract) extract = NULL;
    TRY(claim(store, remote, job->mode, &bond));
    TRY(extract_open(store, &remote->head->mark, job->limit, job->damaged != NULL, &extract));

    if (job->damaged && !extract->whole)
        return fail(-EBUSY, "an import is under way; try again when it is done");

    /* A push that was cut short leaves a stamp. Its pieces may hold what has since been purged. */
    bool cut_short = bond->stamps->len > 1;
    bool sweeping = cut_short || (extract->whole && remote->head->sequence > 1);
    AUTO(head) draft = remote_draft(remote);
    AUTO(id_set) reached = id_set_new();
    if (cut_short || extract->whole || !journal_marks_equal(&extract->mark, &draft->mark))
        TRY(send_all(
            &(struct push){store, remote, job, draft, extract, reached, out, draft->sequence},
            bond));
    if (sweeping)
        TRY(remote_sweep(remote));
    bond_follow(bond, remote);
    out->until = bond->mark.until;
    return bond_save(store, bond);
}

/* A removal may take content from under a push. A lost race is tried again to learn who won. */
int push(struct store *store, struct remote *remote, const struct push_job *job, struct pushed *out)
{
    *out = (struct pushed){0};
    for (unsigned i = 1;; i++) {
        struct journal_mark before, after;
        TRY(journal_mark(store, &before));
        int result = push_once(store, remote, job, out);
        catalog_set(remote->catalog, remote->head ? remote->head->pieces[PIECE_PACK] : NULL);
        bool overtaken = result == -ESTALE || (result == -EIO && journal_mark(store, &after) == 0 &&
                                               after.revision != before.revision);
        if (!overtaken || i == TRIES)
            return result;
    }
}

bool push_is_done(struct store *store, const struct address *address)
{
    AUTO(bond) bond = NULL;
    struct journal_mark mark;
    return bond_find_at(store, address, &bond) == 0 && bond->role == ROLE_WRITER &&
           bond->stamps->len == 1 && journal_mark(store, &mark) == 0 &&
           journal_marks_equal(&mark, &bond->mark);
}
