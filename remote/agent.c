/* The agent's work in the background. */
#include "lib/chore.h"
#include "lib/log.h"
#include "remote/agent_private.h"
#include "remote/follow.h"
#include "remote/pack.h"

/* Together these bring a save to a replica in about a second. */
static const int64_t PUSH_DELAY = SECOND / 2, POLL_INTERVAL = SECOND / 2;

static const int64_t FIRST_PAUSE = SECOND / 2, LONGEST_PAUSE = 30 * SECOND;

/* A failure soon shows in the status, but a slow server is waited for. A read cannot wait long. */
static const int64_t BACKGROUND_PATIENCE = 2 * SECOND, BACKGROUND_SILENCE = 60 * SECOND;
static const int64_t READ_PATIENCE = 3 * SECOND, READ_SILENCE = 8 * SECOND;
static const int64_t LAST_PUSH = 5 * SECOND;

enum {
    REPLICA_CACHE_SIZE = 1 << 30
};

static int check_deadline(void *context)
{
    const struct agent *agent = context;
    return clock_steady() < agent->deadline ? 0 : fail(-ECANCELED, "the store is being closed");
}

static int report_nothing(void *agent, const char *stage G_GNUC_UNUSED, uint64_t done G_GNUC_UNUSED,
                          uint64_t total G_GNUC_UNUSED)
{
    return check_deadline(agent);
}

int agent_note(struct agent *agent, const char *name, int result, bool logged)
{
    if (result == -ECANCELED)
        return result;
    LOCKED(&agent->lock);
    const char *message = result ? failure(result) : NULL;
    if (logged && g_strcmp0(message, g_hash_table_lookup(agent->errors, name)) != 0)
        log_line(result ? LOG_ERR : LOG_NOTICE, result ? "%s" : "%s works again", message ?: name);
    g_hash_table_insert(agent->errors, g_strdup(name), g_strdup(message));
    return result;
}

/* The keys are read anew each time, since short-lived ones get replaced in their file. */
static int renew_keys(struct agent *agent, struct address **out)
{
    const struct address *known = agent->address;
    TRY(address_resolve(known->name, known->endpoint, known->region, out));
    sources_offer(agent->sources, *out);
    return 0;
}

static int reach_remote(struct agent *agent)
{
    if (agent->remote)
        return 0;
    AUTO(address) address = NULL;
    TRY(renew_keys(agent, &address));
    struct patience patience = {BACKGROUND_PATIENCE, BACKGROUND_SILENCE, check_deadline, agent};
    return remote_open(address, patience, &agent->remote);
}

static int is_held(void *context, uint64_t id)
{
    struct agent *agent = context;
    const struct table *table;
    const struct item *item;
    TRY(check_deadline(agent));
    int found = agent->replica ? 0 : catalog_find(agent->remote->catalog, id, &table, &item);
    return found == 0 ? 1 : found == -ENOENT ? 0 : found;
}

/*
 * Makes sure that the head is this store's own, and that the store will know where to look. Tables
 * are read anew, which shows that their packs are still there.
 */
static int prepare_eviction(struct agent *agent)
{
    AUTO(bond) bond = NULL;
    TRY(claim(agent->store, agent->remote, CLAIM_QUIETLY, &bond));
    catalog_forget(agent->remote->catalog);
    bond->shared = agent->remote->head->next_id;
    bond->evicted = true;
    return bond_save(agent->store, bond);
}

/* Each eviction rewrites what stays, so it makes room for a while. */
static int evict(struct agent *agent)
{
    uint64_t margin = agent->local_size / 4, used = store_content_size(agent->store);
    agent->left_by_eviction = MIN(agent->left_by_eviction, used);
    if (!agent->local_size)
        return 0;
    uint64_t allowed = MAX(agent->local_size, agent->left_by_eviction + margin / 2);
    if (used <= allowed)
        return store_trim_log(agent->store, allowed - used + margin / 2);
    if (!agent->replica)
        TRY(prepare_eviction(agent));
    uint64_t target = agent->local_size - margin, excess;
    TRY(store_evict(agent->store, target, is_held, agent, &excess));
    agent->left_by_eviction = target + excess;
    return 0;
}

static int push_new(struct agent *agent)
{
    if (push_is_done(agent->store, agent->address))
        return 0;
    struct progress progress = {report_nothing, agent};
    struct push_job job = {CLAIM_QUIETLY, store_now(agent->store), .progress = &progress};
    if (agent->hooks.settle)
        agent->hooks.settle(agent->hooks.watcher.context);
    struct pushed pushed;
    TRY(push(agent->store, agent->remote, &job, &pushed));
    agent->left_by_eviction -= MIN(agent->left_by_eviction, pushed.bytes);
    return 0;
}

static int follow_new(struct agent *agent)
{
    const struct agent_hooks *hooks = &agent->hooks;
    struct progress progress = {report_nothing, agent};
    uint64_t generation = follower_position(agent->store).generation;
    bool changed;
    int result = follow(agent->store, agent->remote, &hooks->watcher, &progress, &changed);
    if (generation != follower_position(agent->store).generation)
        sources_forget(agent->sources);
    if (changed)
        hooks->changed_past(hooks->watcher.context);
    agent->shown = follower_position(agent->store).until;
    return result;
}

