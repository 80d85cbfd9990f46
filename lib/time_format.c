/* Writes times. Every row of output has two, so the digits are placed by hand, two at a time. */
#include "lib/calendar.h"
#include "lib/times.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MILLISECOND = 1000000,
    MILLISECOND_DIGITS = 6,
};

#define TEN_PAIRS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"

static char *put_pair(char *at, uint32_t value)
{
    static const char pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
        TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");
    return mempcpy(at, pairs + 2 * (size_t)value, 2);
}

static char *put_four(char *at, uint32_t value)
{
    return put_pair(put_pair(at, value / 100), value % 100);
}

static char *put_date(char *at, struct date date)
{
    if (date.year >= 0 && date.year <= 9999)
        at = put_four(at, (uint32_t)date.year);
    else
        at += snprintf(at, TIME_TEXT_MAX, "%+05" PRId64, date.year);
    *at++ = '-';
    at = put_pair(at, (uint32_t)date.month);
    *at++ = '-';
    return put_pair(at, (uint32_t)date.day);
}

/* Rows come in order of time, so most fall on the same day as the one before. */
static struct date date_of_recent_day(int64_t day)
{
    static _Thread_local struct {
        int64_t day;
        struct date date;
    } recent[16];

    size_t slot = (uint64_t)day % G_N_ELEMENTS(recent);
    if (recent[slot].day != day || recent[slot].date.month == 0) {
        recent[slot].day = day;
        recent[slot].date = date_of_day(day);
    }
    return recent[slot].date;
}

static char *put_clock(char *at, uint32_t second, bool colons)
{
    at = put_pair(at, second / HOUR_SECONDS);
    *at = ':';
    at = put_pair(at + colons, second / MINUTE_SECONDS % 60);
    *at = ':';
    return put_pair(at + colons, second % MINUTE_SECONDS);
}

static char *put_fraction(char *at, uint32_t nanoseconds)
{
    *at++ = '.';
    *at++ = (char)('0' + nanoseconds / 100000000);
    return put_four(put_four(at, nanoseconds / 10000 % 10000), nanoseconds % 10000);
}

static size_t format(struct timespec time, enum time_style style, char *text)
{
    bool local = style >= TIME_LOCAL;
    int64_t wall = time.tv_sec + (local ? zone_at(time.tv_sec).offset : 0);
    char *at = put_date(text, date_of_recent_day(floor_divide(wall, DAY_SECONDS)));
    if (style != TIME_LOCAL_DAY) {
        *at++ = local ? ' ' : 'T';
        at =
            put_clock(at, (uint32_t)floor_remainder(wall, DAY_SECONDS), local || style == TIME_ISO);
    }
    if (style == TIME_ISO || style == TIME_NAME || style == TIME_LOCAL_EDGE)
        at = put_fraction(at, (uint32_t)((uint64_t)time.tv_nsec % SECOND));
    if (style == TIME_LOCAL_EDGE)
        at -= MILLISECOND_DIGITS;
    if (!local)
        *at++ = 'Z';
    *at = '\0';
    return (size_t)(at - text);
}

size_t time_format(int64_t time, enum time_style style, char text[static TIME_TEXT_MAX])
{
    if (style == TIME_LOCAL_EDGE && time < TIME_NEVER - MILLISECOND)
        time += MILLISECOND - 1;
    return format(timespec_of(time), style, text);
}

size_t timespec_format(struct timespec time, char text[static TIME_TEXT_MAX])
{
    return format(time, TIME_ISO, text);
}

int64_t time_day_start(int64_t time)
{
    int64_t start;
    return __builtin_mul_overflow(local_day_start(local_day(time)), SECOND, &start) ? TIME_DAWN
                                                                                    : start;
}

struct timespec timespec_of(int64_t time)
{
    return (struct timespec){floor_divide(time, SECOND), floor_remainder(time, SECOND)};
}
