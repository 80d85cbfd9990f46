/* Answers about rules, pruning and compacting. */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/reclaim.h"
#include "store/rules.h"
#include "store/survey.h"

/* `rules`: () -> an array of RULE_TYPE. */
int answer_rules(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    g_autoptr(GVariant) rules = NULL;
    TRY(rules_list(call->store, &rules));
    return call_reply(call, rules);
}

/* `rule-set`: a rule. It is how a full disk gets room, so it may use the reserve. */
int answer_rule_set(struct call *call, GVariant *arguments)
{
    struct rule rule;
    TRY(rule_unpack(arguments, &rule));
    TRY(store_begin_freeing(call->store));
    int result = rules_set(call->store, &rule);
    store_end_freeing(call->store);
    return result;
}

static int foresee(struct call *call, struct judge *judge, uint64_t *versions, uint64_t *bytes)
{
    TIDYING(call->store);
    AUTO(history) history = NULL;
    AUTO(survey) survey = NULL;
    TRY(call_open_history(call, judge->now, &history));
    TRY(survey_take(history, &(struct survey_plan){judge, 1}, &call->progress, &survey));
    *versions = survey->versions[0];
    *bytes = survey->freed[0];
    return 0;
}

static int prune(struct call *call, struct judge *judge, uint64_t *versions, uint64_t *bytes)
{
    call_settle(call);
    TIDYING(call->store);
    struct reclaimed reclaimed;
    TRY(store_reclaim(call->store, judge, RECLAIM_NOW, &call->progress, &reclaimed));
    *versions = reclaimed.removed.versions;
    *bytes = reclaimed.bytes;
    return 0;
}

static int reply_with_toll(struct call *call, struct judge *judge, bool really)
{
    uint64_t versions, bytes;
    TRY((really ? prune : foresee)(call, judge, &versions, &bytes));
    return call_reply(call, g_variant_new(TOLL_TYPE, versions, bytes));
}

/* `rule-toll`: a rule -> TOLL_TYPE, of pruning by the rules as they would be with it. */
int answer_rule_toll(struct call *call, GVariant *arguments)
{
    struct rule rule;
    TRY(rule_unpack(arguments, &rule));
    AUTO(judge) judge = rules_judge_new(call->store, store_now(call->store), &rule);
    return reply_with_toll(call, judge, false);
}

/* `prune`: (as of when, before what time unless by the rules, whether to do it) -> TOLL_TYPE. */
int answer_prune(struct call *call, GVariant *arguments)
{
    int64_t now, before;
    gboolean by_age, really;
    g_variant_get(arguments, "(xmxb)", &now, &by_age, &before, &really);
    now = MIN(now, store_now(call->store));
    AUTO(judge) judge =
        by_age ? age_judge_new(call->store, now, before) : rules_judge_new(call->store, now, NULL);
    return reply_with_toll(call, judge, really);
}

/* `compact`: (). */
int answer_compact(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    TIDYING(call->store);
    return store_compact(call->store, &call->progress);
}
