/* pastfs push: sends a remote what it lacks. */
#include "utils/command.h"
#include "utils/printer.h"
#include "utils/remote_names.h"
#include "utils/remotes.h"
#include "utils/terminal.h"

static int report(const char *name, GVariant *reply)
{
    int64_t until;
    uint64_t events, objects, bytes;
    g_variant_get(reply, "(xttt)", &until, &events, &objects, &bytes);

    g_autoptr(GString) out = g_string_new(NULL);
    if (bytes) {
        g_string_append(out, "Sent ");
        append_size(out, bytes);
        g_string_append(out, ". ");
    }
    append_harmless(out, name);
    char time[TIME_TEXT_MAX] = "now";
    if (until != TIME_DAWN)
        time_format(until, TIME_LOCAL, time);
    g_string_append_printf(out, " has every save up to %s.\n", time);
    return print_text(out);
}

static int run(char **argv)
{
    gboolean forget = false;
    const GOptionEntry options[] = {
        {"forget", 0, 0, G_OPTION_ARG_NONE, &forget,
         "Send nothing, and have the store forget REMOTE for good"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&push_command, argv, &(struct syntax){options, &store, .least = 1, .most = 2},
                      &operands));

    AUTO(place) place = NULL;
    AUTO(address) address = NULL;
    AUTO(client) client = NULL;
    g_autoptr(GVariant) reply = NULL;
    TRY(place_find(store, operands + 1, &place));
    TRY(client_open(place, &client));
    if (forget) {
        TRY(remotes_offer(client, place->store));
        TRY(remote_forget(client, operands[0]));
        return client_close(g_steal_pointer(&client));
    }
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    if (client_mounted(client))
        place_mounted(place, &mount, &root);
    TRY(remote_find(operands[0], place->store, mount, &address));
    GVariant *packed;
    TRY(remote_pack(client, address, &packed));
    TRY(client_call(client, "push", packed, "(xttt)", &reply));
    TRY(client_close(g_steal_pointer(&client)));
    return report(address->name, reply);
}

const struct command push_command = {
    .name = "push",
    .synopsis = "REMOTE [DIR]",
    .summary = "Send a copy of all history to S3, or to another disk",
    .help = "REMOTE is s3://BUCKET/PREFIX or a directory. Only what it lacks is sent. The server "
            "and\nthe keys come from the AWS_* variables, or from ~/.aws.\n"
            "\n"
            "Examples:\n"
            "  pastfs push s3://backups/notes notes\n"
            "  pastfs push /media/spare/notes --store notes.pastfs\n"
            "  pastfs push --forget /media/spare/notes notes\n",
    .run = run,
};
