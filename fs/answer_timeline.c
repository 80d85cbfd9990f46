/* Answers `timeline`: (the query, how often a step starts, its width) -> an array of STEP_TYPE. */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/timeline.h"

static int add_step(void *builder, const struct step_counts *counts)
{
    g_variant_builder_add(builder, "(tttt^ay)", counts->began, counts->ended, counts->live,
                          counts->bytes, counts->program);
    return 0;
}

int answer_timeline(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) packed = NULL;
    struct steps steps;
    g_variant_get(arguments, "(@" QUERY_TYPE "xx)", &packed, &steps.every, &steps.width);

    AUTO_QUERY query = {0};
    TRY(query_unpack(packed, &query));
    steps.window = query.window;
    if (steps.every <= 0 || steps.width <= 0 || steps_count(&steps) > STEPS_MAX)
        return fail(-EINVAL, "the steps are malformed");

    AUTO(history) history = NULL;
    TRY(call_open_query(call, &query, &history));
    g_autoptr(GVariantBuilder) builder = g_variant_builder_new(G_VARIANT_TYPE("a" STEP_TYPE));
    TRY(timeline_visit(history, &query, &steps, add_step, builder));
    TRY(call_reply(call, g_variant_builder_end(builder)));
    return call_note_gaps(call, history_gaps(history));
}
