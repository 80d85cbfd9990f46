/* Answers `query`: (the query, whether only to count, whether to explain) -> ROWS, or "t". */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/query.h"

#include <inttypes.h>

enum {
    ROWS_BETWEEN_CHECKS = 1 << 16
};

struct listing {
    struct call *call;
    bool details;
    uint64_t count;
};

static int send_row(void *context, const struct version *version)
{
    struct listing *listing = context;
    return call_row(listing->call, version, listing->details);
}

static int count_row(void *context, const struct version *version G_GNUC_UNUSED)
{
    struct listing *listing = context;
    return ++listing->count % ROWS_BETWEEN_CHECKS ? 0 : call_check(listing->call);
}

static int explain(struct call *call, const struct cost *cost)
{
    g_autoptr(GString) methods = g_string_new(NULL);
    for (enum plan plan = PLAN_MRST; plan < PLANS; plan++) {
        if (cost->plans[plan] > 0)
            g_string_append_printf(methods, "%s%s", methods->len ? " + " : "", plan_names[plan]);
        if (cost->plans[plan] > 1)
            g_string_append_printf(methods, " (%" PRIu64 " times)", cost->plans[plan]);
    }
    return call_note(call,
                     "method %s; read %" PRIu64 " nodes, %" PRIu64 " blocks, %" PRIu64
                     " bytes, %" PRIu64 " intervals",
                     methods->len ? methods->str : "none", cost->nodes, cost->blocks, cost->bytes,
                     cost->rows);
}

int answer_query(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) packed = NULL;
    gboolean only_count, explained;
    g_variant_get(arguments, "(@" QUERY_TYPE "bb)", &packed, &only_count, &explained);

    AUTO_QUERY query = {0};
    AUTO(history) history = NULL;
    TRY(query_unpack(packed, &query));
    TRY(call_open_history(call, query.window.last, &history));
    TRY(call_require_paths(call, history, query.paths));

    struct listing listing = {call, query.details};
    if (only_count) {
        TRY(query_visit(history, &query, count_row, &listing));
        TRY(call_reply(call, g_variant_new_uint64(listing.count)));
    } else {
        TRY(query_visit_sorted(history, &query, send_row, &listing));
    }
    TRY(call_note_gaps(call, history));
    return explained ? explain(call, history_cost(history)) : 0;
}
