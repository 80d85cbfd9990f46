/* The grammar of clock times and of zones. Their numbers are checked when a phrase is resolved. */
#include "lib/time_phrase.h"

/* am, PM, p.m. */
static int scan_half_day(const char **at)
{
    const char *next = *at;
    scan_gap(&next);
    int half = scan_choice(&next, "am pm");
    if (half < 0) {
        half = scan_choice(&next, "a p");
        if (half < 0 || !scan_char(&next, '.') || !scan_word(&next, "m"))
            return UNSAID;
        scan_char(&next, '.');
    }
    *at = next;
    return half;
}

/* Takes the separator and two digits. */
static bool scan_field(const char **at, char separator, int64_t *value)
{
    const char *next = *at;
    if (!scan_char(&next, separator) || !scan_number(&next, 2, 2, value))
        return false;
    *at = next;
    return true;
}

/* 101500.5, 1015 */
static bool scan_packed(const char **at, struct clock_time *clock)
{
    int64_t digits;
    if (scan_number(at, 6, 6, &digits))
        clock->nanosecond = scan_fraction(at);
    else if (scan_number(at, 4, 4, &digits))
        digits *= 100;
    else
        return false;
    clock->hour = digits / 10000;
    clock->minute = digits / 100 % 100;
    clock->second = digits % 100;
    return true;
}

/* 10:15:00.5, 10-15-00, 10.15, 10. Returns the separator, or NUL for an hour alone. */
static char scan_after_hour(const char **at, struct clock_time *clock)
{
    char separator = **at;
    if (!separator || !strchr(":.-_", separator) || !scan_field(at, separator, &clock->minute))
        return '\0';
    if (scan_field(at, separator, &clock->second))
        clock->nanosecond = scan_fraction(at);
    return separator;
}

static bool scan_figures(const char **at, bool compact, struct clock_time *clock)
{
    bool marked = compact && scan_char(at, 't');
    if (compact && scan_packed(at, clock))
        return true;
    const char *start = *at;
    if (!scan_number(at, 1, 2, &clock->hour))
        return false;
    char separator = scan_after_hour(at, clock);
    /* "yesterday 10-12" is more likely two hours than one clock time. */
    if (compact && separator == '-' && start[-1] == ' ' && strchr(start, '-') + 3 == *at)
        return false;
    clock->half_day = scan_half_day(at);
    return separator == ':' || clock->half_day != UNSAID || marked || (compact && separator);
}

bool scan_clock_time(const char **at, bool compact, struct clock_time *out)
{
    const char *next = *at;
    struct clock_time clock = {.said = true, .half_day = UNSAID};
    if (scan_word(&next, "noon midday"))
        clock.hour = 12;
    else if (scan_word(&next, "midnight"))
        clock.midnight = true;
    else if (!scan_figures(&next, compact, &clock))
        return false;
    *at = next;
    *out = clock;
    return true;
}

/* +02:00, -0500, +2 */
static bool scan_signed(const char **at, struct zone_name *zone)
{
    const char *next = *at;
    int sign = scan_char(&next, '-') ? -1 : scan_char(&next, '+');
    int64_t hours, minutes = 0;
    if (!sign)
        return false;
    if (scan_number(&next, 4, 4, &hours)) {
        /* No zone lies that far west: this is a year, after a hyphen that stands for a space. */
        if (sign < 0 && hours >= 1600)
            return false;
        minutes = hours % 100;
        hours /= 100;
    } else if (scan_number(&next, 1, 2, &hours)) {
        scan_field(&next, ':', &minutes);
        zone->like_range = sign < 0;
    } else {
        return false;
    }
    zone->sign = sign;
    zone->hours = hours;
    zone->minutes = minutes;
    *at = next;
    return true;
}

bool scan_offset(const char **at, bool after_clock, struct zone_name *out)
{
    const char *next = *at;
    scan_gap(&next);
    struct zone_name zone = {.form = ZONE_OFFSET};
    if (scan_word(&next, "z utc gmt ut")) {
        scan_signed(&next, &zone);
        zone.like_range = false;
    } else {
        /* Until the clock time has come, a hyphen stands for a space. */
        if (after_clock && next > *at && next[-1] == '-')
            next--;
        bool joined = next == *at;
        if (!scan_signed(&next, &zone))
            return false;
        zone.like_range &= joined;
    }
    *at = next;
    *out = zone;
    return true;
}

bool scan_abbreviation(const char **at, struct zone_name *zone)
{
    const char *word = *at;
    size_t length = word_length(word);
    bool wanted = zone->form == ZONE_UNSAID || (zone->sign && !zone->abbreviation[0]);
    if (!wanted || length < 2 || length > 5 || scan_word(&word, "am pm ago"))
        return false;
    if (zone->form == ZONE_UNSAID)
        zone->form = ZONE_ABBREVIATION;
    for (size_t i = 0; i < length; i++)
        zone->abbreviation[i] = g_ascii_toupper(word[i]);
    *at += length;
    return true;
}
