/* pastfs keep: sets a rule of what to keep, or lists the rules. */
#include "lib/rule.h"
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/globs.h"
#include "utils/table.h"
#include "utils/terminal.h"
#include "utils/toll.h"

#include <inttypes.h>

struct choices {
    char *last, *duration;
    gboolean thin, nothing, all, yes;
};

static void choices_clear(struct choices *choices)
{
    g_free(choices->last);
    g_free(choices->duration);
}

static const char *const OPTION_NAMES[RULE_KINDS] = {
    [KEEP_ALL] = "all", [KEEP_NOTHING] = "nothing", [KEEP_LAST] = "last",
    [KEEP_FOR] = "for", [KEEP_THIN] = "thin",
};

/* As its options spell it, without the dashes. */
static char *rule_spelling(const struct rule *rule)
{
    g_autofree char *amount = rule->kind == KEEP_LAST  ? g_strdup_printf("%" PRId64, rule->amount)
                              : rule->kind == KEEP_FOR ? duration_words(rule->amount)
                                                       : NULL;
    return g_strjoin(" ", OPTION_NAMES[rule->kind], amount, NULL);
}

static char *rule_meaning(const struct rule *rule)
{
    g_autofree char *spelling = rule_spelling(rule);
    switch (rule->kind) {
    case KEEP_LAST:
        return rule->amount == 1 ? g_strdup("only the last version")
                                 : g_strdup_printf("only the %s versions", spelling);
    case KEEP_FOR:
        return g_strdup_printf("old versions only %s", spelling);
    case KEEP_THIN:
        return g_strdup("all versions for a day, then one an hour for a week, one a day for a "
                        "year, and one a month");
    default:
        return g_strdup("no old versions");
    }
}

static int list_rules(struct client *client)
{
    g_autoptr(GVariant) rules = NULL;
    TRY(client_call(client, "rules", NULL, "a" RULE_TYPE, &rules));
    if (g_variant_n_children(rules) == 0) {
        note("there are no rules, so everything is kept");
        return 0;
    }
    AUTO(table) table = table_for_output("ll", (const char *[]){"GLOB", "KEEP"});
    for (size_t i = 0; i < g_variant_n_children(rules); i++) {
        g_autoptr(GVariant) value = g_variant_get_child_value(rules, i);
        struct rule rule;
        TRY(rule_unpack(value, &rule));
        g_autofree char *spelling = rule_spelling(&rule);
        table_add(table, (const char *[]){rule.glob, spelling});
    }
    table_print(table);
    return 0;
}

static int parse_rule(const struct choices *choices, struct rule *rule)
{
    rule->kind = choices->last       ? KEEP_LAST
                 : choices->duration ? KEEP_FOR
                 : choices->thin     ? KEEP_THIN
                 : choices->nothing  ? KEEP_NOTHING
                                     : KEEP_ALL;
    if (choices->last &&
        !g_ascii_string_to_signed(g_strstrip(choices->last), 10, 1, INT32_MAX, &rule->amount, NULL))
        return bad_usage("--last takes a number from 1 up, and not '%s'; to keep no old versions, "
                         "give --nothing",
                         choices->last);
    return choices->duration ? as_usage(duration_parse(choices->duration, &rule->amount)) : 0;
}

static int place_rule(const struct place *place, char **glob, struct rule *rule)
{
    TRY(glob_anchor(place, glob));
    rule->glob = *glob;
    g_autoptr(GVariant) packed = g_variant_ref_sink(rule_pack(rule));
    struct rule checked;
    return as_usage(rule_unpack(packed, &checked));
}

static int set_rule(struct client *client, const struct rule *rule, bool yes)
{
    if (!yes && rule->kind != KEEP_ALL) {
        g_autoptr(GVariant) toll = NULL;
        TRY(client_call(client, "rule-toll", rule_pack(rule), TOLL_TYPE, &toll));
        g_autofree char *meaning = rule_meaning(rule);
        g_autofree char *words = toll_words(toll);
        TRY(confirm("from now on, keep %s of '%s'? The rules would remove %s", meaning, rule->glob,
                    words));
    }
    return client_call(client, "rule-set", rule_pack(rule), NULL, NULL);
}

static int run(char **argv)
{
    __attribute__((cleanup(choices_clear))) struct choices choices = {0};
    const GOptionEntry options[] = {
        {"last", 0, 0, G_OPTION_ARG_FILENAME, &choices.last,
         "Keep N versions of each path, the current one included", "N"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &choices.duration,
         "Keep a version for this long after it ends", "DURATION"},
        {"thin", 0, 0, G_OPTION_ARG_NONE, &choices.thin,
         "Keep all for a day, then hourly, daily and monthly"},
        {"nothing", 0, 0, G_OPTION_ARG_NONE, &choices.nothing, "Keep no old versions"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &choices.all, "Keep every version, as by default"},
        {"yes", 'y', 0, G_OPTION_ARG_NONE, &choices.yes, "Do not ask"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&keep_command, argv, &(struct syntax){options, &store, .most = ANY_NUMBER},
                      &operands));
    struct rule rule = {operands[0]};
    int kinds = !!choices.last + !!choices.duration + choices.thin + choices.nothing + choices.all;
    if (rule.glob && operands[1])
        return bad_usage("give one GLOB, in quotes so that the shell leaves it alone");
    if (kinds != !!rule.glob)
        return bad_usage("a rule is a GLOB and one of --last, --for, --thin, --nothing and --all");
    if (rule.glob)
        TRY(parse_rule(&choices, &rule));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, (char *[]){NULL}, &place));
    if (rule.glob)
        TRY(place_rule(place, &operands[0], &rule));
    TRY(client_open(place, &client));
    TRY(rule.glob ? set_rule(client, &rule, choices.yes) : list_rules(client));
    return client_close(g_steal_pointer(&client));
}

const struct command keep_command = {
    .name = "keep",
    .synopsis = "[GLOB (--last N | --for DURATION | --thin | --nothing | --all)]",
    .summary = "Set a rule of which versions to keep, or list the rules",
    .help = "A GLOB is as in a .gitignore at the top of the mount, and the last rule that matches\n"
            "wins. The daemon applies the rules in the background. Current versions and tagged\n"
            "trees always stay.\n"
            "\n"
            "Examples:\n"
            "  pastfs keep '*' --thin\n"
            "  pastfs keep node_modules/ --nothing\n"
            "  pastfs keep '*.log' --for 7d\n",
    .run = run,
};
