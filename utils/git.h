/*
 * Runs git on a repository, with no shell, and whatever repository the environment points at.
 * Input comes from a file, so that reading the output can never deadlock.
 */
#pragma once

#include "lib/base.h"

#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

#define GIT_ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    GIT_ID_MAX = 64 /* hexadecimal digits */
};

struct git {
    const char *repository;
    GPid pid;     /* 0 once it has been waited for */
    FILE *output; /* a pipe */
    FILE *errors;
};

/* `input` is read from its start, and may be NULL. */
int git_start(const char *repository, const char *const *arguments, FILE *input, struct git **out);

/* Waits for git, and fails with its own message if it did. */
int git_finish(struct git *git);

/* Fails, for output that makes no sense or ends early; with git's own message if it has one. */
int git_garbled(struct git *git);

void git_free(struct git *git);
DEFINE_AUTO(git, git_free)

/* Runs git to its end, for the first line of its output. */
int git_ask(const char *repository, const char *const *arguments, char **out);

/* A nameless file, and going back to its start once all that was written is known to be in it. */
int scratch_new(FILE **out);
int scratch_rewind(FILE *scratch);
