/* Answers `log`: (the path, whether to follow it, only distinct versions, with details) -> ROWS. */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/log.h"

int answer_log(struct call *call, GVariant *arguments)
{
    g_autofree char *path = NULL;
    gboolean follow, distinct, details;
    g_variant_get(arguments, "(^aybbb)", &path, &follow, &distinct, &details);

    AUTO(history) history = NULL;
    TRY(path_check(path));
    TRY(call_open_history(call, TIME_NEVER, &history));
    TRY(call_require_paths(call, history, (char *[]){path, NULL}));
    TRY(log_visit(history, &(struct log){path, follow, distinct, details}, call_row,
                  &(struct row_sink){call, details}));
    return call_note_gaps(call, history_gaps(history));
}
