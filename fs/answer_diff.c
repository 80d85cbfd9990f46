/*
 * Answers `diff`: (the query, a `diff_form`, whether all is text) -> DATA, of whole lines of a
 * patch or of whole summaries.
 */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/patch.h"

enum {
    FRAME_SIZE = 64 << 10
};

struct diffing {
    struct call *call;
    struct history *history;
    enum diff_form form;
    struct patch patch;
    GString *held;
};

static int drain(void *context)
{
    struct diffing *diffing = context;
    GString *held = diffing->held;
    TRY(held->len ? call_send(diffing->call, FRAME_DATA, bytes_of(held->str, held->len))
                  : call_check(diffing->call));
    g_string_truncate(held, 0);
    return 0;
}

static int add_difference(void *context, const struct difference *difference)
{
    struct diffing *diffing = context;
    struct patch_counts counts = {0};
    char status;
    TRY(diffing->form == DIFF_NAMES
            ? difference_find_status(diffing->history, difference, &status)
            : difference_status(diffing->patch.objects, difference, &status));
    if (!status)
        return 0;
    if (diffing->form != DIFF_NAMES)
        TRY(patch_add(&diffing->patch, difference, &counts));
    if (diffing->form != DIFF_PATCH)
        diff_summary_pack(diffing->held,
                          &(struct diff_summary){difference->path, status, counts.added,
                                                 counts.removed, counts.binary});
    return diffing->held->len < FRAME_SIZE ? 0 : drain(diffing);
}

int answer_diff(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) packed = NULL;
    uint32_t form;
    gboolean all_text;
    g_variant_get(arguments, "(@" QUERY_TYPE "ub)", &packed, &form, &all_text);

    AUTO_QUERY query = {0};
    AUTO(history) history = NULL;
    TRY(query_unpack(packed, &query));
    TRY(call_open_query(call, &query, &history));
    query.details = form != DIFF_NAMES;

    g_autoptr(GString) held = g_string_new(NULL);
    struct diffing diffing = {
        .call = call,
        .history = history,
        .form = form,
        .patch = {store_objects(call->store), all_text, form == DIFF_PATCH ? held : NULL, drain,
                  &diffing},
        .held = held,
    };
    TRY(compare_visit(history, &query, add_difference, &diffing));
    TRY(drain(&diffing));
    return call_note_gaps(call, history_gaps(history));
}
