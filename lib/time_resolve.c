/* Turns a phrase into instants: places its days and its clock time in a zone. */
#include "lib/calendar.h"
#include "lib/time_phrase.h"
#include "lib/times.h"

#include <stdlib.h>

static int64_t day_in_zone(int64_t time, const struct meaning *zone)
{
    if (!zone->zoned)
        return local_day(time);
    return floor_divide(floor_divide(time, SECOND) + zone->offset, DAY_SECONDS);
}

static int64_t day_start_in_zone(int64_t day, const struct meaning *zone)
{
    return time_of_seconds(zone->zoned ? day * DAY_SECONDS - zone->offset : local_day_start(day),
                           0);
}

static int64_t time_ago(int64_t now, struct span ago)
{
    struct timespec time = timespec_of(now);
    int64_t today = local_day(now), days = today - day_months_before(today, ago.months);
    int64_t fraction = time.tv_nsec - ago.nanoseconds;
    return time_of_seconds(time.tv_sec - days * DAY_SECONDS - ago.seconds - (fraction < 0),
                           floor_remainder(fraction, SECOND));
}

/* The seconds since midnight. 24:00 is the next midnight. */
static int clock_seconds(struct clock_time clock, int64_t *out)
{
    if ((clock.half_day == 0 && clock.hour > 12) || (clock.half_day == 1 && clock.hour == 0))
        return fail(-EINVAL, "hour %d does not go with %s; write it as in 14:30 or 2:30pm",
                    (int)clock.hour, clock.half_day ? "pm" : "am");
    if (clock.half_day != UNSAID && clock.hour <= 12)
        clock.hour = clock.hour % 12 + (clock.half_day ? 12 : 0);
    *out = clock.hour * HOUR_SECONDS + clock.minute * MINUTE_SECONDS + clock.second;
    if (clock.minute > 59 || clock.second > 59 || *out + (clock.nanosecond > 0) > DAY_SECONDS)
        return fail(-EINVAL, "clock times run from 00:00:00 to 23:59:59");
    return 0;
}

static int settle_offset(const struct phrase *phrase, int64_t clock, struct meaning *out)
{
    const struct zone_name *zone = &phrase->zone;
    int hours = (int)zone->hours, minutes = (int)zone->minutes;
    int size = hours * HOUR_SECONDS + minutes * MINUTE_SECONDS;
    /* After a full date it is the standard spelling of a zone, if there is such a zone. */
    bool exists = minutes == 0 ? hours <= 12 : minutes == 30 && hours <= 9;
    if (zone->like_range && size > clock && (phrase->year == UNSAID || !exists))
        return fail(-EINVAL,
                    "-%02d:%02d could be a zone or the end of a window; write -%02d%02d for the "
                    "zone or ..%02d:%02d for the end",
                    hours, minutes, hours, minutes, hours, minutes);
    if (hours > 23 || minutes > 59)
        return fail(-EINVAL, "no zone has that offset; write one such as +02:00 or -0500");
    out->zoned = true;
    out->offset = zone->sign * size;
    return 0;
}

/* 2026-10-25T02:30:00+02:00, with the abbreviation if it is a word. */
static char *spell_in_zone(int64_t wall, struct zone zone)
{
    char text[TIME_TEXT_MAX];
    timespec_format((struct timespec){.tv_sec = wall}, text);
    int minutes = abs(zone.offset) / MINUTE_SECONDS;
    bool word = g_ascii_isalpha(zone.abbreviation[0]);
    return g_strdup_printf("%.*s%c%02d:%02d%s%s%s", (int)strcspn(text, "."), text,
                           zone.offset < 0 ? '-' : '+', minutes / 60, minutes % 60,
                           word ? " (" : "", word ? zone.abbreviation : "", word ? ")" : "");
}

static int fail_clock_change(int64_t wall, const struct zone zones[static 2], bool repeats)
{
    g_autofree char *before = spell_in_zone(wall, zones[0]);
    g_autofree char *after = spell_in_zone(wall, zones[1]);
    return fail(-EINVAL, "local clocks %s; write %s or %s",
                repeats ? "show that time twice, as they go back"
                        : "skip that time, as they go forward",
                before, after);
}

