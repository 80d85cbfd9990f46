/*
 * The grammar of a TIME. Tools and people put the day, the weekday, the year, the clock time and
 * the zone in every order, so a phrase is any sequence of such parts, each at most once.
 */
#include "lib/time_phrase.h"

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                      "Thursday", "Friday", "Saturday"};

/* Takes one of the names, or three or more of its first letters. Returns its place, or UNSAID. */
static int scan_name(const char **at, const char *const *names, int count)
{
    size_t length = word_length(*at);
    for (int place = 0; length >= 3 && place < count; place++) {
        if (g_ascii_strncasecmp(*at, names[place], length) == 0) {
            *at += length;
            scan_char(at, '.');
            return place;
        }
    }
    return UNSAID;
}

/* Whether only the punctuation that clings to pasted text is left. */
static bool at_end(const char *at)
{
    return at[strspn(at, " \"')],.;/")] == '\0';
}

/* @1799057700.120034871 */
static bool scan_epoch(const char **at, struct phrase *phrase)
{
    const char *next = *at;
    if (!scan_char(&next, '@'))
        return false;
    bool negative = scan_char(&next, '-');
    int64_t seconds;
    if (!scan_number(&next, 1, INT_MAX, &seconds))
        return false;
    int64_t fraction = scan_fraction(&next);
    phrase->epoch = negative ? time_of_seconds(-seconds - 1, SECOND - fraction)
                             : time_of_seconds(seconds, fraction);
    phrase->form = DAY_EPOCH;
    *at = next;
    return true;
}

/* now, now-2h, -2h */
static bool scan_now(const char **at, struct phrase *phrase)
{
    const char *next = *at;
    bool said = scan_word(&next, "now");
    if (!at_end(next)) {
        scan_char(&next, ' ');
        if (!scan_char(&next, '-'))
            return false;
        scan_char(&next, ' ');
        if (!g_ascii_isdigit(*next) || !scan_span(&next, &phrase->ago))
            return false;
    } else if (!said) {
        return false;
    }
    phrase->form = DAY_AGO;
    *at = next;
    return true;
}

/*
 * Each of the forms of a day is tried on copies of the place and the phrase, so it may leave both
 * in any state when it fails.
 */

/* 2 days 3 hours ago */
static bool form_ago(const char **at, struct phrase *phrase)
{
    phrase->form = DAY_AGO;
    if (!scan_span(at, &phrase->ago))
        return false;
    scan_char(at, '.');
    scan_gap(at);
    return scan_word(at, "ago");
}

/* yesterday */
static bool form_near(const char **at, struct phrase *phrase)
{
    int place = scan_choice(at, "yesterday today tomorrow");
    phrase->form = DAY_NEAR;
    phrase->shift = place - 1;
    return place >= 0;
}

/* last month, this month */
static bool form_near_month(const char **at, struct phrase *phrase)
{
    int place = scan_choice(at, "last this");
    phrase->form = DAY_NEAR_MONTH;
    phrase->shift = place - 1;
    scan_gap(at);
    return place >= 0 && scan_word(at, "month");
}

/* last friday */
static bool form_last_weekday(const char **at, struct phrase *phrase)
{
    if (phrase->weekday != UNSAID || !scan_word(at, "last"))
        return false;
    scan_gap(at);
    phrase->form = DAY_LAST_WEEKDAY;
    phrase->weekday = scan_name(at, weekday_names, 7);
    return phrase->weekday != UNSAID;
}

/* 20270104, 20270104101500 */
static bool form_digits(const char **at, struct phrase *phrase)
{
    size_t length = strspn(*at, "0123456789");
    if (length != 8 && length != 12 && length != 14)
        return false;
    char date[9] = {0};
    memcpy(date, *at, 8);
    int64_t digits = g_ascii_strtoll(date, NULL, 10);
    phrase->form = DAY_DATE;
    phrase->year = digits / 10000;
    phrase->month = digits / 100 % 100;
    phrase->day = digits % 100;
    *at += 8;
    return true;
}

/* Takes the character between the numbers of a date, or returns NUL. */
static char scan_separator(const char **at)
{
    return **at && strchr("-/._ ", **at) ? *(*at)++ : '\0';
}

/* 2027-01-04, 2027/1/4, 2027-01 */
static bool form_year_first(const char **at, struct phrase *phrase)
{
    phrase->form = DAY_DATE;
    if (!scan_number(at, 4, 4, &phrase->year))
        return false;
    char separator = scan_separator(at);
    if (!separator || !scan_number(at, 1, 2, &phrase->month))
        return false;
    const char *next = *at;
    if (!scan_char(&next, separator) || !scan_number(&next, 1, 2, &phrase->day))
        return separator == '-' || separator == '/';
    *at = next;
    return true;
}

