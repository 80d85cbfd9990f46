/* What `restore` has to do. */
#include "lib/paths.h"
#include "lib/patterns.h"
#include "store/compare.h"
#include "store/draft.h"
#include "store/query.h"
#include "store/reversal.h"

int version_or_none(struct history *history, const char *path, int64_t time, struct version *out)
{
    int found = history_at(history, path, time, out);
    if (found != -ENOENT)
        return found;
    *out = (struct version){0};
    return 0;
}

int states_alike(struct store *store, const struct state *a, const struct state *b, bool *alike)
{
    *alike = a->mode == b->mode && a->uid == b->uid && a->gid == b->gid && a->device == b->device &&
             (S_ISDIR(a->mode) || timespec_equal(a->mtime, b->mtime));
    if (*alike)
        TRY(content_equal(store_objects(store), &a->xattrs, &b->xattrs, alike));
    return *alike ? content_equal(store_objects(store), &a->content, &b->content, alike) : 0;
}

struct restoring {
    struct history *history;
    char **paths;
    int64_t time;
    GString *parent; /* of the difference before */
    reversal_visitor *visit;
    void *context;
    struct patterns *excludes; /* or NULL */
};

/* Offers a directory that no comparison shows: the top, or one that needs only its mtime back. */
static int offer_directory(const struct restoring *restoring, const char *path)
{
    struct version wanted, present;
    TRY(version_or_none(restoring->history, path, restoring->time, &wanted));
    if (!S_ISDIR(wanted.state.mode) || (*path && wanted.end <= history_until(restoring->history)))
        return 0;
    TRY(history_at(restoring->history, path, history_until(restoring->history), &present));
    return restoring->visit(restoring->context,
                            &(struct reversal){path, restoring->time, &wanted, &present});
}

static int offer_parent(const struct restoring *restoring, const char *path)
{
    g_autofree char *parent = path_parent(path);
    if (g_str_equal(parent, restoring->parent->str))
        return 0;
    g_string_assign(restoring->parent, parent);
    for (char **root = restoring->paths; *root; root++)
        if (path_below(*root, parent))
            return offer_directory(restoring, parent);
    return 0;
}

static int stop_at_excluded(void *excludes, const struct version *version)
{
    return patterns_match(excludes, version->path, S_ISDIR(version->state.mode)) ? VISIT_STOP : 0;
}

/* VISIT_STOP if the path is a directory that has to stay, for what is excluded beneath it. */
static int find_excluded(const struct restoring *restoring, const struct version *present)
{
    if (!restoring->excludes || !S_ISDIR(present->state.mode))
        return 0;
    int64_t now = history_until(restoring->history);
    struct query query = {{now, now}, (char *[]){(char *)present->path, NULL}, .types = TYPES_ALL};
    return query_visit(restoring->history, &query, stop_at_excluded, restoring->excludes);
}

static int offer_difference(void *context, const struct difference *difference)
{
    const struct restoring *restoring = context;
    const char *path = difference->path;
    struct reversal reversal = {path, restoring->time, difference->before, difference->after};
    int stays = reversal.wanted ? 0 : find_excluded(restoring, reversal.present);
    if (stays != 0)
        return MIN(stays, 0);

    struct version directory;
    if (reversal.wanted && S_ISDIR(reversal.wanted->state.mode)) {
        TRY(history_at(restoring->history, path, restoring->time, &directory));
        reversal.wanted = &directory; /* with the mtime that it had then */
    }
    bool pruned = false;
    if (!reversal.wanted && history_gaps(restoring->history))
        TRY(history_pruned(restoring->history, path, restoring->time, &pruned));
    reversal.obstacle = pruned ? OBSTACLE_PRUNED : OBSTACLE_NONE;
    TRY(restoring->visit(restoring->context, &reversal));
    return offer_parent(restoring, path);
}

/* Offers a path that is in a gap then and absent now, which is no difference. */
static int offer_if_lost(const struct restoring *restoring, const char *path)
{
    bool pruned;
    struct version present;
    TRY(history_pruned(restoring->history, path, restoring->time, &pruned));
    TRY(version_or_none(restoring->history, path, history_until(restoring->history), &present));
    if (!pruned || present.inode)
        return 0;
    return restoring->visit(
        restoring->context,
        &(struct reversal){.path = path, .time = restoring->time, .obstacle = OBSTACLE_PRUNED});
}

static int offer_gap(void *context, const struct version *gap)
{
    const struct restoring *restoring = context;
    if (g_strv_contains((const char *const *)restoring->paths, gap->path))
        return 0;
    return offer_if_lost(restoring, gap->path);
}

int restore_visit(struct history *history, const struct query *asked, int64_t time,
                  reversal_visitor *visit, void *context)
{
    g_autoptr(GString) parent = g_string_new(NULL);
    AUTO(patterns) excludes =
        asked->excludes && *asked->excludes ? patterns_new(asked->excludes) : NULL;
    struct restoring restoring = {history, asked->paths, time, parent, visit, context, excludes};
    struct query query = {
        .window = {time, history_until(history)},
        .paths = asked->paths,
        .types = TYPES_ALL,
        .excludes = asked->excludes,
        .details = true,
    };
    TRY(compare_visit(history, &query, offer_difference, &restoring));
    for (char **path = query.paths; *path; path++) {
        TRY(offer_directory(&restoring, *path));
        TRY(offer_if_lost(&restoring, *path));
    }
    query.window.last = time;
    query.gaps = true;
    return history_gaps(history) ? query_visit(history, &query, offer_gap, &restoring) : 0;
}
