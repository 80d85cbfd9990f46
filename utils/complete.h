/* What the shells' completion scripts ask: `pastfs --complete LINE`. */
#pragma once

#include "utils/command.h"

/* The exit status that leaves the word to the shell's own completion of file names. */
enum {
    COMPLETE_FILES = 3
};

/*
 * Takes a command line up to the cursor. Prints its last word unquoted, and then each word that
 * this may become, with a tab and a description if it has one. Returns 0 or COMPLETE_FILES.
 */
int complete(const struct command *const *commands, const char *line);
