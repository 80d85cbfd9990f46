/* Answers `query`: (the query, whether only to count, whether to explain) -> ROWS, or "t". */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/query.h"

#include <inttypes.h>

enum {
    ROWS_BETWEEN_CHECKS = 1 << 16
};

struct tally {
    struct call *call;
    uint64_t count;
};

static int count_row(void *context, const struct version *version G_GNUC_UNUSED)
{
    struct tally *tally = context;
    return ++tally->count % ROWS_BETWEEN_CHECKS ? 0 : call_check(tally->call);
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
    TRY(call_open_query(call, &query, &history));

    struct tally tally = {call};
    AUTO(sorted) sorted = only_count ? NULL : sorted_new(call->store, query.details);
    TRY(sorted ? query_visit(history, &query, sorted_add, sorted)
               : query_visit(history, &query, count_row, &tally));

    /* The reader may stall, and an open history keeps saves from resuming after a full disk. */
    uint64_t gaps = history_gaps(history);
    struct cost cost = *history_cost(history);
    g_clear_pointer(&history, history_close);

    TRY(sorted ? sorted_visit(sorted, call_row, &(struct row_sink){call, query.details})
               : call_reply(call, g_variant_new_uint64(tally.count)));
    TRY(call_note_gaps(call, gaps));
    return explained ? explain(call, &cost) : 0;
}
