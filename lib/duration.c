/* Lengths of time, alone or before "ago": terms of an amount and a unit, which add up. */
#include "lib/calendar.h"
#include "lib/time_scan.h"
#include "lib/times.h"

#define DOUBTFUL_M "M is months to some and minutes to others; write 10m for minutes"

struct unit {
    const char *name, *other_names;
    int64_t milliseconds, months;
};

static const struct unit units[] = {
    {"millisecond", "ms msec milliseconds", 1, 0},
    {"second", "s sec secs seconds", 1000, 0},
    {"minute", "m min mins minutes", MINUTE_SECONDS *INT64_C(1000), 0},
    {"hour", "h hr hrs hours", HOUR_SECONDS *INT64_C(1000), 0},
    {"day", "d days", DAY_SECONDS *INT64_C(1000), 0},
    {"week", "w wk wks weeks", DAY_SECONDS *INT64_C(7000), 0},
    {"month", "mo mos months", 0, 1},
    {"year", "y yr yrs years", 0, 12},
};

struct amount {
    int64_t whole, billionths;
};

/* git also writes "2.days.ago". */
static void scan_term_gap(const char **at)
{
    if (**at == '.' && g_ascii_islower((*at)[1]))
        ++*at;
    scan_gap(at);
}

static bool scan_amount(const char **at, struct amount *out)
{
    *out = (struct amount){.whole = 1};
    if (scan_number(at, 1, INT_MAX, &out->whole)) {
        /* The comma of "1,000" may or may not be a decimal one. */
        if (**at != ',' || strspn(*at + 1, "0123456789") != 3)
            out->billionths = scan_fraction(at);
        return true;
    }
    if (scan_word(at, "half")) {
        *out = (struct amount){.billionths = SECOND / 2};
        scan_term_gap(at);
        scan_word(at, "a an");
        return true;
    }
    int place = scan_choice(at, "one two three four five six seven eight nine ten eleven twelve");
    out->whole += MAX(place, 0);
    return place >= 0 || scan_word(at, "a an");
}

/* Only a unit's plain name may stand without an amount. */
static const struct unit *scan_unit(const char **at, bool counted)
{
    for (const struct unit *unit = units; unit < units + G_N_ELEMENTS(units); unit++) {
        if (scan_word(at, unit->name) || (counted && scan_word(at, unit->other_names)))
            return unit;
    }
    return NULL;
}

static void span_add(struct span *span, struct amount amount, const struct unit *unit)
{
    int64_t milliseconds;
    if (__builtin_mul_overflow(amount.whole, unit->milliseconds, &milliseconds))
        milliseconds = NUMBER_MAX;
    span->nanoseconds += milliseconds % 1000 * 1000000;
    span->nanoseconds += amount.billionths * unit->milliseconds / 1000;
    span->seconds += milliseconds / 1000 + span->nanoseconds / SECOND;
    span->seconds = MIN(span->seconds, NUMBER_MAX);
    span->nanoseconds %= SECOND;
    span->months = MIN(span->months + amount.whole * unit->months, INT32_MAX);
}

static bool scan_term(const char **at, struct span *span, bool first)
{
    const char *next = *at;
    if (!first) {
        scan_gap(&next);
        if (scan_word(&next, "and"))
            scan_gap(&next);
    }
    struct amount amount;
    bool counted = scan_amount(&next, &amount);
    if (counted)
        scan_term_gap(&next);
    const struct unit *unit = counted || first ? scan_unit(&next, counted) : NULL;
    if (!unit || (unit->months && amount.billionths))
        return false;
    span_add(span, amount, unit);
    *at = next;
    return true;
}

bool scan_span(const char **at, struct span *out)
{
    *out = (struct span){0};
    bool found = false;
    while (scan_term(at, out, !found))
        found = true;
    return found;
}

/* Beside another unit, as in "1H30M", it is plainly minutes. */
static bool has_lone_capital_m(const char *text)
{
    g_autofree char *without_small_m = g_strdelimit(g_strdup(text), "m", 'x');
    g_autofree char *folded = fold_text(without_small_m);
    for (const char *at = folded, *term = at; *at; term = at) {
        if (!scan_span(&at, &(struct span){0})) {
            at++;
            continue;
        }
        scan_amount(&term, &(struct amount){0});
        scan_term_gap(&term);
        if (*term == 'm' && term + 1 == at)
            return true;
    }
    return false;
}

int time_refuse_doubtful(const char *text)
{
    if (!reads_as_time(text) || !has_lone_capital_m(text))
        return 0;
    g_autofree char *quoted = quote_text(text);
    return fail(-EINVAL, "in %s, " DOUBTFUL_M ", or 6mo for months", quoted);
}

/* Returns what is wrong with the text, or NULL. */
static const char *read_duration(const char *text, int64_t *out)
{
    g_autofree char *folded = fold_text(text);
    const char *at = folded;
    struct span span;
    if (!scan_span(&at, &span) || *at)
        return "write a number and a unit, as in 90s, 10m, 2h, 7d, 4w or \"1 hour 30 minutes\"";
    if (span.months)
        return "months and years vary in length; write days or weeks, as in 30d or 52w";
    if (has_lone_capital_m(text))
        return DOUBTFUL_M ", or days, as in 30d";
    int64_t length = time_of_seconds(span.seconds, span.nanoseconds);
    if (length == TIME_NEVER)
        return "the longest is 292 years";
    *out = length;
    return NULL;
}

int duration_parse(const char *text, int64_t *out)
{
    TRY(check_length(text, "duration"));
    const char *cause = read_duration(text, out);
    if (!cause)
        return 0;
    g_autofree char *quoted = quote_text(text);
    return fail(-EINVAL, "cannot read %s as a duration: %s", quoted, cause);
}

char *duration_words(int64_t duration)
{
    GString *words = g_string_new(NULL);
    int64_t left = duration / (SECOND / 1000);
    for (size_t i = G_N_ELEMENTS(units); i-- > 0;) {
        /* Days are easier to judge than weeks. */
        const struct unit *unit = &units[i];
        if (unit->months || left < unit->milliseconds || g_str_equal(unit->name, "week"))
            continue;
        int64_t count = left / unit->milliseconds;
        left %= unit->milliseconds;
        g_string_append_printf(words, "%s%" G_GINT64_FORMAT " %s%s", words->len ? " " : "", count,
                               unit->name, count == 1 ? "" : "s");
    }
    return g_string_free(words->len ? words : g_string_append(words, "0 seconds"), false);
}
