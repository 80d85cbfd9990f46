/* pastfs compact: makes the store as small as it can be. */
#include "utils/client.h"
#include "utils/command.h"

static int run(char **argv)
{
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&compact_command, argv, &(struct syntax){NULL, &store, .most = 1},
                      &operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, operands, &place));
    TRY(client_open(place, &client));
    TRY(client_call(client, "compact", NULL, NULL, NULL));
    return client_close(g_steal_pointer(&client));
}

const struct command compact_command = {
    .name = "compact",
    .synopsis = "[DIR]",
    .summary = "Store the history more tightly, removing no version",
    .help =
        "Finishes the deltas that the daemon stores when it is idle, compresses the rest harder,\n"
        "and returns the freed room to the disk. Saves go on meanwhile.\n"
        "\n"
        "Examples:\n"
        "  pastfs compact notes\n"
        "  pastfs compact --store notes.pastfs\n",
    .run = run,
};
