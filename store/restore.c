/* What `restore` has to do, and which instant it takes when it is given none. */
#include "lib/paths.h"
#include "lib/patterns.h"
#include "lib/sorter.h"
#include "store/compare.h"
#include "store/draft.h"
#include "store/query.h"
#include "store/reversal.h"

/* Deletions that lie further apart than this are not one job. */
#define PAUSE_MAX (60 * SECOND)

enum {
    SORT_MEMORY = 16 << 20
};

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

static int note_last_instant(void *context, const struct version *version)
{
    int64_t *last = context;
    *last = MAX(*last, version->end - 1);
    return 0;
}

/* Steps back from `*time` to the last instant at which the path had a version or a gap. */
static int step_to_version(struct history *history, const char *path, int64_t *time,
                           struct version *out)
{
    uint64_t gaps = history_gaps(history);
    TRY(version_or_none(history, path, *time, out));
    if (out->inode || history_gaps(history) > gaps)
        return 0;

    struct query query = {
        {TIME_DAWN, *time}, (char *[]){(char *)path, NULL}, DEPTH_ITSELF, .types = TYPES_ALL};
    *time = TIME_DAWN;
    TRY(query_visit(history, &query, note_last_instant, time));
    query.gaps = true;
    TRY(query_visit(history, &query, note_last_instant, time));
    if (*time == TIME_DAWN)
        return fail(-ENODATA, "history holds no earlier content of '%s'", path);
    return version_or_none(history, path, *time, out);
}

static int find_other_content(struct history *history, const struct version *present, int64_t *time)
{
    struct objects *objects = store_objects(history_store(history));
    const struct state *now = &present->state;
    for (struct version version = *present;;) {
        *time = version.begin - 1;
        TRY(step_to_version(history, present->path, time, &version));
        if (!version.inode)
            return 0;
        bool same = version.state.partial || S_ISDIR(version.state.mode);
        if (!same && type_bit(version.state.mode) == type_bit(now->mode))
            TRY(content_equal(objects, &version.state.content, &now->content, &same));
        if (!same)
            return 0;
    }
}

/*
 * A directory is emptied before it is removed. That job is the run of deletions that leads up to
 * its end, by its remover and by whichever process deleted the last file.
 */
struct emptying {
    int64_t first;     /* the earliest deletion of the run so far */
    int64_t last_save; /* of what the run deleted */
    uint32_t remover, emptier;
    bool has_emptier;
};

static int add_by_end(void *sorter, const struct version *version)
{
    return sorter_add(sorter, -version->end, bytes_of(version, sizeof *version));
}

static bool extend_run(struct emptying *run, const struct version *version)
{
    uint32_t pid = version->ended_by.pid;
    if (version->ending != ENDING_DELETED || version->end <= run->last_save ||
        (run->has_emptier && pid != run->emptier && pid != run->remover))
        return false;
    if (!run->has_emptier && !S_ISDIR(version->state.mode)) {
        run->emptier = pid;
        run->has_emptier = true;
    }
    run->first = version->end;
    run->last_save = MAX(run->last_save, version->begin);
    return true;
}

/* Takes in the deletions that came shortly before the run. VISIT_STOP once it is complete. */
static int extend_back(struct history *history, const char *path, struct emptying *run)
{
    int64_t first = run->first;
    AUTO(sorter) sorter = sorter_new(store_path(history_store(history)), SORT_MEMORY);
    struct query query = {{first - PAUSE_MAX, first - 1},
                          (char *[]){(char *)path, NULL},
                          .conditions = QUERY_ENDED,
                          .types = TYPES_ALL,
                          .details = true};
    TRY(query_visit(history, &query, add_by_end, sorter));
    TRY(sorter_rewind(sorter));

    struct bytes record;
    int taken;
    while ((taken = sorter_next(sorter, &(int64_t){0}, &record)) == 1) {
        struct version version;
        memcpy(&version, record.data, sizeof version);
        if (!extend_run(run, &version))
            return VISIT_STOP;
    }
    return taken ? taken : run->first == first;
}

static int find_before_emptying(struct history *history, const struct version *directory,
                                int64_t *time)
{
    struct emptying run = {directory->end, TIME_DAWN, directory->ended_by.pid};
    int result = 0;
    while (result == 0)
        result = extend_back(history, directory->path, &run);
    *time = run.first - 1;
    return MIN(result, 0);
}

int restore_instant(struct history *history, const char *path, int64_t *time)
{
    struct version last;
    *time = history_until(history);
    TRY(step_to_version(history, path, time, &last));
    bool live = last.inode && *time == history_until(history);
    if (!S_ISDIR(last.state.mode))
        return live ? find_other_content(history, &last, time) : 0;
    if (live)
        return fail(-EISDIR,
                    "'%s' is a directory that is still there; say with --at TIME how far "
                    "back to take it",
                    *path ? path : ".");
    return last.ending == ENDING_DELETED ? find_before_emptying(history, &last, time) : 0;
}
