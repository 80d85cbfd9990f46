/*
 * Which day or month a phrase names. History lies behind, so what is left unsaid is filled in with
 * the latest that fits, except at the end of a window, which follows on from its start.
 */
#include "lib/calendar.h"
#include "lib/time_phrase.h"

enum {
    LEAP_YEAR_GAP_MAX = 8
};

static int64_t month_length(struct date date)
{
    return month_start(date, 1) - month_start(date, 0);
}

int64_t day_months_before(int64_t day, int64_t months)
{
    struct date date = date_of_day(day);
    return MIN(month_start(date, -months) + date.day, month_start(date, 1 - months)) - 1;
}

static void one_day(int64_t day, struct days *out)
{
    out->first = day;
    out->end = day + 1;
}

static void whole_month(struct date date, int shift, struct days *out)
{
    out->first = month_start(date, shift);
    out->end = month_start(date, shift + 1);
}

static int64_t latest_year(struct date date, int64_t today)
{
    int64_t this_year = date_of_day(today).year;
    for (date.year = this_year; date.year >= this_year - LEAP_YEAR_GAP_MAX; date.year--) {
        if (date.day <= month_length(date) && day_of_date(date) <= today)
            return date.year;
    }
    return this_year;
}

/* The start's year, or for "Dec 30..Jan 2" the next, once that date has come. */
static int64_t following_year(struct date date, int64_t today, int64_t start_day)
{
    struct date start = date_of_day(start_day);
    date.year = start.year + 1;
    return date.month < start.month && day_of_date(date) <= today ? date.year : start.year;
}

static int settle_order(struct date *date)
{
    int first = date->month, second = date->day;
    if (first > 12) {
        date->month = second;
        date->day = first;
    } else if (second <= 12 && first != second && first > 0 && second > 0) {
        int year = (int)date->year;
        return fail(-EINVAL,
                    "the day or the month could come first; write %04d-%02d-%02d for %d %s or "
                    "%04d-%02d-%02d for %d %s",
                    year, second, first, first, month_names[second - 1], year, first, second,
                    second, month_names[first - 1]);
    }
    return 0;
}

static int days_of_date(const struct phrase *phrase, int64_t today, const struct meaning *start,
                        int64_t start_day, struct days *out)
{
    struct date date = {phrase->year, (int)phrase->month,
                        phrase->day == UNSAID ? 1 : (int)phrase->day};
    if (phrase->form == DAY_EITHER_ORDER)
        TRY(settle_order(&date));
    if (date.month < 1 || date.month > 12)
        return fail(-EINVAL, "there is no month %d; write year-month-day, as in 2027-01-31",
                    date.month);

    out->floating = false;
    if (phrase->year == UNSAID) {
        bool follows = start && start->dated;
        date.year = follows ? following_year(date, today, start_day) : latest_year(date, today);
        out->floating = !follows;
    }
    if (date.day < 1 || date.day > month_length(date))
        return fail(-EINVAL, "the days of %s %d run from 1 to %d", month_names[date.month - 1],
                    (int)date.year, (int)month_length(date));
    if (phrase->day == UNSAID)
        whole_month(date, 0, out);
    else
        one_day(day_of_date(date), out);
    return 0;
}

static int days_of_weekday(int weekday, int64_t today, const struct meaning *start,
                           int64_t start_day, struct days *out)
{
    int64_t since = floor_remainder(weekday_of_day(today) - weekday, 7);
    if (start && start->by_weekday)
        one_day(start_day + floor_remainder(weekday - weekday_of_day(start_day), 7), out);
    else if (since > 0)
        one_day(today - since, out);
    else
        return fail(-EINVAL, "today is a %s too; write \"today\" or \"last %s\"",
                    weekday_names[weekday], weekday_names[weekday]);
    return 0;
}

static int days_ago(struct span ago, int64_t today, struct days *out)
{
    if (ago.seconds % DAY_SECONDS || ago.nanoseconds)
        return fail(-EINVAL, "only a whole number of days takes a clock time, as in "
                             "\"2 days ago 14:00\"");
    one_day(day_months_before(today, ago.months) - ago.seconds / DAY_SECONDS, out);
    return 0;
}

static int days_of_form(const struct phrase *phrase, int64_t today, const struct meaning *start,
                        int64_t start_day, struct days *out)
{
    out->floating = true;
    switch (phrase->form) {
    case DAY_UNSAID:
        if (phrase->weekday != UNSAID)
            return days_of_weekday(phrase->weekday, today, start, start_day, out);
        one_day(start ? start_day : today, out);
        out->floating = !start;
        return 0;
    case DAY_DATE:
    case DAY_EITHER_ORDER:
        return days_of_date(phrase, today, start, start_day, out);
    case DAY_SHORT_YEAR:
        return fail(-EINVAL, "it does not show which number is the year; write year-month-day, "
                             "as in 2027-01-31");
    case DAY_NEAR:
        one_day(today + phrase->shift, out);
        return 0;
    case DAY_NEAR_MONTH:
        whole_month(date_of_day(today), phrase->shift, out);
        return 0;
    case DAY_LAST_WEEKDAY:
        one_day(today - 1 - floor_remainder(weekday_of_day(today - 1) - phrase->weekday, 7), out);
        return 0;
    case DAY_AGO:
        return days_ago(phrase->ago, today, out);
    case DAY_EPOCH:
        break;
    }
    g_assert_not_reached();
}

int phrase_days(const struct phrase *phrase, int64_t today, const struct meaning *start,
                int64_t start_day, struct days *out)
{
    TRY(days_of_form(phrase, today, start, start_day, out));
    if (out->end - out->first > 1 && (phrase->clock.said || phrase->weekday != UNSAID))
        return fail(-EINVAL, "it lacks the day of the month; write it as in 2027-01-04 10:15");

    int weekday = weekday_of_day(out->first);
    if (phrase->weekday == UNSAID || phrase->weekday == weekday)
        return 0;
    struct date date = date_of_day(out->first);
    return fail(-EINVAL, "%d %s %d is a %s, not a %s; correct the date or leave the weekday out",
                date.day, month_names[date.month - 1], (int)date.year, weekday_names[weekday],
                weekday_names[phrase->weekday]);
}
