/* Which instant `restore` takes when it is given none. */
#include "lib/sorter.h"
#include "store/draft.h"
#include "store/query.h"
#include "store/reversal.h"

/* Deletions that lie further apart than this are not one job. */
#define PAUSE_MAX (60 * SECOND)

enum {
    SORT_MEMORY = 16 << 20
};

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
        return fail(-ENODATA,
                    "history holds no earlier content of '%s'; to take an instant, give --at TIME",
                    path);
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
