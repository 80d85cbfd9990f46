#include "store/survey.h"

#include "store/journal.h"
#include "store/roots.h"

enum {
    REPORT_EVERY = 4096
};

struct surveyor {
    struct history *history;
    const struct survey_plan *plan;
    const struct progress *progress;
    struct survey *survey;
    bool takes_going, takes_staying; /* in this pass */
    const struct entry *entry;
    uint64_t reads;
};

static int add_state(struct survey *survey, const struct state *state, const GArray *requests,
                     bool *wanted)
{
    TRY(shares_add(survey->shares, &state->xattrs, requests, wanted));
    return shares_add(survey->shares, &state->content, requests, wanted);
}

static int take_verdict(void *context, struct verdict *verdict)
{
    const struct surveyor *surveyor = context;
    const struct survey_plan *plan = surveyor->plan;
    const struct state *state = &surveyor->entry->state;
    GArray *requests = verdict->requests;
    if (!(requests->len ? surveyor->takes_going : surveyor->takes_staying))
        return 0;
    if (plan->jointly && requests->len)
        g_array_index(g_array_set_size(requests, 1), uint32_t, 0) = 0;
    for (guint i = 0; i < requests->len && !S_ISDIR(state->mode); i++) {
        uint32_t request = g_array_index(requests, uint32_t, i);
        surveyor->survey->versions[request]++;
        surveyor->survey->bytes[request] += state->content.size;
    }
    bool wanted;
    TRY(add_state(surveyor->survey, state, requests, &wanted));
    if (wanted && !requests->len && plan->visit_sharer)
        return plan->visit_sharer(plan->context, &verdict->version);
    return 0;
}

static int take_entry(void *context, const struct entry *entry)
{
    struct surveyor *surveyor = context;
    if (++surveyor->reads % REPORT_EVERY == 0)
        TRY(progress_report(surveyor->progress, "reading history", surveyor->reads, 0));
    if (!entry_is_indexed(entry) || entry_is_gap(entry))
        return 0;
    surveyor->entry = entry;
    return judge_entry(surveyor->plan->judge, surveyor->history, entry, take_verdict, surveyor);
}

static int read_entries(struct surveyor *surveyor, bool going, bool staying)
{
    struct history *history = surveyor->history;
    surveyor->takes_going = going;
    surveyor->takes_staying = staying;
    return lookup_all_entries(history->store, history->snapshot, take_entry, surveyor);
}

int survey_take(struct history *history, const struct survey_plan *plan,
                const struct progress *progress, struct survey **out)
{
    TRY(store_refuse_follower(history_store(history)));
    size_t count = plan->jointly ? 1 : plan->requests;
    struct id_set *chunks;
    TRY(roots_find_chunks(history->store, history->snapshot, progress, &chunks));
    AUTO(survey) survey = g_new(struct survey, 1);
    *survey = (struct survey){g_new0(uint64_t, count), g_new0(uint64_t, count),
                              g_new0(uint64_t, count), shares_new(history->store->objects, chunks)};
    struct surveyor surveyor = {history, plan, progress, survey};
    if (plan->judge->refresh)
        TRY(plan->judge->refresh(plan->judge));
    TRY(read_entries(&surveyor, true, !plan->visit_sharer));
    if (plan->visit_sharer)
        TRY(read_entries(&surveyor, false, true));
    TRY(shares_weigh(survey->shares, survey->freed));
    *out = g_steal_pointer(&survey);
    return 0;
}

void survey_free(struct survey *survey)
{
    g_free(survey->versions);
    g_free(survey->bytes);
    g_free(survey->freed);
    shares_free(survey->shares);
    g_free(survey);
}
