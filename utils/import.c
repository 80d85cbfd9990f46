/* pastfs import: makes history out of a git repository or a directory. */
#include "utils/command.h"
#include "utils/import_dir.h"
#include "utils/import_git.h"
#include "utils/terminal.h"

#include <inttypes.h>

static int import_commits(const char *store, const char *repository, const char *revision)
{
    AUTO(target) target = NULL;
    AUTO(script) script = NULL;
    TRY(target_open(store, IMPORT_GIT, &target));
    TRY(script_write(target, repository, revision, &script));
    if (script->commits)
        TRY(script_import(script, repository, target));
    TRY(target_close(target));
    progress_clear();
    printf("imported %" PRIu64 " commit%s\n", script->commits, script->commits == 1 ? "" : "s");
    return 0;
}

static int parse_time(const struct target *target, const char *text, int64_t *out)
{
    struct time_reading reading;
    if (target->client)
        return client_parse_time(target->client, text, out);
    TRY(as_usage(time_parse(text, &(struct time_context){target->now}, &reading)));
    *out = reading.window.first;
    return 0;
}

static int import_directory(const char *store, const char *when, const char *directory)
{
    AUTO(target) target = NULL;
    AUTO(survey) survey = NULL;
    int64_t time;
    TRY(target_open(store, IMPORT_EXACT, &target));
    TRY(parse_time(target, when, &time));
    TRY(import_check_time(time, target->last_save, target->now));
    TRY(survey_take(target, directory, &survey));
    TRY(survey_import(survey, target, IMPORT_EXACT, time, ""));
    TRY(target_close(target));

    char text[TIME_TEXT_MAX];
    time_format(time, TIME_ISO, text);
    progress_clear();
    printf("imported the tree at %s\n", text);
    return 0;
}

static int run(char **argv)
{
    g_autofree char *store = NULL;
    g_autofree char *repository = NULL;
    g_autofree char *when = NULL;
    g_auto(GStrv) operands = NULL;
    const GOptionEntry options[] = {
        {"git", 0, 0, G_OPTION_ARG_FILENAME, &repository,
         "Import the first-parent history of REV, or of HEAD", "REPO"},
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &when, "Record DIR as the tree at that time", "TIME"},
        {NULL},
    };
    TRY(command_parse(&import_command, argv, &(struct syntax){options, &store, .most = 1},
                      &operands));

    if (!store)
        return bad_usage("name the store with --store; it is made if missing");
    if (!repository == !when)
        return bad_usage("give either --git REPO or --at TIME DIR");
    if (repository)
        return import_commits(store, repository, operands[0] ? operands[0] : "HEAD");
    if (!operands[0])
        return bad_usage("name the directory to import, as in --at TIME DIR");
    return import_directory(store, when, operands[0]);
}

const struct command import_command = {
    .name = "import",
    .synopsis = "--store STORE (--git REPO [REV] | --at TIME DIR)",
    .summary = "Make history out of git commits or dated directories",
    .help = "The source becomes the whole tree: what it lacks leaves the live tree, and stays in\n"
            "history. Import the oldest first; a time before the store's last save is refused.\n"
            "Running --git again adds only the new commits.\n"
            "\n"
            "Examples:\n"
            "  pastfs import --store code.pastfs --git ~/src/code main\n"
            "  for day in backups/*; do\n"
            "      pastfs import --store home.pastfs --at \"${day##*/}\" \"$day\"\n"
            "  done\n",
    .run = run,
};