static int fail_abbreviation(const char *abbreviation, int64_t wall, struct zone zone)
{
    g_autofree char *local = spell_in_zone(wall, zone);
    return fail(-EINVAL,
                "%s is not the local zone's abbreviation at that time, and others are ambiguous; "
                "write UTC or an offset in its place, as in the local %s",
                abbreviation, local);
}

/* Finds the one offset with which the local zone shows `wall`. */
static int local_offset(int64_t wall, const struct zone_name *name, int *offset)
{
    struct zone zones[2];
    int count = zones_of_wall(wall, zones), matches = count;
    *offset = zones[0].offset;
    if (name->form == ZONE_ABBREVIATION) {
        matches = 0;
        for (int i = 0; i < (count == 1 ? 1 : 2); i++) {
            if (g_ascii_strcasecmp(name->abbreviation, zones[i].abbreviation) == 0) {
                *offset = zones[i].offset;
                matches++;
            }
        }
        if (matches == 0)
            return fail_abbreviation(name->abbreviation, wall, zones[0]);
    }
    return matches == 1 ? 0 : fail_clock_change(wall, zones, count == 2);
}

static int place_days(struct days days, struct meaning *out)
{
    int64_t first = day_start_in_zone(days.first, out), end = day_start_in_zone(days.end, out);
    bool in_range = end != TIME_DAWN && end != TIME_NEVER;
    if (in_range && first == end)
        return fail(-EINVAL, "the local zone skipped that day; add a zone such as UTC");
    out->window = (struct window){first, end - in_range};
    return 0;
}

static int place_clock(const struct phrase *phrase, int64_t day, int64_t clock, struct meaning *out)
{
    bool abbreviated = phrase->zone.form == ZONE_ABBREVIATION;
    int64_t time, wall = day * DAY_SECONDS + clock;
    if (!abbreviated && (phrase->clock.midnight || clock == DAY_SECONDS)) {
        time = day_start_in_zone(wall / DAY_SECONDS, out);
    } else {
        if (!out->zoned)
            TRY(local_offset(wall, &phrase->zone, &out->offset));
        out->zoned |= abbreviated;
        time = time_of_seconds(wall - out->offset, phrase->clock.nanosecond);
    }
    out->window = (struct window){time, time};
    return 0;
}

static int resolve_on_calendar(const struct phrase *phrase, int64_t now,
                               const struct meaning *start, struct meaning *out)
{
    int64_t clock = 0;
    if (phrase->clock.said)
        TRY(clock_seconds(phrase->clock, &clock));
    if (phrase->zone.form == ZONE_OFFSET)
        TRY(settle_offset(phrase, clock, out));

    bool bare_end = start && phrase->form == DAY_UNSAID && phrase->weekday == UNSAID;
    if (bare_end && phrase->zone.form == ZONE_UNSAID) {
        out->zoned = start->zoned;
        out->offset = start->offset;
    }
    if (bare_end && phrase->clock.midnight)
        clock = DAY_SECONDS;

    struct days days;
    int64_t start_day = start ? day_in_zone(start->window.first, start) : 0;
    TRY(phrase_days(phrase, day_in_zone(now, out), start, start_day, &days));
    out->floating = days.floating;
    out->dated = phrase->month > 0;
    out->by_weekday = phrase->weekday != UNSAID && !out->dated;
    return phrase->clock.said ? place_clock(phrase, days.first, clock, out) : place_days(days, out);
}

int phrase_resolve(const struct phrase *phrase, int64_t now, const struct meaning *start,
                   struct meaning *out)
{
    *out = (struct meaning){0};
    bool alone = !phrase->clock.said && phrase->weekday == UNSAID;
    if (phrase->form != DAY_EPOCH && !(phrase->form == DAY_AGO && alone))
        return resolve_on_calendar(phrase, now, start, out);
    out->floating = phrase->form == DAY_AGO;
    int64_t time = out->floating ? time_ago(now, phrase->ago) : phrase->epoch;
    out->window = (struct window){time, time};
    return 0;
}