static int do_rounds(struct agent *agent)
{
    LOCKED(&agent->turn);
    TRY(reach_remote(agent));
    TRY(agent->replica ? follow_new(agent) : push_new(agent));
    return evict(agent);
}

static int64_t work(void *context)
{
    struct agent *agent = context;
    if (clock_steady() < agent->resume)
        return agent->resume - clock_steady();

    failure_clear();
    int result = agent_note(agent, agent->address->name, do_rounds(agent), true);
    if (result == 0) {
        agent->pause = 0;
        return agent->replica ? POLL_INTERVAL : TIME_NEVER;
    }
    if (result == -EACCES)
        g_clear_pointer(&agent->remote, remote_close);
    agent->pause = CLAMP(2 * agent->pause, FIRST_PAUSE, LONGEST_PAUSE);
    agent->resume = clock_steady() + agent->pause;
    return agent->pause;
}

static void hear(void *context)
{
    const struct agent *agent = context;
    chore_ask(agent->chore);
}

/* What a read brings back takes room too. */
static int fetch(void *context, uint64_t id, GBytes **record)
{
    struct agent *agent = context;
    int result = sources_fetch(agent->sources, id, record);
    if (result == -EACCES) {
        AUTO(address) address = NULL;
        if (agent->address)
            TRY(renew_keys(agent, &address));
        result = sources_fetch(agent->sources, id, record);
    }
    TRY(result);
    if (!agent->replica)
        journal_notice_write(agent->store);
    return 0;
}

/* A replica that has been mounted before can do without its remote, for what it has cached. */
static int open_replica(struct agent *agent, struct patience caller)
{
    AUTO(remote) remote = NULL;
    bool changed;
    caller.duration = READ_PATIENCE;
    caller.silence = READ_SILENCE;
    TRY(follower_begin(agent->store));
    TRY(remote_open(agent->address, caller, &remote));
    int result = follow(agent->store, remote, NULL, NULL, &changed);
    agent_note(agent, remote->name, result, false);
    agent->shown = follower_position(agent->store).until;
    return result == -EHOSTUNREACH && follower_position(agent->store).generation ? 0 : result;
}

static bool may_have_evicted(struct store *store)
{
    g_autoptr(GPtrArray) bonds = NULL;
    return bonds_list(store, &bonds) != 0 || bonds_tell_of_eviction(bonds);
}

int agent_open(struct store *store, const struct agent_settings *settings, struct patience caller,
               struct agent **out)
{
    struct agent *agent = *out = g_new(struct agent, 1);
    struct patience reading = {READ_PATIENCE, READ_SILENCE, check_deadline, agent};
    *agent = (struct agent){
        .store = store,
        .sources = sources_new(store, reading),
        .deadline = TIME_NEVER,
        .replica = settings->replica,
        .local_size = settings->local_size
                          ?: settings->replica ? REPLICA_CACHE_SIZE
                                               : 0,
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .errors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    objects_set_source(store_objects(store), fetch, agent);
    if (agent->local_size || may_have_evicted(store))
        objects_expect_evicted(store_objects(store));
    if (bonds_heed_repair(store) != 0)
        failure_clear(); /* the store must open on a full disk; a push tries again */
    if (!settings->remote)
        return 0;
    TRY(address_resolve(settings->remote, NULL, NULL, &agent->address));
    sources_offer(agent->sources, agent->address);
    return agent->replica ? open_replica(agent, caller) : 0;
}

void agent_start(struct agent *agent, const struct agent_hooks *hooks)
{
    if (!agent->address)
        return;
    agent->hooks = *hooks;
    agent->chore = chore_start("pastfs-remote", PUSH_DELAY, work, agent);
    if (!agent->replica)
        journal_listen(agent->store, hear, agent);
    chore_ask(agent->chore);
}

void agent_stop(struct agent *agent)
{
    agent->deadline = TIME_DAWN;
    journal_listen(agent->store, NULL, NULL);
    agent->started = agent->chore != NULL;
    g_clear_pointer(&agent->chore, chore_stop);
    agent->hooks = (struct agent_hooks){0};

    /* The saves of the files that are still open may have to fetch. */
    if (!agent->replica)
        agent->deadline = clock_steady() + LAST_PUSH;
}

static int push_last(struct agent *agent)
{
    agent->deadline = clock_steady() + LAST_PUSH;
    TRY(reach_remote(agent));
    return push_new(agent);
}

void agent_close(struct agent *agent)
{
    int result = agent->started && !agent->replica ? push_last(agent) : 0;
    if (result != 0)
        log_line(LOG_WARNING, "%s lacks the last saves: %s", agent->address->name, failure(result));

    objects_set_source(store_objects(agent->store), NULL, NULL);
    sources_free(agent->sources);
    g_clear_pointer(&agent->remote, remote_close);
    g_clear_pointer(&agent->address, address_free);
    g_hash_table_unref(agent->errors);
    g_free(agent);
}
