/* pastfs tag: names an instant, or lists the names. */
#include "utils/client.h"
#include "utils/command.h"
#include "utils/table.h"

#include <stdio.h>
#include <unistd.h>

static int list_tags(struct client *client)
{
    g_autoptr(GVariant) tags = NULL;
    TRY(client_call(client, "tags", NULL, "a(xay)", &tags));

    AUTO(table) table = table_for_output("ll", (const char *[]){"TAG", "TIME"});
    GVariantIter iterator;
    g_variant_iter_init(&iterator, tags);
    int64_t time;
    for (const char *name; g_variant_iter_next(&iterator, "(x^&ay)", &time, &name);) {
        char text[TIME_TEXT_MAX];
        time_format(time, isatty(STDOUT_FILENO) ? TIME_LOCAL : TIME_ISO, text);
        table_add(table, (const char *[]){name, text});
    }
    table_print(table);
    return 0;
}

static int set_tag(struct client *client, const char *name, const char *when, bool force)
{
    int64_t time;
    TRY(client_parse_past(client, when ? when : "now", &time));
    int result =
        client_call(client, "tag-set", g_variant_new("(^ayxb)", name, time, force), NULL, NULL);
    return result == -EINVAL ? as_usage(result) : result;
}

static int run(char **argv)
{
    gboolean deleting = false, force = false;
    const GOptionEntry options[] = {
        {"delete", 'd', 0, G_OPTION_ARG_NONE, &deleting, "Remove the tag, and no history"},
        {"force", 'f', 0, G_OPTION_ARG_NONE, &force, "Move the tag if it exists"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&tag_command, argv, &(struct syntax){options, &store, .most = 2}, &operands));
    const char *name = operands[0];
    if (deleting && (!name || operands[1]))
        return bad_usage("--delete takes the name of one tag");

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, (char *[]){NULL}, &place));
    TRY(client_open(place, &client));
    if (!name)
        return list_tags(client);
    if (deleting)
        TRY(client_call(client, "tag-delete", g_variant_new_bytestring(name), NULL, NULL));
    else
        TRY(set_tag(client, name, operands[1], force));
    return client_close(g_steal_pointer(&client));
}

const struct command tag_command = {
    .name = "tag",
    .synopsis = "[NAME [TIME]]",
    .summary = "Name an instant, or list the names",
    .help = "TIME defaults to now. A tag works wherever a TIME does, and .past/tags/NAME leads to\n"
            "its tree, which pruning leaves whole.\n"
            "\n"
            "Examples:\n"
            "  pastfs tag before-upgrade\n"
            "  pastfs tag release-1.0 'yesterday 18:00'\n"
            "  pastfs diff before-upgrade\n"
            "  pastfs tag --delete before-upgrade\n",
    .run = run,
};
