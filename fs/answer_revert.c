/*
 * "restore" (a query for its paths and excludes, the time or TIME_NEVER, whether only to tell) and
 * "undo" (the query, whether only to tell). Both reply as fs/revert.h says.
 */
#include "fs/revert.h"
#include "lib/paths.h"

static int restore_at(struct revert *revert, const struct query *query, const char *path,
                      int64_t time)
{
    TRY(revert_report(revert, REVERT_INSTANT, path, time, 0));
    return restore_visit(revert_history(revert), query, time, revert_add, revert);
}

static bool is_beneath_another(char *const *paths, const char *path)
{
    for (; *paths; paths++) {
        const char *rest = path_below(*paths, path);
        if (rest && *rest)
            return true;
    }
    return false;
}

static int restore_each(struct revert *revert, const struct query *query)
{
    for (char **path = query->paths; *path; path++) {
        if (is_beneath_another(query->paths, *path))
            continue;
        int64_t time;
        TRY(restore_instant(revert_history(revert), *path, &time));
        struct query one = {.paths = (char *[]){*path, NULL}, .excludes = query->excludes};
        TRY(restore_at(revert, &one, *path, time));
    }
    return 0;
}

static int begin(struct call *call, GVariant *packed, bool dry_run, struct query *query,
                 struct revert **out)
{
    TRY(query_unpack(packed, query));
    if (!*query->paths)
        return -EPROTO;
    if (!dry_run && call->mount && mount_is_read_only(call->mount))
        return fail(-EROFS, "the store is mounted read-only; pastfs export can copy files out");
    TRY(revert_begin(call, query->paths, dry_run, out));
    return call_require_paths(call, revert_history(*out), query->paths);
}

int answer_restore(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) packed = NULL;
    int64_t time;
    gboolean dry_run;
    g_variant_get(arguments, "(@" QUERY_TYPE "xb)", &packed, &time, &dry_run);

    AUTO_QUERY query = {0};
    AUTO(revert) revert = NULL;
    TRY(begin(call, packed, dry_run, &query, &revert));
    if (time == TIME_NEVER)
        TRY(restore_each(revert, &query));
    else
        TRY(restore_at(revert, &query, "", MIN(time, history_until(revert_history(revert)))));
    return revert_run(revert);
}

int answer_undo(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) packed = NULL;
    gboolean dry_run;
    g_variant_get(arguments, "(@" QUERY_TYPE "b)", &packed, &dry_run);

    AUTO_QUERY query = {0};
    AUTO(revert) revert = NULL;
    TRY(begin(call, packed, dry_run, &query, &revert));
    struct history *history = revert_history(revert);
    TRY(revert_report(revert, REVERT_UNDOES, "", query.window.first,
                      MIN(query.window.last, history_until(history))));
    TRY(undo_visit(history, &query, revert_add, revert));
    TRY(call_note_gaps(call, history));
    return revert_run(revert);
}
