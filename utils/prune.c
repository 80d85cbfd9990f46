/* pastfs prune: applies the rules now, or drops what ended before a time. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/terminal.h"
#include "utils/toll.h"

#include <stdio.h>

/* What is removed is judged as of one instant, so that it is no more than was agreed to. */
struct pruning {
    struct client *client;
    int64_t now;
    bool by_age;
    int64_t before;
};

static int request(const struct pruning *pruning, bool really, GVariant **toll)
{
    return client_call(
        pruning->client, "prune",
        g_variant_new("(xmxb)", pruning->now, pruning->by_age, pruning->before, really), TOLL_TYPE,
        toll);
}

static char *reason(const struct pruning *pruning)
{
    if (!pruning->by_age)
        return g_strdup("what the rules do not keep");
    if (pruning->before >= pruning->now)
        return g_strdup("everything that has ended");
    char time[TIME_TEXT_MAX];
    time_format(pruning->before, TIME_LOCAL, time);
    uint64_t age = ((uint64_t)pruning->now - (uint64_t)pruning->before) / SECOND;
    g_autofree char *ago = duration_words((int64_t)MIN(age, INT64_MAX / SECOND) * SECOND);
    return g_strdup_printf("what ended before %s, %s ago", time, ago);
}

/* With no version to remove, there is nothing to ask, and only room to give back. */
static int ask(struct pruning *pruning)
{
    g_autoptr(GVariant) toll = NULL;
    TRY(request(pruning, false, &toll));
    if (toll_is_none(toll)) {
        pruning->now = TIME_DAWN;
        return 0;
    }
    g_autofree char *why = reason(pruning);
    g_autofree char *words = toll_words(toll);
    return confirm("remove %s? That is %s", why, words);
}

static int run(char **argv)
{
    gboolean dry_run = false, yes = false;
    g_autofree char *before = NULL;
    const GOptionEntry options[] = {
        {"before", 0, 0, G_OPTION_ARG_FILENAME, &before,
         "Remove what ended before TIME, whatever the rules say", "TIME"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only say how much would be removed"},
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &yes, "Do not ask"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&prune_command, argv, &(struct syntax){options, &store}, &operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, operands, &place));
    TRY(client_open(place, &client));
    struct pruning pruning = {client, .by_age = before};
    TRY(client_now(client, &pruning.now));
    if (before) {
        TRY(client_parse_time(client, before, &pruning.before));
        TRY(as_usage(time_refuse_doubtful(before)));
    }
    if (!yes && !dry_run)
        TRY(ask(&pruning));

    g_autoptr(GVariant) toll = NULL;
    TRY(request(&pruning, !dry_run, &toll));
    g_autofree char *words = toll_words(toll);
    progress_clear();
    printf("%s %s\n", dry_run ? "would remove" : "removed", words);
    return client_close(g_steal_pointer(&client));
}

const struct command prune_command = {
    .name = "prune",
    .synopsis = "[--before TIME]",
    .summary = "Remove old versions, and give their room back",
    .help =
        "Applies the rules of pastfs keep to the whole store now, or removes what ended before\n"
        "TIME. Current versions and tagged trees always stay. It works on a full disk.\n"
        "\n"
        "Examples:\n"
        "  pastfs prune --dry-run\n"
        "  pastfs prune --before '90 days ago'\n",
    .run = run,
};
