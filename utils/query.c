/* pastfs query: the versions that were live during a window. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/filters.h"
#include "utils/globs.h"
#include "utils/printer.h"

#include <stdio.h>

struct choices {
    gboolean count, json, paths, relative, nul, explain;
};

static int parse_plan(const char *name, enum plan *out)
{
    for (*out = 0; *out < PLANS; ++*out)
        if (g_ascii_strcasecmp(name, plan_names[*out]) == 0)
            return 0;
    return bad_usage("--index takes auto, mrst, epi, both or scan, and not '%s'", name);
}

static int begin_query(struct client *client, const struct query *query,
                       const struct choices *choices)
{
    return client_begin(
        client, "query",
        g_variant_new("(@" QUERY_TYPE "bb)", query_pack(query), choices->count, choices->explain));
}

static int print_count(struct client *client, const struct query *query,
                       const struct choices *choices)
{
    g_autoptr(GVariant) count = NULL;
    TRY(begin_query(client, query, choices));
    TRY(client_finish(client, "t", &count));
    printf("%" G_GUINT64_FORMAT "\n", g_variant_get_uint64(count));
    return 0;
}

static int print_rows(struct client *client, const struct place *place, struct query *query,
                      const struct choices *choices)
{
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    g_autofree char *here = NULL;
    if (choices->paths)
        TRY(place_mounted(place, &mount, &root));
    else if (choices->relative)
        TRY(place_working_directory(place, &here));

    AUTO(printer) printer = printer_new(&(struct row_style){
        .form = choices->json ? ROWS_JSON : (choices->paths ? ROWS_PATHS : ROWS_TEXT),
        .nul = choices->nul,
        .enders = query->conditions & QUERY_BY_ENDING,
        .relative_to = here,
        .mount = mount,
        .root = root,
    });
    query->details = printer_needs_details(printer);
    TRY(begin_query(client, query, choices));
    TRY(client_rows(client, printer_row, printer));
    return printer_flush(printer);
}

static int run(char **argv)
{
    struct choices choices = {0};
    g_autofree char *store = NULL;
    g_autofree char *plan = NULL;
    const GOptionEntry options[] = {
        {"count", 0, 0, G_OPTION_ARG_NONE, &choices.count, "Print only the number of rows"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &choices.json, "Print JSON Lines, with every detail"},
        {"paths", 0, 0, G_OPTION_ARG_NONE, &choices.paths, "Print a path that opens each version"},
        {"relative", 0, 0, G_OPTION_ARG_NONE, &choices.relative,
         "Give paths from the working directory"},
        {"null", '0', 0, G_OPTION_ARG_NONE, &choices.nul, "End rows with NUL, and escape nothing"},
        {"index", 0, 0, G_OPTION_ARG_FILENAME, &plan, "Search by auto, mrst, epi, both or scan",
         "METHOD"},
        {"explain", 0, 0, G_OPTION_ARG_NONE, &choices.explain, "Report what the search read"},
        {0},
    };
    AUTO_QUERY query = {0};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&query_command, argv,
                      &(struct syntax){options, &store, filters_group(&query), 1, ANY_NUMBER},
                      &operands));
    if (choices.count + choices.json + choices.paths > 1)
        return bad_usage("give only one of --count, --json and --paths");
    if (plan)
        TRY(parse_plan(plan, &query.plan));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    struct time_reading reading;
    TRY(place_find(store, operands + 1, &place));
    TRY(client_open(place, &client));
    TRY(client_parse_window(client, operands[0], &reading));
    query.window = reading.window;
    TRY(query_locate(&query, place));
    return choices.count ? print_count(client, &query, &choices)
                         : print_rows(client, place, &query, &choices);
}

const struct command query_command = {
    .name = "query",
    .synopsis = "WINDOW [PATH...]",
    .summary = "List the versions that were live during a window",
    .help = "A WINDOW is A..B, A.., ..B, a day or one instant. PATH defaults to the working\n"
            "directory. Into a pipe, a row is begin, end, type, size and path, between tabs.\n"
            "\n"
            "Examples:\n"
            "  pastfs query '1 hour ago..now' --began\n"
            "  pastfs query 'yesterday 14:00..14:30' etc --json\n"
            "  pastfs query ..now --deleted --name '*.odt' --paths\n",
    .run = run,
};
