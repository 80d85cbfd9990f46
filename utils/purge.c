/* pastfs purge: removes the history of a path for good. */
#include "lib/db_salvage.h"
#include "lib/wire.h"
#include "utils/adopt.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/remotes.h"
#include "utils/terminal.h"
#include "utils/toll.h"

#include <stdio.h>

struct purging {
    struct client *client;
    const struct place *place;
    int64_t now; /* as of which it is judged, so that it is no more than was agreed to */
    struct window window;
};

static int request(const struct purging *purging, bool really, GVariant **outcome)
{
    return client_call(purging->client, "purge",
                       g_variant_new("(xxx^aayb)", purging->now, purging->window.first,
                                     purging->window.last, purging->place->paths, really),
                       PURGE_TYPE, outcome);
}

static void name_sample(GVariant *sample, const char *what)
{
    g_autofree const char **paths = NULL;
    gboolean more;
    g_variant_get(sample, "(^a&ayb)", &paths, &more);
    for (const char **path = paths; *path; path++)
        note("%s: %s", what, *path);
    if (more)
        note("%s: and more paths", what);
}

static void name_originals(const struct place *place)
{
    g_autofree char *mount = g_strdup(place->mount);
    if (!mount && g_str_has_suffix(place->store, STORE_SUFFIX))
        mount = g_strndup(place->store, strlen(place->store) - strlen(STORE_SUFFIX));
    g_autofree char *originals = mount ? g_strconcat(mount, ORIGINALS_SUFFIX, NULL) : NULL;
    if (originals && g_file_test(originals, G_FILE_TEST_EXISTS))
        note("not reached: the originals in %s", originals);
}

static void name_damaged_files(const char *store)
{
    g_autoptr(GDir) listing = g_dir_open(store, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_prefix(name, DAMAGED_PREFIX))
            note("not reached: the files that a repair set aside in %s/%s", store, name);
}

static void name_what_stays(const struct place *place, GVariant *outcome)
{
    uint64_t held;
    g_autoptr(GVariant) current = NULL;
    g_autoptr(GVariant) sharers = NULL;
    g_variant_get(outcome, "(@" TOLL_TYPE "t@(aayb)@(aayb))", NULL, &held, &current, &sharers);
    name_sample(current, "left, as the current version");
    name_sample(sharers, "left, with content that a purged version had too");
    g_autofree char *size = size_words(held);
    if (held > 0)
        note("left: %s that a removed file which is still open, or a new save, holds; close or "
             "remove that, and purge again",
             size);
    name_originals(place);
    name_damaged_files(place->store);
}

static char *outcome_words(GVariant *outcome, bool *none)
{
    g_autoptr(GVariant) toll = g_variant_get_child_value(outcome, 0);
    *none = toll_is_none(toll);
    return toll_words(toll);
}

/* With no version to remove there is nothing to ask, but bytes that were pruned may remain. */
static int ask(struct purging *purging)
{
    g_autoptr(GVariant) outcome = NULL;
    TRY(request(purging, false, &outcome));
    bool none;
    g_autofree char *words = outcome_words(outcome, &none);
    if (none) {
        purging->window = (struct window){TIME_NEVER, TIME_NEVER};
        return 0;
    }
    return confirm("remove %s, for good and from tagged trees too?", words);
}

static int run(char **argv)
{
    gboolean dry_run = false, yes = false;
    g_autofree char *during = NULL;
    const GOptionEntry options[] = {
        {"during", 0, 0, G_OPTION_ARG_FILENAME, &during,
         "Remove only the versions that were live in WINDOW", "WINDOW"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only say what would go and what stay"},
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &yes, "Do not ask"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&purge_command, argv, &(struct syntax){options, &store, NULL, 1, ANY_NUMBER},
                      &operands));
    for (char **operand = operands; *operand; operand++)
        TRY(place_refuse_past(*operand, "--during"));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, operands, &place));
    TRY(client_open(place, &client));
    struct time_reading reading = {WINDOW_ALL};
    if (during) {
        TRY(client_parse_window(client, during, &reading));
        TRY(as_usage(time_refuse_doubtful(during)));
    }
    struct purging purging = {client, place, .window = reading.window};
    TRY(client_now(client, &purging.now));
    if (!yes && !dry_run)
        TRY(ask(&purging));

    g_autoptr(GVariant) outcome = NULL;
    TRY(request(&purging, !dry_run, &outcome));
    name_what_stays(place, outcome);
    TRY(remotes_name_unreached(client));
    bool none;
    g_autofree char *words = outcome_words(outcome, &none);
    progress_clear();
    printf("%s %s\n", dry_run ? "would purge" : "purged", words);
    return client_close(g_steal_pointer(&client));
}

const struct command purge_command = {
    .name = "purge",
    .synopsis = "PATH... [--during WINDOW]",
    .summary = "Remove the history of a path for good",
    .help =
        "Removes the ended versions at and under each PATH, under earlier names too, whatever\n"
        "the tags. Their bytes are then in no file of the store and no cache. It names what it\n"
        "left, such as a current version or another path with the same content.\n"
        "\n"
        "Examples:\n"
        "  rm .env && pastfs purge .env\n"
        "  pastfs purge config.yml --during 'monday..tuesday' --dry-run\n",
    .run = run,
};
