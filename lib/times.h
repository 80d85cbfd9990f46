/* Times, windows and durations as people type them, and times as pastfs writes them. */
#pragma once

#include "lib/base.h"

/* What a time's meaning depends on, beside the process's time zone. */
struct time_context {
    int64_t now;

    /*
     * Finds a tag's instant: 0, -ENOENT, or a failure. May be NULL. It is asked for the name as it
     * was typed, and then in lower case.
     */
    int (*find_tag)(void *context, const char *name, int64_t *time);
    void *context;
};

/* What was typed, understood. */
struct time_reading {
    struct window window; /* `A..` runs to TIME_NEVER - 1, `..B` from TIME_DAWN; not cut at now */
    bool lone;            /* one TIME, with no ".." */
    bool floating;        /* depends on the clock or a tag, so it may mean something else later */
};

enum {
    TIME_INPUT_MAX = 1024 /* bytes */
};

/*
 * Each fails with -EINVAL and a message that quotes the text, and names the cause and the spellings
 * that would settle it. A TIME is read as a window of its first instant alone. A duration may
 * be zero. A failure of find_tag() is passed on. All of this header is thread-safe.
 */
int time_parse(const char *text, const struct time_context *context, struct time_reading *out);
int window_parse(const char *text, const struct time_context *context, struct time_reading *out);
int duration_parse(const char *text, int64_t *out);

/* For a time or window that says what to destroy: fails as those do on "6M ago" and the like. */
int time_refuse_doubtful(const char *text);

/* A duration in words that duration_parse() reads, as in "1 day 12 hours". To the millisecond. */
char *duration_words(int64_t duration);

/*
 * Whether the text has the form of a time or window, and so cannot name a tag. Unlike parsing, this
 * does not depend on the day or the zone: "friday" and "2027-02-30" always have that form.
 */
bool reads_as_time(const char *text);

enum time_style {
    TIME_ISO,         /* 2027-01-04T10:15:00.120034871Z */
    TIME_NAME,        /* 2027-01-04T101500.120034871Z */
    TIME_NAME_SECOND, /* 2027-01-04T101500Z */
    TIME_LOCAL,       /* 2027-01-04 11:15:00 */
    TIME_LOCAL_EDGE,  /* 2027-01-04 11:15:00.121, rounded up, so that it lies after the change */
    TIME_LOCAL_DAY,   /* 2027-01-04 */
};

enum {
    TIME_TEXT_MAX = 48
};

/* Writes the time and a NUL, and returns the length. The UTC styles are cheap enough per row. */
size_t time_format(int64_t time, enum time_style style, char text[static TIME_TEXT_MAX]);

/* The same for an mtime, which may lie outside the years that a time spans; as TIME_ISO. */
size_t timespec_format(struct timespec time, char text[static TIME_TEXT_MAX]);

/* The first instant of the local day that holds `time`. */
int64_t time_day_start(int64_t time);

struct timespec timespec_of(int64_t time);
