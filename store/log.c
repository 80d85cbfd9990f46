#include "store/log.h"

#include "lib/paths.h"
#include "store/draft.h"
#include "store/lineage.h"
#include "store/query.h"

struct logging {
    struct history *history;
    const struct log *log;
    struct sorted *sorted;
    GHashTable *paths;  /* that the file or directory has had */
    GHashTable *latest; /* the state last shown for each file, by what follows one of `paths` */
    version_visitor *visit;
    void *context;
    GString *last_path; /* of the version last shown */
    int64_t last_begin;
};

/* A directory may have come to lie under a path that it had before, and then be found twice. */
static int show_once(void *context, const struct version *version)
{
    struct logging *logging = context;
    if (version->begin == logging->last_begin &&
        g_str_equal(version->path, logging->last_path->str))
        return 0;
    logging->last_begin = version->begin;
    g_string_assign(logging->last_path, version->path);
    return logging->visit(logging->context, version);
}

static int gather(void *context, const char *path, struct window window)
{
    struct logging *logging = context;
    g_hash_table_add(logging->paths, g_strdup(path));
    struct query query = {window, (char *[]){(char *)path, NULL},
                          .details = logging->log->details || logging->log->distinct};
    return query_visit(logging->history, &query, sorted_add, logging->sorted);
}

static const char *lasting_name(const struct logging *logging, const char *path)
{
    g_autofree char *above = g_strdup(path);
    while (*above && !g_hash_table_contains(logging->paths, above))
        path_go_up(above);
    return path + strlen(above);
}

static int show_if_distinct(void *context, const struct version *version)
{
    struct logging *logging = context;
    const struct state *state = &version->state;
    const char *name = lasting_name(logging, version->path);
    const struct state *latest = g_hash_table_lookup(logging->latest, name);

    bool same = false;
    if (latest && !((latest->mode ^ state->mode) & S_IFMT) && latest->device == state->device)
        TRY(content_equal(store_objects(history_store(logging->history)), &latest->content,
                          &state->content, &same));
    g_hash_table_insert(logging->latest, g_strdup(name), g_memdup2(state, sizeof *state));
    return same ? 0 : show_once(logging, version);
}

int log_visit(struct history *history, const struct log *log, version_visitor *visit, void *context)
{
    AUTO(sorted) sorted = sorted_new(history_store(history), log->details || log->distinct);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GString) last_path = g_string_new(NULL);
    struct logging logging = {history, log, sorted, paths, latest, visit, context, last_path};

    TRY(log->follow ? lineage_visit(history, log->path, gather, &logging)
                    : gather(&logging, log->path, WINDOW_ALL));
    return sorted_visit(sorted, log->distinct ? show_if_distinct : show_once, &logging);
}
