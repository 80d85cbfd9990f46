/* pastfs clone: makes a store from a remote. */
#include "utils/command.h"
#include "utils/remote_names.h"
#include "utils/remotes.h"

static int run(char **argv)
{
    gboolean take_over = false;
    const GOptionEntry options[] = {
        {"take-over", 0, 0, G_OPTION_ARG_NONE, &take_over,
         "Make STORE the remote's writer, and shut out the one that is now"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&clone_command, argv, &(struct syntax){options, .least = 2, .most = 2},
                      &operands));

    g_autofree char *store = NULL;
    AUTO(address) address = NULL;
    AUTO(client) client = NULL;
    TRY(path_resolve(operands[1], &store));
    TRY(remote_find(operands[0], store, NULL, &address));
    TRY(client_open_store(store, true, &client));
    GVariant *packed;
    TRY(remote_pack(client, address, &packed));
    TRY(client_call(client, "clone", g_variant_new("(@" ADDRESS_TYPE "b)", packed, take_over), NULL,
                    NULL));
    return client_close(g_steal_pointer(&client));
}

const struct command clone_command = {
    .name = "clone",
    .synopsis = "REMOTE STORE",
    .summary = "Make a store with all the history of a remote",
    .help = "Without --take-over the remote and its writer are left alone. A clone that was cut "
            "short\ngoes on where it stopped.\n"
            "\n"
            "Examples:\n"
            "  pastfs clone s3://backups/notes drill.pastfs\n"
            "  pastfs clone s3://backups/notes notes.pastfs --take-over\n",
    .run = run,
};
