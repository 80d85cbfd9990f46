#include "store/claims.h"

#include "lib/paths.h"
#include "store/judge.h"
#include "store/query.h"
#include "store/search.h"

/* How long a path may be absent while its file is being replaced. */
static const int64_t REPLACEMENT_MAX = 5 * SECOND;

enum {
    FOLLOWED_MAX = 1 << 17
};

struct claim {
    uint32_t request;
    int64_t until; /* it is on the versions that began before this */
};

/* A stretch in which a path held one file, or its replacements. It lasts until the next one. */
struct life {
    int64_t begin;
    GArray *claims; /* or NULL */
};

struct claimed {
    GArray *requests; /* those that name this very path */
    GArray *lives;    /* NULL unless it is an earlier name */
};

/* A path to search for renames, in the time that a request has newly claimed. */
struct lead {
    uint32_t request;
    struct window window;
    char path[];
};

struct claims {
    struct judge judge;
    struct window window;
    GHashTable *paths; /* of struct claimed */

    /* While the claims are being found. */
    struct history *history;
    GQueue leads;
    const struct lead *lead;
    GHashTable *followed; /* for this lead: the `struct window` last followed, by path */
};

static void life_clear(void *life)
{
    g_clear_pointer(&((struct life *)life)->claims, g_array_unref);
}

static void claimed_free(void *pointer)
{
    struct claimed *claimed = pointer;
    g_array_unref(claimed->requests);
    g_clear_pointer(&claimed->lives, g_array_unref);
    g_free(claimed);
}

static struct claimed *claimed_at(struct claims *claims, const char *path)
{
    struct claimed *claimed = g_hash_table_lookup(claims->paths, path);
    if (!claimed) {
        claimed = g_new(struct claimed, 1);
        *claimed = (struct claimed){g_array_new(false, false, sizeof(uint32_t))};
        g_hash_table_insert(claims->paths, g_strdup(path), claimed);
    }
    return claimed;
}

