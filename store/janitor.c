#include "store/janitor.h"

#include "lib/chore.h"
#include "lib/log.h"
#include "store/packing.h"
#include "store/reclaim.h"
#include "store/rules.h"

#include <sys/resource.h>
#include <unistd.h>

static const int64_t RULES_DELAY = 5 * SECOND;
static const int64_t QUIET = 10 * SECOND;
static const int64_t RETRY_DELAY = 60 * SECOND;

enum {
    REST_FACTOR = 20,
    PACKER_NICENESS = 10, /* no lower, since a save may have to wait for its write */
    WORTH_SHRINKING = 256,
};

/* What a pass of the rules depends on, beside the time. */
struct occasion {
    int64_t last_save;
    uint64_t policy_changes;
};

struct janitor {
    struct store *store;
    struct chore *pruner, *packer;
    atomic_bool on_duty;

    /* Under the store's `tidying`. */
    struct tender tender;

    /* The pruner's own. */
    struct occasion pruned;
    int64_t due;        /* when the next version expires */
    int64_t rest_until; /* on the steady clock */

    /* The packer's own. */
    int64_t last_save, quiet_since; /* as it last looked; on the steady clock */
    int64_t packed;                 /* the last save that it is done with */
    uint64_t unshrunk;              /* contents packed since the files were last rewritten */
};

static int64_t last_save(struct store *store)
{
    struct store_summary summary;
    store_summarize(store, &summary);
    return summary.last_save;
}

static int give_way(void *context, const char *stage G_GNUC_UNUSED, uint64_t done G_GNUC_UNUSED,
                    uint64_t total G_GNUC_UNUSED)
{
    const struct janitor *janitor = context;
    return janitor->on_duty && !janitor->store->tidiers_waiting ? 0 : -ECANCELED;
}

/* Says when to try again. */
static int64_t after_failure(int error, const char *what)
{
    if (error == -ECANCELED)
        return RULES_DELAY;
    log_line(LOG_ERR, "cannot %s: %s", what, failure(error));
    return RETRY_DELAY;
}

static int apply_rules(struct janitor *janitor)
{
    struct store *store = janitor->store;
    g_autoptr(GVariant) rules = NULL;
    TRY(rules_list(store, &rules));
    janitor->due = TIME_NEVER;
    if (g_variant_n_children(rules) == 0)
        return 0;

    TIDYING(store);
    TRY(give_way(janitor, "", 0, 0));
    int64_t start = clock_steady();
    AUTO(judge) judge = rules_judge_new(store, janitor_now(janitor), NULL);
    struct reclaimed reclaimed;
    TRY(store_reclaim(store, judge, RECLAIM_IF_WORTH_IT, &(struct progress){give_way, janitor},
                      &reclaimed));
    janitor->due = rules_judge_due(judge);
    janitor->rest_until = clock_steady() + (clock_steady() - start) * REST_FACTOR;
    return 0;
}

/* The steady clock stands still while the machine sleeps, so a long wait is taken in parts. */
static int64_t wait_for_expiry(const struct janitor *janitor)
{
    if (janitor->due == TIME_NEVER)
        return TIME_NEVER;
    return CLAMP(janitor->due - store_now(janitor->store), RULES_DELAY, 3600 * SECOND);
}

static int64_t prune(void *context)
{
    struct janitor *janitor = context;
    struct store *store = janitor->store;
    struct occasion now = {last_save(store), store->policy_changes};
    if (!janitor->on_duty)
        return TIME_NEVER;
    if (now.policy_changes == janitor->pruned.policy_changes) {
        if (now.last_save == janitor->pruned.last_save && janitor->due > store_now(store))
            return wait_for_expiry(janitor);
        /* On a full disk, room matters more than rest. */
        if (clock_steady() < janitor->rest_until && db_admit(store->db, 0) == 0)
            return MIN(janitor->rest_until - clock_steady(), RETRY_DELAY);
    }
    failure_clear();
    int result = apply_rules(janitor);
    if (result != 0) {
        janitor->due = TIME_DAWN;
        return after_failure(result, "apply the rules");
    }
    janitor->pruned = now;
    return wait_for_expiry(janitor);
}

static int stay_quiet(void *context, const char *stage, uint64_t done, uint64_t total)
{
    struct janitor *janitor = context;
    janitor->unshrunk++;
    if (last_save(janitor->store) != janitor->last_save || objects_unsaved(janitor->store->objects))
        return -ECANCELED;
    return give_way(janitor, stage, done, total);
}

/* A delta frees nothing until the table that holds the whole chunk is rewritten. */
static int store_deltas(struct janitor *janitor)
{
    struct store *store = janitor->store;
    LOCKED(&store->tidying);
    TRY(pack_superseded(store, janitor->last_save, &(struct progress){stay_quiet, janitor}));
    if (janitor->unshrunk < WORTH_SHRINKING)
        return 0;
    janitor->unshrunk = 0;
    return db_shrink(store->db);
}

static int64_t pack(void *context)
{
    struct janitor *janitor = context;
    int64_t saved = last_save(janitor->store);
    if (!janitor->on_duty || saved == janitor->packed)
        return TIME_NEVER;
    if (saved != janitor->last_save) {
        janitor->last_save = saved;
        janitor->quiet_since = clock_steady();
    }
    if (clock_steady() - janitor->quiet_since < QUIET)
        return QUIET;

    setpriority(PRIO_PROCESS, (id_t)gettid(), PACKER_NICENESS);
    failure_clear();
    int result = store_deltas(janitor);
    if (result == -ECANCELED)
        return QUIET;
    if (result != 0 && result != -ENOSPC)
        log_line(LOG_ERR, "cannot store deltas: %s", failure(result));
    janitor->packed = saved;
    return TIME_NEVER;
}

struct janitor *janitor_new(struct store *store)
{
    struct janitor *janitor = g_new(struct janitor, 1);
    *janitor = (struct janitor){store, .due = TIME_DAWN, .packed = TIME_DAWN};
    janitor->pruner = chore_start("pastfs-prune", RULES_DELAY, prune, janitor);
    janitor->packer = chore_start("pastfs-pack", QUIET / 2, pack, janitor);
    return janitor;
}

void janitor_free(struct janitor *janitor)
{
    janitor->on_duty = false;
    chore_stop(janitor->pruner);
    chore_stop(janitor->packer);
    g_free(janitor);
}

void janitor_notice_write(struct janitor *janitor)
{
    if (!janitor->on_duty)
        return;
    chore_ask(janitor->pruner);
    chore_ask(janitor->packer);
}

int64_t janitor_now(struct janitor *janitor)
{
    int64_t now = store_now(janitor->store);
    if (janitor->tender.settle)
        janitor->tender.settle(janitor->tender.context);
    return now;
}

void janitor_announce(struct janitor *janitor)
{
    if (janitor->tender.changed_past)
        janitor->tender.changed_past(janitor->tender.context);
}

void store_tend(struct store *store, const struct tender *tender)
{
    struct janitor *janitor = store->janitor;
    janitor->on_duty = tender && !store_is_follower(store);
    TIDYING(store);
    janitor->tender = tender ? *tender : (struct tender){0};
    janitor_notice_write(janitor);
}
