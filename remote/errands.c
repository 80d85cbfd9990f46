/* What commands ask of the agent. */
#include "remote/agent_private.h"
#include "remote/follow.h"
#include "remote/forget.h"
#include "remote/pack.h"
#include "remote/salvage.h"

static const int64_t COMMAND_PATIENCE = 20 * SECOND, COMMAND_SILENCE = 30 * SECOND;

enum {
    TURN_WAIT_US = 10 * 1000
};

/* A remote that a command has named, and the turn to write to it. */
struct visit {
    struct agent *agent; /* once it has the turn */
    struct remote *remote;
};

#define AUTO_VISIT __attribute__((cleanup(visit_end))) struct visit

static int take_turn(struct agent *agent, const struct errand *errand, struct visit *visit)
{
    while (pthread_mutex_trylock(&agent->turn) != 0) {
        TRY(errand->check(errand->context));
        TRY(progress_report(errand->progress, "waiting for another push", 0, 0));
        g_usleep(TURN_WAIT_US);
    }
    visit->agent = agent;
    return 0;
}

static struct patience patience_of(const struct errand *errand)
{
    return (struct patience){COMMAND_PATIENCE, COMMAND_SILENCE, errand->check, errand->context};
}

static int visit_begin(struct agent *agent, const struct errand *errand, struct visit *visit)
{
    TRY(remote_open(errand->address, patience_of(errand), &visit->remote));
    return take_turn(agent, errand, visit);
}

static void visit_end(struct visit *visit)
{
    if (visit->agent)
        pthread_mutex_unlock(&visit->agent->turn);
    g_clear_pointer(&visit->remote, remote_close);
}

void agent_offer(struct agent *agent, const struct address *address)
{
    sources_offer(agent->sources, address);
}

void agent_forget(struct agent *agent)
{
    sources_forget(agent->sources);
}

int agent_push(struct agent *agent, const struct errand *errand, int64_t limit, struct pushed *out)
{
    AUTO_VISIT visit = {0};
    TRY(visit_begin(agent, errand, &visit));
    struct push_job job = {CLAIM_ASKED, limit, .progress = errand->progress};
    TRY(agent_note(agent, visit.remote->name, push(agent->store, visit.remote, &job, out), false));
    agent_offer(agent, errand->address);
    return 0;
}

int agent_clone(struct agent *agent, const struct errand *errand, bool take_over)
{
    AUTO_VISIT visit = {0};
    TRY(visit_begin(agent, errand, &visit));
    return follow_as_clone(agent->store, visit.remote, take_over, errand->progress);
}

static bool mount_pushes_to(const struct agent *agent, const char *name)
{
    return agent->address && !agent->replica && g_str_equal(agent->address->name, name);
}

int agent_forget_remote(struct agent *agent, const struct errand *errand)
{
    const char *name = errand->address->name;
    if (mount_pushes_to(agent, name))
        return fail(-EBUSY, "the mount pushes to %s; unmount, or mount without that remote, first",
                    name);
    AUTO_VISIT visit = {0};
    TRY(take_turn(agent, errand, &visit));
    return forget_remote(agent->store, agent->sources, errand->address, patience_of(errand),
                         errand->progress);
}

static int verify_piece(struct remote *remote, const struct piece *piece)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (piece->kind != PIECE_PACK)
        return remote_get(remote, piece, bytes);
    AUTO(table) table = NULL;
    struct parcel parcel;
    TRY(pack_get(remote, piece, bytes, &table));
    for (uint64_t i = 0; i < piece->count; i++)
        TRY(pack_take(remote, table, &table->items[i], bytes, 0, &parcel));
    return 0;
}

/* `verdicts` holds a message for each damaged piece, and NULL for each sound one, by name. */
static int verify_pieces(struct remote *remote, GHashTable *verdicts,
                         const struct progress *progress)
{
    for (enum piece_kind kind = 0; kind < PIECE_PAGE; kind++) {
        const GArray *pieces = remote->head->pieces[kind];
        for (unsigned i = 0; i < pieces->len; i++) {
            struct piece_name name = piece_name(PIECE(pieces, i));
            if (g_hash_table_contains(verdicts, name.text))
                continue;
            int result = verify_piece(remote, PIECE(pieces, i));
            if (result != -EBADMSG)
                TRY(result);
            g_hash_table_insert(verdicts, g_strdup(name.text),
                                result ? g_strdup(failure(result)) : NULL);
            TRY(progress_report(progress, "verifying the remote", i + 1, pieces->len));
        }
    }
    return 0;
}

/* The advice is to do what is being done. A very long message has been cut before it. */
static char *without_advice(const char *message)
{
    const char *advice = strrchr(message, ';');
    return advice ? g_strndup(message, advice - message) : g_strdup(message);
}

