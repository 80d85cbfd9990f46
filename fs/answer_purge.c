/* Answers `purge`: (as of when, the window, the paths, whether to do it) -> PURGE_TYPE. */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/claims.h"
#include "store/query.h"
#include "store/reclaim.h"
#include "store/survey.h"

enum {
    NAMED_MAX = 20 /* paths of each kind that a purge names, of those that it leaves */
};

/* Some paths, and whether there are more. */
struct sample {
    GPtrArray *paths;
    bool more;
};

struct purge {
    struct call *call;
    char **paths;
    struct window window;
    int64_t now;
    struct sample current, sharers;
    uint64_t versions, bytes, held;
    bool untraced; /* a gap may stand where a rename was */
};

static void sample_add(struct sample *sample, const char *path)
{
    if (g_ptr_array_find_with_equal_func(sample->paths, path, g_str_equal, NULL))
        return;
    if (sample->paths->len < NAMED_MAX)
        g_ptr_array_add(sample->paths, g_strdup(path));
    else
        sample->more = true;
}

static int note_current(void *context, const struct version *version)
{
    struct sample *sample = context;
    sample_add(sample, version->path);
    return sample->more ? VISIT_STOP : 0;
}

static int note_sharer(void *sample, const struct version *version)
{
    sample_add(sample, version->path);
    return 0;
}

static int stop_at_gap(void *found, const struct version *gap G_GNUC_UNUSED)
{
    *(bool *)found = true;
    return VISIT_STOP;
}

static int foresee(struct purge *purge, struct judge **judge, struct survey **survey)
{
    AUTO(history) history = NULL;
    TRY(call_open_history(purge->call, purge->now, &history));
    TRY(call_require_paths(purge->call, history, purge->paths));
    TRY(claims_judge_new(history, purge->paths, purge->window, judge));
    struct survey_plan plan = {*judge, .jointly = true, note_sharer, &purge->sharers};
    TRY(survey_take(history, &plan, &purge->call->progress, survey));
    purge->versions = (*survey)->versions[0];
    purge->bytes = (*survey)->freed[0];

    int64_t now = history_until(history);
    int result = query_visit(history, &(struct query){{now, now}, purge->paths}, note_current,
                             &purge->current);
    struct query gaps = {{TIME_DAWN, now}, purge->paths, .types = TYPES_ALL, .gaps = true};
    if (result >= 0 && !g_strv_contains((const char *const *)purge->paths, ""))
        result = query_visit(history, &gaps, stop_at_gap, &purge->untraced);
    return MIN(result, 0);
}

static int run_purge(struct purge *purge, bool really)
{
    struct store *store = purge->call->store;
    TIDYING(store);
    AUTO(judge) judge = NULL;
    AUTO(survey) survey = NULL;
    TRY(foresee(purge, &judge, &survey));
    if (!really)
        return 0;

    struct reclaimed reclaimed;
    int result = store_reclaim(store, judge, RECLAIM_FOR_GOOD, &purge->call->progress, &reclaimed);
    if (result != 0)
        return fail(result, "the purge is not complete, so run it again: %s", failure(result));
    if (purge->call->agent)
        agent_forget(purge->call->agent);
    TRY(shares_weigh(survey->shares, &purge->held));
    purge->versions = reclaimed.removed.versions;
    purge->bytes = MAX(purge->bytes, purge->held) - purge->held;
    return 0;
}

static GVariant *pack_sample(const struct sample *sample)
{
    const GPtrArray *paths = sample->paths;
    return g_variant_new(
        "(@aayb)", g_variant_new_bytestring_array((void *)paths->pdata, paths->len), sample->more);
}

int answer_purge(struct call *call, GVariant *arguments)
{
    g_autoptr(GPtrArray) current = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) sharers = g_ptr_array_new_with_free_func(g_free);
    struct purge purge = {call, .current.paths = current, .sharers.paths = sharers};
    g_autoptr(GVariant) list = NULL;
    g_auto(GStrv) paths = NULL;
    gboolean really;
    g_variant_get(arguments, "(xxx@aayb)", &purge.now, &purge.window.first, &purge.window.last,
                  &list, &really);
    TRY(paths_unpack(list, &paths));
    purge.paths = paths;
    TRY(run_purge(&purge, really));
    if (purge.untraced)
        TRY(call_note(call, "not reached: any earlier name that only versions which were already "
                            "removed led to; search .past/all to be sure"));
    return call_reply(call, g_variant_new("(@" TOLL_TYPE "t@(aayb)@(aayb))",
                                          g_variant_new(TOLL_TYPE, purge.versions, purge.bytes),
                                          purge.held, pack_sample(&purge.current),
                                          pack_sample(&purge.sharers)));
}
