/* Answers `du`: (the paths, whether to add what each has held) -> DU_TYPE, those paths last. */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/claims.h"
#include "store/query.h"
#include "store/reclaim.h"
#include "store/survey.h"

static int add_child(void *children, const struct version *version)
{
    if (!g_hash_table_contains(children, version->path))
        g_hash_table_add(children, g_strdup(version->path));
    return 0;
}

/* Puts before each path every name that it has ever held. */
static int add_children(struct history *history, char ***paths)
{
    g_autoptr(GHashTable) children = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct query query = {WINDOW_ALL, *paths, DEPTH_CHILDREN, .types = TYPES_ALL};
    TRY(query_visit(history, &query, add_child, children));
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(children, NULL);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)names);
    g_strv_builder_addv(all, (const char **)*paths);
    g_strfreev(*paths);
    *paths = g_strv_builder_end(all);
    return 0;
}

static int add_size(void *sum, const struct version *version)
{
    *(uint64_t *)sum += version->state.content.size;
    return 0;
}

static int measure(struct call *call, char ***paths, bool each, GVariantBuilder *rows)
{
    TIDYING(call->store);
    AUTO(history) history = NULL;
    AUTO(judge) judge = NULL;
    AUTO(survey) survey = NULL;
    TRY(call_open_history(call, TIME_NEVER, &history));
    TRY(call_require_paths(call, history, *paths));
    if (each)
        TRY(add_children(history, paths));
    TRY(claims_judge_new(history, *paths, WINDOW_ALL, &judge));
    TRY(survey_take(history, &(struct survey_plan){judge, g_strv_length(*paths)}, &call->progress,
                    &survey));

    for (size_t i = 0; (*paths)[i]; i++) {
        uint64_t live = 0;
        struct query query = {{judge->now, judge->now}, (char *[]){(*paths)[i], NULL}};
        TRY(query_visit(history, &query, add_size, &live));
        g_variant_builder_add(rows, "(ttt^ay)", live, survey->bytes[i], survey->freed[i],
                              (*paths)[i]);
    }
    return 0;
}

int answer_du(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) list = NULL;
    g_auto(GStrv) paths = NULL;
    gboolean each;
    g_variant_get(arguments, "(@aayb)", &list, &each);
    TRY(paths_unpack(list, &paths));
    g_auto(GVariantBuilder) rows = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(DU_TYPE));
    TRY(measure(call, &paths, each, &rows));
    return call_reply(call, g_variant_builder_end(&rows));
}
