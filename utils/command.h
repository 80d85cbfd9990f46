/*
 * A subcommand of pastfs is a `struct command` in a file of its own, named in utils/commands.def.
 */
#pragma once

#include "lib/base.h"

#define bad_usage(...) fail(-EUSAGE, __VA_ARGS__)

struct command {
    const char *name;
    const char *synopsis; /* what follows the name, as in "WINDOW [PATH...]" */
    const char *summary;  /* one line, for the list of commands */
    const char *help;     /* what --help prints below the options, with examples */

    /*
     * `argv` starts with the command's name and ends with NULL. Returns an exit status, or a
     * negative errno, whose message is then printed.
     */
    int (*run)(char **argv);
    int failure_status; /* the exit status for such an errno, if it is not 1 */
};

#define COMMAND(name) extern const struct command name##_command;
#include "utils/commands.def"
#undef COMMAND

/* What a command accepts. */
struct syntax {
    const GOptionEntry *options; /* or NULL. Take text as G_OPTION_ARG_FILENAME: it is bytes. */
    char **store;                /* where --store goes, or NULL if there is no such option */
    GOptionGroup *group;         /* further options, such as filters_group(), or NULL */
    unsigned least, most;        /* how many operands */
};

#define ANY_NUMBER UINT_MAX

/* Parses the options and hands back the operands, never NULL. --help prints and exits. */
int command_parse(const struct command *command, char **argv, const struct syntax *syntax,
                  char ***operands);

/* Turns a failure to understand an argument into wrong usage, with the same message. */
int as_usage(int error);