static struct life *life_at(const struct claimed *claimed, int64_t time)
{
    guint low = 0;
    for (guint high = claimed->lives ? claimed->lives->len : 0; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(claimed->lives, struct life, middle).begin <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(claimed->lives, struct life, low - 1) : NULL;
}

struct biography {
    struct history *history;
    GArray *lives;
    struct version last;
};

static int is_replacement(struct history *history, const struct version *before,
                          const struct version *after, bool *is)
{
    *is = before->ending != ENDING_RENAMED && before->end == after->begin;
    if (*is || after->begin - REPLACEMENT_MAX > before->end || !after->by.pid ||
        after->by.pid != before->ended_by.pid)
        return 0;
    uint32_t links;
    TRY(history_links(history, before->inode, after->begin + REPLACEMENT_MAX, &links));
    *is = before->ending == ENDING_DELETED || links == 0;
    return 0;
}

static int add_to_life(void *context, struct candidate *candidate)
{
    struct biography *biography = context;
    struct version *version = &candidate->version;
    bool goes_on = false;
    TRY(version_detail(biography->history, candidate->stay, candidate->entry, version));
    if (biography->lives->len > 0)
        TRY(is_replacement(biography->history, &biography->last, version, &goes_on));
    if (!goes_on)
        g_array_append_vals(biography->lives, &(struct life){version->begin}, 1);
    biography->last = *version;
    return 0;
}

static int find_lives(struct history *history, const char *path, struct claimed *claimed)
{
    claimed->lives = g_array_new(false, false, sizeof(struct life));
    g_array_set_clear_func(claimed->lives, life_clear);
    return search_run(&(struct search){history, path, DEPTH_ITSELF, WINDOW_ALL,
                                       .visit = add_to_life,
                                       &(struct biography){history, claimed->lives}});
}

static void add_lead(struct claims *claims, uint32_t request, const char *path,
                     struct window window)
{
    size_t size = strlen(path) + 1;
    struct lead *lead = g_malloc(sizeof *lead + size);
    *lead = (struct lead){request, window};
    memcpy(lead->path, path, size);
    g_queue_push_tail(&claims->leads, lead);
}

static struct claim *claim_of(struct life *life, uint32_t request)
{
    if (!life->claims)
        life->claims = g_array_new(false, false, sizeof(struct claim));
    /* The leads of one request are all followed before the next one's. */
    GArray *list = life->claims;
    if (!list->len || g_array_index(list, struct claim, list->len - 1).request != request)
        g_array_append_vals(list, &(struct claim){request, life->begin}, 1);
    return &g_array_index(list, struct claim, list->len - 1);
}

/* Claims the path that a place had just before `time`, if it lost that path then. */
static int claim_source(struct claims *claims, const struct place *place, int64_t time)
{
    /* Without even a gap there, its directory may be gone too. */
    struct entry entry;
    int found = history_entry(claims->history, place->dir, place->name, time - 1, &entry);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    AUTO(stay) stay = NULL;
    TRY(stay_at(claims->history, place->dir, time - 1, &stay));
    g_autofree char *path = g_strconcat(stay->prefix, place->name, NULL);
    const struct lead *lead = claims->lead;
    if (MIN(stay->to, place->end) != time ||
        (path_below(lead->path, path) && lead->window.first < time))
        return 0;

    struct claimed *claimed = claimed_at(claims, path);
    if (!claimed->lives)
        TRY(find_lives(claims->history, path, claimed));
    struct life *life = life_at(claimed, time - 1);
    struct claim *claim = life ? claim_of(life, lead->request) : NULL;
    if (claim && claim->until < time) {
        add_lead(claims, lead->request, path, (struct window){claim->until, time - 1});
        claim->until = time;
    }
    return 0;
}

/* All the versions of one place in one stay have the same origin. */
static void note_followed(struct claims *claims, const char *path, struct window window)
{
    if (g_hash_table_size(claims->followed) >= FOLLOWED_MAX)
        g_hash_table_remove_all(claims->followed);
    g_hash_table_insert(claims->followed, g_strdup(path), g_memdup2(&window, sizeof window));
}

static int follow_version(void *context, struct candidate *candidate)
{
    struct claims *claims = context;
    struct history *history = claims->history;
    const struct version *version = &candidate->version;
    const struct window *followed = g_hash_table_lookup(claims->followed, version->path);
    if (!interval_type(candidate->interval) ||
        (followed && window_holds(*followed, version->begin)))
        return 0;
    struct entry entry;
    struct place place;
    TRY(history_indexed_entry(history, candidate->interval, &entry));
    TRY(history_place_of_entry(history, &entry, &place));

    note_followed(claims, version->path,
                  stay_window(candidate->stay, (struct window){place.begin, place.end - 1}));

    /* What lies beneath the lead's path has moved with it, and is claimed with it. */
    if (place.begin < candidate->stay->from && g_str_equal(version->path, claims->lead->path))
        TRY(claim_source(claims, &place, candidate->stay->from));
    struct place source;
    int found = history_place_before(history, &place, &source);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    return claim_source(claims, &source, source.end);
}

static int follow_request(struct claims *claims, uint32_t request, const char *path)
{
    g_array_append_val(claimed_at(claims, path)->requests, request);
    if (*path)
        add_lead(claims, request, path, WINDOW_ALL);
    while (claims->leads.length > 0) {
        g_autofree struct lead *lead = g_queue_pop_head(&claims->leads);
        g_autoptr(GHashTable) followed =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        claims->lead = lead;
        claims->followed = followed;
        TRY(search_run(&(struct search){claims->history, lead->path, DEPTH_ALL, lead->window,
                                        .visit = follow_version, claims}));
    }
    return 0;
}

static void add_requests(const struct claimed *claimed, int64_t begin, GArray *requests)
{
    g_array_append_vals(requests, claimed->requests->data, claimed->requests->len);
    const struct life *life = life_at(claimed, begin);
    for (guint i = 0; life && life->claims && i < life->claims->len; i++) {
        const struct claim *claim = &g_array_index(life->claims, struct claim, i);
        if (begin < claim->until)
            g_array_append_val(requests, claim->request);
    }
}

static int condemn(struct judge *judge, struct history *history G_GNUC_UNUSED,
                   const struct version *version, GArray *requests)
{
    const struct claims *claims = (struct claims *)judge;
    if (!window_meets(claims->window, version->begin, version->end))
        return 0;
    for (g_autofree char *path = g_strdup(version->path);;) {
        const struct claimed *claimed = g_hash_table_lookup(claims->paths, path);
        if (claimed)
            add_requests(claimed, version->begin, requests);
        if (!*path)
            return 0;
        path_go_up(path);
    }
}

static void free_claims(struct judge *judge)
{
    struct claims *claims = (struct claims *)judge;
    g_queue_clear_full(&claims->leads, g_free);
    g_hash_table_unref(claims->paths);
    g_free(claims);
}

int claims_judge_new(struct history *history, char *const *paths, struct window window,
                     struct judge **out)
{
    struct claims *claims = g_new(struct claims, 1);
    *claims = (struct claims){
        .judge = {history_until(history), NULL, condemn, free_claims},
        .window = window,
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, claimed_free),
        .history = history,
    };
    AUTO(judge) judge = &claims->judge;
    for (uint32_t i = 0; paths[i]; i++)
        TRY(follow_request(claims, i, paths[i]));
    claims->history = NULL;
    *out = g_steal_pointer(&judge);
    return 0;
}