/* 13/04/2027, 4.13.2027, 03/04/27; not 1.2.10, which is a release's number */
static bool form_year_last(const char **at, struct phrase *phrase)
{
    if (!scan_number(at, 1, 2, &phrase->month))
        return false;
    char separator = scan_separator(at);
    if (!separator || !scan_number(at, 1, 2, &phrase->day) || !scan_char(at, separator))
        return false;
    phrase->form = scan_number(at, 4, 4, &phrase->year) ? DAY_EITHER_ORDER : DAY_SHORT_YEAR;
    return phrase->form == DAY_EITHER_ORDER ||
           (separator != '.' && scan_number(at, 2, 2, &phrase->year));
}

/* 4, 4th, 4. */
static bool scan_day_of_month(const char **at, int64_t *day)
{
    const char *next = *at;
    int64_t number;
    if (!scan_number(&next, 1, 2, &number) || *next == ':')
        return false;
    if (!scan_word(&next, "st nd rd th"))
        scan_char(&next, '.');
    *day = number;
    *at = next;
    return true;
}

static void scan_date_gap(const char **at)
{
    if (!scan_char(at, '/'))
        scan_gap(at);
}

/* Jan 4, 4th of January, 2027-Jan-04, January. A year that follows is a part of its own. */
static bool form_month_name(const char **at, struct phrase *phrase)
{
    if (scan_number(at, 4, 4, &phrase->year) || scan_day_of_month(at, &phrase->day)) {
        scan_date_gap(at);
        if (scan_word(at, "of"))
            scan_gap(at);
    }
    int month = scan_name(at, month_names, 12);
    if (month == UNSAID)
        return false;
    phrase->form = DAY_DATE;
    phrase->month = month + 1;
    const char *next = *at;
    scan_date_gap(&next);
    if (phrase->day == UNSAID && scan_day_of_month(&next, &phrase->day))
        *at = next;
    return true;
}

static bool scan_day(const char **at, struct phrase *phrase)
{
    static bool (*const forms[])(const char **at, struct phrase *phrase) = {
        form_year_first, form_ago,        form_digits,       form_year_last,
        form_near,       form_near_month, form_last_weekday, form_month_name,
    };
    for (size_t i = 0; phrase->form == DAY_UNSAID && i < G_N_ELEMENTS(forms); i++) {
        const char *next = *at;
        struct phrase tried = *phrase;
        if (forms[i](&next, &tried)) {
            *at = next;
            *phrase = tried;
            return true;
        }
    }
    return false;
}

static bool scan_weekday(const char **at, struct phrase *phrase)
{
    if (phrase->weekday != UNSAID)
        return false;
    phrase->weekday = scan_name(at, weekday_names, 7);
    return phrase->weekday != UNSAID;
}

static bool lacks_year(const struct phrase *phrase)
{
    return phrase->form == DAY_DATE && phrase->year == UNSAID;
}

/* Web servers write 04/Jan/2027:10:15:00. */
static bool scan_year(const char **at, struct phrase *phrase)
{
    const char *next = *at;
    scan_char(&next, '/');
    if (!lacks_year(phrase) || !scan_number(&next, 4, 4, &phrase->year))
        return false;
    scan_char(&next, ':');
    *at = next;
    return true;
}

/* Takes one part, with the gap before it unless it is the first. */
static bool scan_part(const char **at, struct phrase *phrase, bool first)
{
    if (!first) {
        if (phrase->zone.form == ZONE_UNSAID && scan_offset(at, phrase->clock.said, &phrase->zone))
            return true;
        scan_gap(at);
    }
    while (scan_word(at, "at on the"))
        scan_gap(at);
    if (scan_day(at, phrase) || scan_weekday(at, phrase) || scan_year(at, phrase))
        return true;
    if (phrase->clock.said)
        return scan_abbreviation(at, &phrase->zone);
    return scan_clock_time(at, phrase->form != DAY_UNSAID && !lacks_year(phrase), &phrase->clock);
}

bool phrase_read(const char *folded, struct phrase *out)
{
    *out = (struct phrase){.year = UNSAID, .day = UNSAID, .weekday = UNSAID};
    const char *at = folded + strspn(folded, " \"'([");
    if (scan_epoch(&at, out) || scan_now(&at, out))
        return at_end(at);
    bool first = true;
    do {
        if (!scan_part(&at, out, first))
            return false;
        first = false;
    } while (!at_end(at));
    return true;
}
