/*
 * The Gregorian calendar and the process's time zone.
 *
 * A day number counts days since 1970-01-01. A wall time is what a clock on the wall shows, counted
 * in seconds since it showed 1970-01-01 00:00. An offset is a wall time less its epoch second.
 */
#pragma once

#include "lib/base.h"

enum {
    MINUTE_SECONDS = 60,
    HOUR_SECONDS = 3600,
    DAY_SECONDS = 86400,
};

#define MINUTE (MINUTE_SECONDS * SECOND)
#define HOUR (HOUR_SECONDS * SECOND)
#define DAY (DAY_SECONDS * SECOND)

struct date {
    int64_t year;
    int month, day; /* from 1 */
};

/* Rounds down, as a calendar needs before 1970. `divisor` is positive. */
static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t floor_remainder(int64_t value, int64_t divisor)
{
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

struct date date_of_day(int64_t day);

/* The day number. A day past the end of its month runs on into the next. */
int64_t day_of_date(struct date date);

/* The day number of the first of the month that lies `months` after the date's. */
int64_t month_start(struct date date, int64_t months);

/* 0 is Sunday. */
int weekday_of_day(int64_t day);

struct zone {
    int offset;
    const char *abbreviation; /* lasts as long as the process */
};

/* The local zone at an epoch second. */
struct zone zone_at(int64_t second);

/* The number of the local day that holds `time`. */
int64_t local_day(int64_t time);

/*
 * Finds the offsets with which local clocks show `wall`, and returns how many: 1 as a rule, 2 if it
 * repeats and 0 if it is skipped. For 2 and 0 the zones are those before and after the change.
 */
int zones_of_wall(int64_t wall, struct zone zones[static 2]);

/* The first epoch second of a local day, or of the next if the zone skipped the whole day. */
int64_t local_day_start(int64_t day);
