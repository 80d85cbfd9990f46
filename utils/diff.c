/* pastfs diff: how the tree at one instant differs from the tree at another. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/diff_printer.h"
#include "utils/globs.h"

static int read_window(struct client *client, const char *text, struct window *out)
{
    struct time_reading reading;
    int64_t now;
    TRY(client_parse_window(client, text, &reading));
    TRY(client_now(client, &now));
    *out = reading.window;
    if (reading.lone && out->first == out->last)
        out->last = now;
    else if (reading.lone)
        out->first--; /* what was saved at its first instant belongs to the day */
    return 0;
}

/* Returns 1 if anything differs. */
static int print_answer(struct client *client, struct diff_printer *printer)
{
    for (bool differs = false;; differs = true) {
        struct frame frame;
        TRY(client_next(client, &frame));
        if (frame.type == FRAME_STATUS)
            return diff_printer_finish(printer) ?: differs;
        if (frame.type != FRAME_DATA)
            return frame_unexpected(&frame);
        TRY(diff_printer_add(printer, frame.body));
    }
}

static int run(char **argv)
{
    gboolean names = false, stat = false, all_text = false, nul = false;
    g_autofree char *store = NULL;
    AUTO_QUERY query = {0};
    const GOptionEntry options[] = {
        {"name-status", 0, 0, G_OPTION_ARG_NONE, &names, "Print only A, D, M or T, and the path"},
        {"stat", 0, 0, G_OPTION_ARG_NONE, &stat, "Print only how many lines came and went"},
        {"text", 'a', 0, G_OPTION_ARG_NONE, &all_text, "Take binary files for text"},
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &query.excludes,
         "Leave out what matches, as in .gitignore", "GLOB"},
        {"null", '0', 0, G_OPTION_ARG_NONE, &nul, "End the rows of those two with NUL"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&diff_command, argv, &(struct syntax){options, &store, NULL, 1, ANY_NUMBER},
                      &operands));
    if (names && stat)
        return bad_usage("give only one of --name-status and --stat");
    if (nul && !names && !stat)
        return bad_usage("-0 is for --name-status and --stat; a patch has no rows");
    enum diff_form form = names ? DIFF_NAMES : (stat ? DIFF_COUNTS : DIFF_PATCH);

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, operands + 1, &place));
    TRY(client_open(place, &client));
    TRY(read_window(client, operands[0], &query.window));
    TRY(query_locate(&query, place));
    TRY(client_begin(client, "diff",
                     g_variant_new("(@" QUERY_TYPE "ub)", query_pack(&query), form, all_text)));

    AUTO(diff_printer) printer = diff_printer_new(form, nul);
    int result = print_answer(client, printer);
    return result == -EPIPE ? 1 : result;
}

const struct command diff_command = {
    .name = "diff",
    .synopsis = "WINDOW [PATH...]",
    .summary = "Show how the tree changed between two instants, as a patch",
    .help =
        "A..B compares the tree at A with the tree at B. A lone day covers that day, and a lone\n"
        "instant is compared with now. The status is 0 if nothing differs, 1 if something does,\n"
        "and 2 on failure.\n"
        "\n"
        "Examples:\n"
        "  pastfs diff '10 minutes ago' todo.txt\n"
        "  pastfs diff yesterday --stat\n"
        "  pastfs diff 14:00..14:30 | patch -R -p1\n",
    .run = run,
    .failure_status = 2,
};
