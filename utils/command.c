#include "utils/command.h"

#include <stdio.h>

/* GLib's help has an ellipsis, which it would print as "?" in a process that sets no locale. */
static void print_ascii(const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text, "C");
    fputs(ascii, stdout);
}

static GOptionContext *context_for(const struct command *command, const struct syntax *syntax,
                                   char ***operands)
{
    const GOptionEntry store[] = {
        {"store", 0, 0, G_OPTION_ARG_FILENAME, syntax->store,
         "Use this store, mounted or not, with paths from its top", "STORE"},
        {0},
    };
    const GOptionEntry rest[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, operands},
        {0},
    };

    GOptionContext *context = g_option_context_new(command->synopsis);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->help);
    if (syntax->group)
        g_option_context_set_main_group(context, syntax->group);
    if (syntax->options)
        g_option_context_add_main_entries(context, syntax->options, NULL);
    if (syntax->store)
        g_option_context_add_main_entries(context, store, NULL);
    g_option_context_add_main_entries(context, rest, NULL);
    return context;
}

int command_parse(const struct command *command, char **argv, const struct syntax *syntax,
                  char ***operands)
{
    g_autofree char *title = g_strconcat("pastfs ", command->name, NULL);
    g_set_prgname(title);
    g_set_print_handler(print_ascii);

    g_autoptr(GOptionContext) context = context_for(command, syntax, operands);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &error))
        return bad_usage("%s; see '%s --help'", error->message, title);

    if (!*operands)
        *operands = g_new0(char *, 1);
    unsigned count = g_strv_length(*operands);
    if (count < syntax->least)
        return bad_usage("an argument is missing; usage: %s %s", title, command->synopsis);
    if (count > syntax->most)
        return bad_usage("'%s' is one argument too many; usage: %s %s", (*operands)[syntax->most],
                         title, command->synopsis);
    return 0;
}

int as_usage(int error)
{
    return error == -EINVAL ? bad_usage("%s", failure(error)) : error;
}