/* Adds to `damaged` those of the head's pieces that have a message. */
static void gather_damage(const struct head *head, GHashTable *verdicts, GHashTable *damaged)
{
    g_hash_table_remove_all(damaged);
    for (enum piece_kind kind = 0; kind < PIECE_PAGE; kind++)
        for (unsigned i = 0; i < head->pieces[kind]->len; i++) {
            struct piece_name name = piece_name(PIECE(head->pieces[kind], i));
            const char *message = g_hash_table_lookup(verdicts, name.text);
            if (message)
                g_hash_table_insert(damaged, g_strdup(name.text), without_advice(message));
        }
}

/* A piece that is gone may only have been replaced by the writer, if that is another store. */
static int find_damage(struct remote *remote, const struct progress *progress, GHashTable *damaged,
                       uint64_t *pieces)
{
    g_autoptr(GHashTable) verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    uint64_t verified;
    do {
        verified = g_hash_table_size(verdicts);
        TRY(verify_pieces(remote, verdicts, progress));
        gather_damage(remote->head, verdicts, damaged);
    } while (g_hash_table_size(damaged) > 0 && g_hash_table_size(verdicts) > verified &&
             remote_moved_on(remote, -EBADMSG));
    *pieces = g_hash_table_size(verdicts);
    return 0;
}

static int unrepaired(int result)
{
    return result ? fail(result, "the remote was not repaired: %s", failure(result)) : 0;
}

/* Leaves the remote with a sound head that the store knows, or fails. */
static int verify_head(struct store *store, struct remote *remote, const struct errand *errand,
                       damage_visitor *hear, struct verified *out)
{
    AUTO(bond) bond = NULL;
    int result = remote_refresh(remote);
    if (result != -EBADMSG && result != -ENOENT)
        return result ?: claim_recognise(store, remote, &bond);

    g_autofree char *message = g_strdup_printf("%s/" HEAD_NAME " is %s", remote->name,
                                               result == -ENOENT ? "missing" : "damaged");
    out->damaged++;
    TRY(hear(errand->context, message));
    return unrepaired(salvage(store, remote, errand->progress));
}

/* A remote that the mount has yet to begin is not one that has lost its head. */
static int begin_if_due(const struct visit *visit, const struct errand *errand, int64_t limit)
{
    struct store *store = visit->agent->store;
    AUTO(bond) bond = NULL;
    if (!mount_pushes_to(visit->agent, errand->address->name) ||
        bond_find_at(store, errand->address, &bond) != -ENOENT)
        return 0;
    struct push_job job = {CLAIM_QUIETLY, limit, .progress = errand->progress};
    return push(store, visit->remote, &job, &(struct pushed){0});
}

int agent_verify(struct agent *agent, const struct errand *errand, int64_t limit,
                 damage_visitor *hear, struct verified *out)
{
    AUTO_VISIT visit = {0};
    TRY(visit_begin(agent, errand, &visit));
    g_autoptr(GHashTable) damaged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    *out = (struct verified){0};
    TRY(begin_if_due(&visit, errand, limit));
    TRY(verify_head(agent->store, visit.remote, errand, hear, out));
    TRY(find_damage(visit.remote, errand->progress, damaged, &out->pieces));
    out->damaged += g_hash_table_size(damaged);
    if (out->damaged == 0)
        return 0;

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, damaged);
    for (void *message; g_hash_table_iter_next(&iterator, NULL, &message);)
        TRY(hear(errand->context, message));
    struct push_job job = {CLAIM_QUIETLY, limit, damaged, errand->progress};
    return unrepaired(push(agent->store, visit.remote, &job, &(struct pushed){0}));
}

static int tell_status(struct agent *agent, const struct bond *bond, remote_status_visitor *visit,
                       void *context)
{
    struct remote_status status = {bond->name, bond->endpoint, bond->region, bond->role,
                                   .until = bond->mark.until};
    status.continuous = agent->address && g_str_equal(agent->address->name, bond->name);
    if (bond->role == ROLE_REPLICA)
        status.until = agent->replica ? agent->shown : follower_position(agent->store).until;
    else if (bond->role != ROLE_CLONE)
        TRY(journal_lag(agent->store, &bond->mark, &status.behind));

    pthread_mutex_lock(&agent->lock);
    g_autofree char *error = g_strdup(g_hash_table_lookup(agent->errors, bond->name));
    pthread_mutex_unlock(&agent->lock);
    status.error = error;
    return visit(context, &status);
}

int agent_status(struct agent *agent, remote_status_visitor *visit, void *context)
{
    g_autoptr(GPtrArray) bonds = NULL;
    const struct address *own = agent->address;
    TRY(bonds_list(agent->store, &bonds));
    for (unsigned i = 0; i < bonds->len; i++) {
        const struct bond *bond = bonds->pdata[i];
        if (bond->displaced && !bond->evicted)
            continue;
        TRY(tell_status(agent, bond, visit, context));
        if (own && g_str_equal(own->name, bond->name))
            own = NULL;
    }
    if (!own)
        return 0;
    struct bond unreached = {0, own->name, own->endpoint, own->region, .mark = {TIME_DAWN}};
    return tell_status(agent, &unreached, visit, context);
}
