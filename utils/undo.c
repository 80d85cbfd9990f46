/* pastfs undo: reverses the changes of a window. */
#include "lib/wire.h"
#include "utils/command.h"
#include "utils/filters.h"
#include "utils/globs.h"
#include "utils/reverting.h"
#include "utils/terminal.h"

static int run(char **argv)
{
    gboolean dry_run = false;
    g_autofree char *store = NULL;
    const GOptionEntry options[] = {
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only list what would change"},
        {0},
    };
    AUTO_QUERY query = {0};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&undo_command, argv,
                      &(struct syntax){options, &store, filters_group(&query), 1, ANY_NUMBER},
                      &operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    struct time_reading reading;
    TRY(place_find(store, operands + 1, &place));
    TRY(client_open(place, &client));
    TRY(client_parse_window(client, operands[0], &reading));
    query.window = reading.window;
    TRY(query_locate(&query, place));

    int result =
        revert_through(g_steal_pointer(&client), place, "undo",
                       g_variant_new("(@" QUERY_TYPE "b)", query_pack(&query), dry_run), dry_run);
    if (result == 0 && reading.lone && query.window.first == query.window.last)
        note("'%s' is one instant; for all that has happened since, give '%s..'", operands[0],
             operands[0]);
    return result;
}

const struct command undo_command = {
    .name = "undo",
    .synopsis = "WINDOW [PATH...]",
    .summary = "Reverse the changes of a window",
    .help = "Reverses the saves, creations, deletions and renames that match the filters. PATH\n"
            "defaults to the working directory. A path that something else has changed since is\n"
            "listed and left alone. The command that takes an undo back is printed.\n"
            "\n"
            "Examples:\n"
            "  pastfs undo '5 minutes ago..' --dry-run\n"
            "  pastfs undo 14:02..14:05 --by cleanup.py\n"
            "  pastfs undo today photos --deleted\n",
    .run = run,
};
