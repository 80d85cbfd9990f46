/* pastfs reindex: builds the index anew. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"

static int run(char **argv)
{
    int jobs = (int)MIN(g_get_num_processors(), JOBS_MAX);
    const GOptionEntry options[] = {
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &jobs, "Use N threads; by default, one a processor",
         "N"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&reindex_command, argv, &(struct syntax){options, &store, .most = 1},
                      &operands));
    if (jobs < 1 || jobs > JOBS_MAX)
        return bad_usage("--jobs takes a number from 1 to %d", JOBS_MAX);

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, operands, &place));
    TRY(client_open_to_mend(place, "--reindex", &client));
    TRY(client_call(client, "reindex", g_variant_new_uint32((uint32_t)jobs), NULL, NULL));
    return client_close(g_steal_pointer(&client));
}

const struct command reindex_command = {
    .name = "reindex",
    .synopsis = "[DIR]",
    .summary = "Build the index anew from the versions",
    .help = "Saves wait until it is done; reading goes on. No answer changes.\n"
            "\n"
            "Examples:\n"
            "  pastfs reindex notes\n"
            "  pastfs reindex --store notes.pastfs --jobs 2\n",
    .run = run,
};
