/*
 * Dates are counted in years that begin on 1 March, so that the leap day comes last, and in eras of
 * 400 such years, after which the calendar repeats.
 *
 * The zone is read through localtime_r() alone: mktime() guesses where clocks change, and its guess
 * depends on earlier calls.
 */
#include "lib/calendar.h"

#include <time.h>

enum {
    ERA_DAYS = 146097,
    EPOCH_DAY = 719468, /* 1970-01-01, counted from 0000-03-01 */
};

struct date date_of_day(int64_t day)
{
    int64_t era = floor_divide(day + EPOCH_DAY, ERA_DAYS);
    uint32_t in_era = (uint32_t)(day + EPOCH_DAY - era * ERA_DAYS);
    uint32_t century = (4 * in_era + 3) / ERA_DAYS;
    uint32_t quarters = ((4 * in_era + 3) % ERA_DAYS) | 3;
    uint32_t year = 100 * century + quarters / 1461, in_year = quarters % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    return (struct date){era * 400 + year + (month >= 10),
                         (int)(month < 10 ? month + 3 : month - 9),
                         (int)(in_year - (153 * month + 2) / 5 + 1)};
}

int64_t day_of_date(struct date date)
{
    int64_t year = date.year - (date.month <= 2);
    int64_t in_era = floor_remainder(year, 400);
    int in_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
    return floor_divide(year, 400) * ERA_DAYS + in_era * 365 + in_era / 4 - in_era / 100 + in_year -
           EPOCH_DAY;
}

int64_t month_start(struct date date, int64_t months)
{
    int64_t month = date.month - 1 + months;
    return day_of_date(
        (struct date){date.year + floor_divide(month, 12), (int)floor_remainder(month, 12) + 1, 1});
}

int weekday_of_day(int64_t day)
{
    return (int)floor_remainder(day + 4, 7);
}

struct zone zone_at(int64_t second)
{
    struct tm local;
    if (!localtime_r(&(time_t){second}, &local))
        return (struct zone){0, "UTC"};
    return (struct zone){(int)local.tm_gmtoff, local.tm_zone};
}

int64_t local_day(int64_t time)
{
    int64_t second = floor_divide(time, SECOND);
    return floor_divide(second + zone_at(second).offset, DAY_SECONDS);
}

int zones_of_wall(int64_t wall, struct zone zones[static 2])
{
    /* No offset reaches a day, and no zone changes twice in two. */
    struct zone around[] = {zone_at(wall - DAY_SECONDS), zone_at(wall + DAY_SECONDS)};
    int count = 0;
    for (int i = 0; i < (around[0].offset == around[1].offset ? 1 : 2); i++) {
        zones[count] = zone_at(wall - around[i].offset);
        count += zones[count].offset == around[i].offset;
    }
    if (count == 0)
        memcpy(zones, around, sizeof around);
    return count;
}

int64_t local_day_start(int64_t day)
{
    int64_t midnight = day * DAY_SECONDS;
    struct zone zones[2];
    if (zones_of_wall(midnight, zones) > 0)
        return midnight - zones[0].offset;

    /* Clocks jumped over midnight, so the day begins with the jump. */
    int64_t before = midnight - zones[1].offset, after = midnight - zones[0].offset;
    while (after - before > 1) {
        int64_t middle = before + (after - before) / 2;
        if (zone_at(middle).offset == zones[0].offset)
            before = middle;
        else
            after = middle;
    }
    return after;
}
