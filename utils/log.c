/* pastfs log: the versions of one path. */
#include "utils/client.h"
#include "utils/command.h"
#include "utils/printer.h"

static int run(char **argv)
{
    gboolean follow = false, distinct = false, json = false, paths = false, nul = false;
    g_autofree char *store = NULL;
    const GOptionEntry options[] = {
        {"follow", 0, 0, G_OPTION_ARG_NONE, &follow, "Go through renames, also of directories"},
        {"distinct", 0, 0, G_OPTION_ARG_NONE, &distinct, "Hide versions with unchanged content"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON Lines, with every detail"},
        {"paths", 0, 0, G_OPTION_ARG_NONE, &paths, "Print a path that opens each version"},
        {"null", '0', 0, G_OPTION_ARG_NONE, &nul, "End rows with NUL, and escape nothing"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&log_command, argv, &(struct syntax){options, &store, NULL, 1, 1},
                      &operands));
    if (json && paths)
        return bad_usage("give only one of --json and --paths");

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    TRY(place_find(store, operands, &place));
    if (paths)
        TRY(place_mounted(place, &mount, &root));
    if (paths && follow && *root)
        return bad_usage("%s shows only a part of the store, and --follow may lead out of it; use "
                         "--paths in a mount of the whole",
                         mount);
    TRY(client_open(place, &client));

    AUTO(printer) printer = printer_new(&(struct row_style){
        .form = json ? ROWS_JSON : (paths ? ROWS_PATHS : ROWS_TEXT),
        .nul = nul,
        .mount = mount,
        .root = root,
    });
    TRY(client_begin(client, "log",
                     g_variant_new("(^aybbb)", place->paths[0], follow, distinct,
                                   printer_needs_details(printer))));
    TRY(client_rows(client, printer_row, printer));
    return printer_flush(printer);
}

const struct command log_command = {
    .name = "log",
    .synopsis = "PATH",
    .summary = "List the versions of one path, oldest first",
    .help = "The rows are those of 'pastfs query'. PATH may have been deleted.\n"
            "\n"
            "Examples:\n"
            "  pastfs log todo.txt\n"
            "  pastfs log --follow --distinct src/main.c\n"
            "  pastfs log --paths todo.txt | tail -2 | xargs -d '\\n' vimdiff\n",
    .run = run,
};
