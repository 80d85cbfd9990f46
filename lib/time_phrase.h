/*
 * One TIME, taken apart.
 *
 * Reading a phrase looks at the text alone, so whether a name is free for a tag does not change
 * with the day or the zone. Resolving it brings in the calendar, the zone and the clock, and is
 * where an impossible or ambiguous time is refused.
 */
#pragma once

#include "lib/time_scan.h"

enum day_form {
    DAY_UNSAID,
    DAY_DATE,         /* year, month, day */
    DAY_EITHER_ORDER, /* the same, but month and day may be the other way round */
    DAY_SHORT_YEAR,   /* 03/04/27 */
    DAY_NEAR,         /* `shift` days from today */
    DAY_NEAR_MONTH,   /* the month `shift` months from this one */
    DAY_LAST_WEEKDAY, /* the `weekday` before today */
    DAY_AGO,          /* `ago` before now: an instant, unless a clock time makes it a day */
    DAY_EPOCH,        /* the instant `epoch` */
};

enum {
    UNSAID = -1
};

struct clock_time {
    bool said;
    int64_t hour, minute, second, nanosecond;
    int half_day;  /* 0 for am, 1 for pm, or UNSAID */
    bool midnight; /* the word */
};

struct zone_name {
    enum {
        ZONE_UNSAID,
        ZONE_OFFSET,
        ZONE_ABBREVIATION,
    } form;
    int sign;
    int64_t hours, minutes;
    bool like_range; /* written as in 10:15-11:00 */
    char abbreviation[8];
};

struct phrase {
    enum day_form form;
    int64_t year, month, day; /* the year and the day may be UNSAID */
    int weekday;              /* 0 is Sunday; may be UNSAID */
    int shift;
    struct span ago;
    int64_t epoch;
    struct clock_time clock;
    struct zone_name zone;
};

/* Whether all of the folded text has the form of a time. */
bool phrase_read(const char *folded, struct phrase *out);

/* With `compact`, a clock time needs no colons. */
bool scan_clock_time(const char **at, bool compact, struct clock_time *out);

/* Takes UTC or an offset, with the gap before it. */
bool scan_offset(const char **at, bool after_clock, struct zone_name *out);

/* Takes any short word for a zone's abbreviation. After an offset, it is only a remark. */
bool scan_abbreviation(const char **at, struct zone_name *zone);

/* What a phrase means. */
struct meaning {
    struct window window; /* TIME_DAWN and TIME_NEVER stand for all that is out of range */
    bool floating;

    /* What the end of a window may take from its start. */
    bool zoned, dated, by_weekday;
    int offset; /* if zoned */
};

/* `start` is the start of the window that the phrase ends, or NULL. Fails with the bare cause. */
int phrase_resolve(const struct phrase *phrase, int64_t now, const struct meaning *start,
                   struct meaning *out);

/* Days from `first` up to `end`, by number. */
struct days {
    int64_t first, end;
    bool floating;
};

/* The day or month that a phrase names. `start_day` counts only with a `start`. */
int phrase_days(const struct phrase *phrase, int64_t today, const struct meaning *start,
                int64_t start_day, struct days *out);

/* The same day of the month, `months` earlier, or that month's last if it is shorter. */
int64_t day_months_before(int64_t day, int64_t months);

extern const char *const month_names[12];
extern const char *const weekday_names[7];
