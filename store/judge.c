#include "store/judge.h"

static int compare_requests(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static void sort_distinct(GArray *requests)
{
    if (requests->len < 2)
        return;
    g_array_sort(requests, compare_requests);
    for (guint i = requests->len; --i > 0;)
        if (g_array_index(requests, uint32_t, i) == g_array_index(requests, uint32_t, i - 1))
            g_array_remove_index(requests, i);
}

int judge_entry(struct judge *judge, struct history *history, const struct entry *entry,
                verdict_visitor *visit, void *context)
{
    struct interval interval = entry_interval(entry);
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(uint32_t));
    for (int64_t time = entry->begin; time < entry->end;) {
        AUTO(stay) stay = NULL;
        TRY(stay_at(history, entry->dir, time, &stay));
        g_autofree char *path = g_strconcat(stay->prefix, entry->name, NULL);
        struct verdict verdict = {stay, {.path = path, .path_size = strlen(path)}, requests};
        version_cut(stay, &interval, &verdict.version);
        time = verdict.version.end;

        g_array_set_size(requests, 0);
        if (time <= judge->now)
            TRY(judge->condemn(judge, history, &verdict.version, requests));
        sort_distinct(requests);
        TRY(visit(context, &verdict));
    }
    return 0;
}

static int count_verdict(void *counts, struct verdict *verdict)
{
    ((unsigned *)counts)[verdict->requests->len > 0]++;
    return 0;
}

int judge_whole(struct judge *judge, struct history *history, const struct entry *entry, bool *all,
                bool *any)
{
    unsigned counts[2] = {0};
    TRY(judge_entry(judge, history, entry, count_verdict, counts));
    *all = !counts[false];
    *any = counts[true];
    return 0;
}
