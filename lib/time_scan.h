/*
 * The words and numbers that times and durations are made of.
 *
 * A scanner works on folded text. If it finds its thing at `*at`, it moves `*at` past it; if not,
 * it leaves `*at` alone.
 */
#pragma once

#include "lib/base.h"

/* Where numbers stop growing: too large for any time, yet safe to add up. */
#define NUMBER_MAX INT64_C(1000000000000000)

/*
 * A copy in lower case, without invisible characters, with plain digits and hyphens for typographic
 * ones, and with one plain space for each run of white space but none at either end.
 */
char *fold_text(const char *text);

/* A copy in double quotes that is safe to show on a terminal. */
char *quote_text(const char *text);

/* Refuses text of more than TIME_INPUT_MAX bytes. `what` names it in the message. */
int check_length(const char *text, const char *what);

bool scan_char(const char **at, char wanted);

/* Passes whatever may stand between two words, if anything does. */
void scan_gap(const char **at);

/* How many letters stand at `at`. */
size_t word_length(const char *at);

/* Takes a whole word that is one of `words`, which spaces separate. Returns its place, or -1. */
int scan_choice(const char **at, const char *words);

static inline bool scan_word(const char **at, const char *words)
{
    return scan_choice(at, words) >= 0;
}

/* Takes a whole run of `fewest` to `most` digits. */
bool scan_number(const char **at, int fewest, int most, int64_t *value);

/* Takes a point or comma and its digits, as billionths. Gives 0 if there is none. */
int64_t scan_fraction(const char **at);

/* A length of time. Months, which years count as, stay apart because their length varies. */
struct span {
    int64_t months;
    int64_t seconds, nanoseconds; /* the latter less than a second */
};

/* Takes "90s", "1h30m", "an hour and 5 minutes" and the like. */
bool scan_span(const char **at, struct span *out);

/* The time of an epoch second and its fraction, or TIME_DAWN or TIME_NEVER if out of range. */
int64_t time_of_seconds(int64_t seconds, int64_t nanoseconds);
