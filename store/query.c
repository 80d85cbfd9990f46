/* Choosing, among the candidates, the versions that a query asks for. */
#include "store/query.h"

#include "lib/paths.h"
#include "lib/patterns.h"
#include "store/search.h"

enum {
    AT_FIRST = QUERY_AT_FIRST | QUERY_THROUGHOUT,
    AT_LAST = QUERY_AT_LAST | QUERY_THROUGHOUT,
};

struct sieve {
    struct history *history;
    const struct query *query;
    struct window window;
    uint32_t types;
    struct patterns *excludes;
    version_visitor *visit;
    void *context;
};

static bool fits_window(const struct sieve *sieve, const struct version *version)
{
    uint32_t conditions = sieve->query->conditions;
    struct window window = sieve->window;
    int64_t begin = version->begin;
    int64_t end = version->end;

    if (conditions & QUERY_BY_ENDING ? !window_holds(window, end)
                                     : !window_meets(window, begin, end))
        return false;
    if (conditions & QUERY_BEGAN && begin < window.first)
        return false;
    if (conditions & QUERY_WITHIN && (begin < window.first || end - 1 > window.last))
        return false;
    if (conditions & AT_FIRST && (begin > window.first || end <= window.first))
        return false;
    return !(conditions & AT_LAST) || (begin <= window.last && end > window.last);
}

static bool fits_state(const struct sieve *sieve, const struct version *version)
{
    const struct query *query = sieve->query;
    int64_t end = MIN(version->end, history_now(sieve->history));
    return sieve->types & type_bit(version->state.mode) &&
           !(query->conditions & QUERY_COMPLETE && version->state.partial) &&
           (query->min_life <= 0 ||
            (uint64_t)end - (uint64_t)version->begin >= (uint64_t)query->min_life);
}

static bool is_excluded(const struct sieve *sieve, const char *path, bool is_directory)
{
    return sieve->excludes && patterns_match(sieve->excludes, path, is_directory);
}

static bool fits_path(const struct sieve *sieve, const struct version *version)
{
    if (is_excluded(sieve, version->path, S_ISDIR(version->state.mode)))
        return false;
    char **names = sieve->query->names;
    if (!names || !*names)
        return true;
    while (*names && !name_matches(*names, path_name(version->path)))
        names++;
    return *names;
}

static bool asks_who(const struct query *query)
{
    return query->program || query->by_user || query->pid;
}

static bool fits_who(const struct query *query, const struct version *version)
{
    const struct who *who = query->conditions & QUERY_BY_ENDING ? &version->ended_by : &version->by;
    return (!query->program ||
            strncmp(query->program, who->program, sizeof who->program - 1) == 0) &&
           (!query->by_user || who->uid == query->user || who->login_uid == query->user) &&
           (!query->pid || who->pid == query->pid);
}

static int add_details(struct history *history, struct candidate *candidate)
{
    struct entry entry;
    if (!candidate->entry)
        TRY(history_indexed_entry(history, candidate->interval, &entry));
    return version_detail(history, candidate->stay, candidate->entry ? candidate->entry : &entry,
                          &candidate->version);
}

static int stop_at_first(void *history, struct candidate *candidate)
{
    if (interval_type(candidate->interval))
        return VISIT_STOP;
    ((struct history *)history)->gaps++;
    return 0;
}

/* VISIT_STOP if the path has a later version in the window, 0 if not. */
static int find_successor(const struct sieve *sieve, const struct version *version)
{
    return search_run(&(struct search){
        .history = sieve->history,
        .path = version->path,
        .depth = DEPTH_ITSELF,
        .window = {version->end, sieve->window.last},
        .visit = stop_at_first,
        .context = sieve->history,
    });
}

/* What a gap held is not known, so it counts unless its time or its path rules it out. */
static void count_gap(const struct sieve *sieve, const struct candidate *gap)
{
    bool of_directory = gap->interval->flags & FLAG_GAP_OF_DIRECTORY;
    const struct version *version = &gap->version;
    struct window window = sieve->window;
    window.first -= sieve->query->conditions & QUERY_BY_ENDING && window.first != TIME_DAWN;
    if (sieve->query->conditions & QUERY_AT_FIRST)
        window.first = window.last = sieve->window.first;
    if (sieve->query->conditions & QUERY_AT_LAST)
        window.first = window.last;
    if (window_meets(window, version->begin, version->end))
        sieve->history->gaps +=
            of_directory ? !is_excluded(sieve, version->path, true) : fits_path(sieve, version);
}

