/*
 * The judge of a purge. It condemns the versions at and under a path, and those that they had under
 * earlier names.
 *
 * An earlier name counts only for the life that led up to the rename: back to when the name was
 * last absent. That one program replaced the file by way of a brief absence, as editors do, is no
 * break.
 */
#pragma once

#include "store/history.h"

struct judge;

/* Each of `paths`, which ends with NULL, is a request. Only what is live in the window goes. */
int claims_judge_new(struct history *history, char *const *paths, struct window window,
                     struct judge **out);
