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

/* Whether the path comes back with a directory above it. `instants` has those, by their paths. */
static int comes_along(struct history *history, GHashTable *instants, const char *path, bool *comes)
{
    g_autofree char *above = g_strdup(path);
    const int64_t *time;
    while (!(time = g_hash_table_lookup(instants, above)) && *above)
        path_go_up(above);
    struct version then = {0};
    if (time)
        TRY(version_or_none(history, path, *time, &then));
    *comes = then.inode || g_hash_table_contains(instants, path);
    return 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int restore_each(struct revert *revert, const struct query *query)
{
    struct history *history = revert_history(revert);
    g_autoptr(GHashTable) instants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    qsort(query->paths, g_strv_length(query->paths), sizeof *query->paths, compare_paths);
    for (char **path = query->paths; *path; path++) {
        bool comes;
        TRY(comes_along(history, instants, *path, &comes));
        if (comes)
            continue;
        int64_t time;
        TRY(restore_instant(history, *path, &time));
        g_hash_table_insert(instants, *path, g_memdup2(&time, sizeof time));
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
    TRY(call_note_gaps(call, history_gaps(history)));
    return revert_run(revert);
}
