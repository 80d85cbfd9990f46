/* The pastfs command: picks a subcommand, and turns its result into a message and a status. */
#include "utils/command.h"
#include "utils/complete.h"
#include "utils/terminal.h"

#include <signal.h>
#include <stdio.h>

enum {
    TYPOS_MAX = 2
};

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "utils/commands.def"
#undef COMMAND
    NULL,
};

static int print_help(void)
{
    printf("Usage: pastfs COMMAND [ARGUMENT...]\n\n"
           "A file system that keeps every saved version of every file.\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-9s %s\n", (*command)->name, (*command)->summary);
    printf("\nEach directory of a mount has a hidden .past: try ls .past/all or ls .past/at.\n"
           "See 'pastfs COMMAND --help' and 'man pastfs' for more, and 'pastfs --version'.\n");
    return 0;
}

/* Whether `typed` becomes `name` by at most that many insertions, deletions, changes and swaps. */
static bool within_typos(const char *typed, const char *name, int typos)
{
    for (; *typed && g_ascii_tolower(*typed) == *name; typed++)
        name++;
    if (!*typed || !*name)
        return strlen(typed) + strlen(name) <= (size_t)typos;
    if (typos-- == 0)
        return false;
    return within_typos(typed + 1, name, typos) || within_typos(typed, name + 1, typos) ||
           within_typos(typed + 1, name + 1, typos) ||
           (typed[0] == name[1] && typed[1] == name[0] && within_typos(typed + 2, name + 2, typos));
}

static int unknown_command(const char *typed)
{
    for (int typos = 0; typos <= TYPOS_MAX && strlen(typed) > (size_t)typos; typos++)
        for (const struct command *const *command = commands; *command; command++)
            if (within_typos(typed, (*command)->name, typos) ||
                g_str_has_prefix((*command)->name, typed))
                return bad_usage("'%s' is not a command; did you mean '%s'?", typed,
                                 (*command)->name);
    return bad_usage("'%s' is not a command; 'pastfs --help' lists them", typed);
}

static const struct command *find_command(const char *name)
{
    const struct command *const *command = commands;
    while (*command && !g_str_equal((*command)->name, name))
        command++;
    return *command;
}

static int help(const char *name)
{
    if (!name)
        return print_help();
    const struct command *command = find_command(name);
    return command ? command->run((char *[]){(char *)name, (char *)"--help", NULL})
                   : unknown_command(name);
}

static int run(int argc, char **argv)
{
    if (argc < 2)
        return bad_usage("a command is missing; 'pastfs --help' lists them");

    const struct command *command = find_command(argv[1]);
    if (command)
        return command->run(argv + 1);
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1]))
        return help(argv[2]);
    if (g_strv_contains((const char *[]){"version", "--version", "-V", NULL}, argv[1])) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (argc == 3 && g_str_equal(argv[1], "--complete"))
        return complete(commands, argv[2]);
    /* For a line in fstab, mount.fuse3 runs `pastfs STORE DIR -o OPTS`. */
    if (argc == 5 && g_str_equal(argv[3], "-o"))
        return mount_command.run(argv);
    return unknown_command(argv[1]);
}

/* Turns `pastfs --store STORE COMMAND` into `pastfs COMMAND --store STORE`. */
static void put_command_first(int argc, char **argv)
{
    int words = argc < 2                                ? 0
                : g_str_equal(argv[1], "--store")       ? 2
                : g_str_has_prefix(argv[1], "--store=") ? 1
                                                        : 0;
    if (words == 0 || argc < words + 2)
        return;
    char *command = argv[words + 1];
    memmove(argv + 2, argv + 1, (size_t)words * sizeof *argv);
    argv[1] = command;
}

int main(int argc, char **argv)
{
    /* A command whose reader has gone must still let go of its store. */
    signal(SIGPIPE, SIG_IGN);
    /* One that meets a limit on a file's size must say so, and remove what is not whole. */
    signal(SIGXFSZ, SIG_IGN);

    put_command_first(argc, argv);
    int result = run(argc, argv);
    progress_clear();
    if (result >= 0 && fflush(stdout) != 0)
        result = fail_errno("cannot write the output");
    if (result == -EPIPE)
        return 0;
    if (result >= 0)
        return result;
    note("%s", failure(result));
    const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;
    return result == -EUSAGE ? 2 : MAX(command ? command->failure_status : 0, 1);
}
