/* pastfs restore: makes paths what they were. */
#include "lib/wire.h"
#include "utils/command.h"
#include "utils/globs.h"
#include "utils/reverting.h"
#include "utils/terminal.h"

/* Files that were adopted are older than their history, and their owner may not think of that. */
static int note_if_before_history(struct client *client, int64_t time)
{
    struct extent extent;
    TRY(client_extent(client, &extent));
    char first[TIME_TEXT_MAX];
    if (time < extent.first_save) {
        time_format(extent.first_save, TIME_ISO, first);
        note("history begins at %s; before that the tree is empty, so this removes files", first);
    }
    return 0;
}

static int run(char **argv)
{
    gboolean dry_run = false;
    g_autofree char *store = NULL;
    g_autofree char *at = NULL;
    AUTO_QUERY query = {0};
    const GOptionEntry options[] = {
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &at, "Go back to this instant", "TIME"},
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &query.excludes,
         "Leave what matches, as in .gitignore", "GLOB"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only list what would change"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&restore_command, argv,
                      &(struct syntax){options, &store, NULL, 1, ANY_NUMBER}, &operands));
    for (char **operand = operands; *operand; operand++)
        TRY(place_refuse_past(*operand, "--at"));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    int64_t time = TIME_NEVER;
    TRY(place_find(store, operands, &place));
    TRY(client_open(place, &client));
    if (at) {
        TRY(client_parse_past(client, at, &time));
        TRY(note_if_before_history(client, time));
    }
    TRY(query_locate(&query, place));

    int result = revert_through(
        g_steal_pointer(&client), place, "restore",
        g_variant_new("(@" QUERY_TYPE "xb)", query_pack(&query), time, dry_run), dry_run);
    return result == -EISDIR ? bad_usage("%s", failure(result)) : result;
}

const struct command restore_command = {
    .name = "restore",
    .synopsis = "PATH...",
    .summary = "Make paths what they were",
    .help =
        "A directory comes back exactly, so what was added since is removed. Without --at, a\n"
        "deleted path comes back as it last was, and a file gets its previous content. What is\n"
        "replaced stays in history, and the command that takes a restore back is printed.\n"
        "\n"
        "Examples:\n"
        "  pastfs restore todo.txt\n"
        "  pastfs restore src --at '2 hours ago' --dry-run\n"
        "  pastfs restore . --at before-upgrade --exclude '*.log'\n",
    .run = run,
};