static int sift(void *context, struct candidate *candidate)
{
    const struct sieve *sieve = context;
    const struct query *query = sieve->query;
    const struct version *version = &candidate->version;
    if (!interval_type(candidate->interval)) {
        uint64_t before = sieve->history->gaps;
        count_gap(sieve, candidate);
        return query->gaps && sieve->history->gaps > before ? sieve->visit(sieve->context, version)
                                                            : 0;
    }
    if (query->gaps || !fits_window(sieve, version) || !fits_state(sieve, version) ||
        !fits_path(sieve, version))
        return 0;
    if (query->details || asks_who(query)) {
        TRY(add_details(sieve->history, candidate));
        if (!fits_who(query, version))
            return 0;
    }
    int successor = query->conditions & QUERY_DELETED ? find_successor(sieve, version) : 0;
    if (successor != 0)
        return MIN(successor, 0);
    return sieve->visit(sieve->context, version);
}

static struct search plan_search(struct sieve *sieve)
{
    const struct query *query = sieve->query;
    struct search search = {
        .history = sieve->history,
        .depth = query->depth,
        .window = sieve->window,
        .unwanted = ~sieve->types,
        .plan = query->plan,
        .visit = sift,
        .context = sieve,
    };
    if (query->conditions & QUERY_BY_ENDING)
        search.seek = SEEK_ENDS;
    else if (query->conditions & (QUERY_BEGAN | QUERY_WITHIN))
        search.seek = SEEK_BEGINS;
    else if (query->conditions & QUERY_THROUGHOUT)
        search.window.last = search.window.first;
    return search;
}

static int spend(void *context, struct candidate *candidate G_GNUC_UNUSED)
{
    uint64_t *budget = context;
    return (*budget)-- ? 0 : VISIT_STOP;
}

/* Where a window has more changes than the tree has files, it is quicker to read the tree. */
static int search_path(const struct sieve *sieve, const struct search *search)
{
    uint32_t conditions = sieve->query->conditions;
    if (search->seek == SEEK_LIVE || !(conditions & (QUERY_AT_FIRST | QUERY_AT_LAST)))
        return search_run(search);

    struct search instant = *search;
    instant.seek = SEEK_LIVE;
    instant.window.first = instant.window.last =
        conditions & QUERY_AT_FIRST ? sieve->window.first : sieve->window.last;

    struct index_reader *index;
    uint64_t budget;
    TRY(history_index(sieve->history, &index));
    TRY(index_estimate(index, INDEX_ALL, search->window, &budget));
    budget /= 4; /* half are of the other kind, and the tree would be read twice */
    struct search trial = instant;
    trial.visit = spend;
    trial.context = &budget;
    int larger = search_run(&trial);
    return larger < 0 ? larger : search_run(larger ? search : &instant);
}

/* Whether searching other paths of the set finds all that this one would. */
static bool is_covered(GHashTable *paths, const char *path, enum query_depth depth)
{
    g_autofree char *above = g_strdup(path);
    while (depth == DEPTH_ALL && *above) {
        path_go_up(above);
        if (g_hash_table_contains(paths, above))
            return true;
    }
    return false;
}

static int search_paths(const struct sieve *sieve, struct search *search)
{
    char **list = sieve->query->paths;
    search->path = "";
    if (!list || !*list)
        return search_path(sieve, search);

    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **path = list; *path; path++)
        g_hash_table_insert(paths, *path, path);
    for (char **path = list; *path; path++) {
        search->path = *path;
        if (g_hash_table_lookup(paths, *path) == path && !is_covered(paths, *path, search->depth))
            TRY(search_path(sieve, search));
    }
    return 0;
}

static int stop_at_gap(void *context, struct candidate *candidate)
{
    const struct sieve *sieve = context;
    uint64_t before = sieve->history->gaps;
    if (!interval_type(candidate->interval))
        count_gap(sieve, candidate);
    return sieve->history->gaps > before ? VISIT_STOP : 0;
}

/* A search of endpoints misses a gap that reaches out of the window, with those that it hides. */
static int look_for_wide_gap(struct sieve *sieve, struct search search)
{
    int64_t edge = search.seek == SEEK_BEGINS ? sieve->window.first : sieve->window.last;
    if (edge == TIME_DAWN || edge >= sieve->history->store->removed_until)
        return 0;
    search.seek = SEEK_LIVE;
    search.window = (struct window){edge, edge};
    search.visit = stop_at_gap;
    int result = search_paths(sieve, &search);
    return MIN(result, 0);
}

int query_visit(struct history *history, const struct query *query, version_visitor *visit,
                void *context)
{
    AUTO(patterns) excludes =
        query->excludes && *query->excludes ? patterns_new(query->excludes) : NULL;
    struct sieve sieve = {
        .history = history,
        .query = query,
        .window = {query->window.first, MIN(query->window.last, history->until)},
        .types = query->types ? query->types : ~type_bit(S_IFDIR),
        .excludes = excludes,
        .visit = visit,
        .context = context,
    };
    if (sieve.window.first > sieve.window.last)
        return 0;
    struct search search = plan_search(&sieve);
    uint64_t gaps = history->gaps;
    TRY(search_paths(&sieve, &search));
    if (search.seek == SEEK_LIVE || history->gaps > gaps || history->ignores_gaps)
        return 0;
    return look_for_wide_gap(&sieve, search);
}
