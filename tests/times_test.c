/* Every form of time and window, with the exact result or the cause of its refusal. */
#include "lib/times.h"

#include "tests/zones.h"

/* Monday 2027-01-04, 10:15:00.5 UTC */
#define NOW (1799057700 * SECOND + SECOND / 2)

/*
 * A result is an instant or FIRST..LAST in UTC, less any fraction of zero, and after a "~" if it
 * floats. "!" and a part of the message stand for a refusal.
 */
struct row {
    const char *text, *result;
};

#define SAME "2027-01-04T09:15:00"
#define DAY "2027-01-03T23:00:00..2027-01-04T22:59:59.999999999"
#define MONTH "2026-12-31T23:00:00..2027-01-31T22:59:59.999999999"
#define UNKNOWN "!no known form"

static const char *const same_instant[] = {
    "2027-01-04T10:15",
    "2027-01-04_10:15",
    "2027-01-04 10:15:00",
    "2027/01/04 10:15",
    "2027-1-4 10:15",
    "2027.01.04 10.15.00",
    "2027-01-04-10:15",
    "2027-01-04_10-15-00",
    "2027_01_04_10_15",
    "2027-01-04T09:15Z",
    "2027-01-04 09:15 UTC",
    "2027-01-04 09:15:00 GMT",
    "2027-01-04T11:15+02:00",
    "2027-01-04 11:15 +0200",
    "2027-01-04 11:15 UTC+2",
    "2027-01-04 04:15-05:00",
    "2027-01-04T14:45:00+05:30",
    "2027-01-04 10:15 CET",
    "2027-01-04T091500Z",
    "20270104T091500Z",
    "20270104T1015",
    "20270104_101500",
    "20270104101500",
    "@1799054100",
    "@1799054100.000",
    "4 January 2027 10:15",
    "Jan 4 2027 10:15",
    "January 4th, 2027 at 10:15 a.m.",
    "10:15 on the 4th of January 2027",
    "04-Jan-2027 10:15",
    "2027-Jan-04 10:15am",
    "4. Jan. 2027, 10:15",
    "Mon Jan  4 10:15:00 CET 2027",
    "Mon Jan  4 10:15:00 AM CET 2027",
    "Mon 04 Jan 2027 10:15:00 AM CET",
    "Mon  4 Jan 09:15:00 GMT 2027",
    "Mon Jan  4 06:15:00 -03 2027",
    "Mon, 04 Jan 2027 10:15:00 +0100",
    "2027-01-04T10:15:00,000000000+01:00",
    "2027-01-04 10:15:00.000000000 +0100",
    "Mon Jan 4 04:15:00 2027 -0500",
    "2027-01-04 10:15:00 +0100",
    "Mon 2027-01-04 10:15:00 CET",
    "2027-01-04T10:15:00+0100",
    "[04/Jan/2027:10:15:00 +0100]",
    "2027-01-04 04:15:00 -0500 EST",
    "Mon-Jan-4-10:15:00-2027",
    "Mon_Jan_4_04:15:00_2027_-0500",
    "Mon Jan 04 2027 10:15:00 GMT+0100 (CET)",
    " \t2027-01-04   10:15\r\n",
    "2027-01-04\u00a010:15\u202fam",
    "\u200e2027\u201101\u201104 10:15",
    "2027-01-04 04:15 \u22120500",
    "\"2027-01-04 10:15\",",
    "2027-01-04T091500Z/",
};

static const struct row berlin[] = {
    {"2027-01-04 10:15:00,5", SAME ".500000000"},
    {"2027-01-04T091500.120034871Z", SAME ".120034871"},
    {"2027-01-04T09:15:00.1200348719Z", SAME ".120034871"},
    {"@1799054100.120034871", SAME ".120034871"},
    {"@-1.25", "1969-12-31T23:59:58.750000000"},
    {"2027-01-04T10", "2027-01-04T09:00:00"},
    {"2027-01-04 24:00", "2027-01-04T23:00:00"},
    {"2027-01-04 10-15-00", SAME},
    {"2027-01-04T01:00-05:00", "2027-01-04T06:00:00"},
    {"2026-07-01 12:00", "2026-07-01T10:00:00"},

    /* Days and months */
    {"2027-01-04", DAY},
    {"20270104", DAY},
    {"Jan 4 2027", DAY},
    {"Monday, January 4, 2027", DAY},
    {"2027-01", MONTH},
    {"January 2027", MONTH},
    {"2027-01-04 UTC", "2027-01-04T00:00:00..2027-01-04T23:59:59.999999999"},
    {"2024-02", "2024-01-31T23:00:00..2024-02-29T22:59:59.999999999"},
    {"2026-03-29", "2026-03-28T23:00:00..2026-03-29T21:59:59.999999999"},
    {"2026-10-25", "2026-10-24T22:00:00..2026-10-25T22:59:59.999999999"},
    {"13/01/2027 1:00", "2027-01-13T00:00:00"},
    {"1/13/2027 1:00", "2027-01-13T00:00:00"},
    {"01.01.2027 1:00", "2027-01-01T00:00:00"},

    /* What depends on the clock */
    {"now", "~2027-01-04T10:15:00.500000000"},
    {"today", "~" DAY},
    {"this month", "~" MONTH},
    {"jan", "~" MONTH},
    {"last month", "~2026-11-30T23:00:00..2026-12-31T22:59:59.999999999"},
    {"yesterday", "~2027-01-02T23:00:00..2027-01-03T22:59:59.999999999"},
    {"14:30", "~2027-01-04T13:30:00"},
    {"2:30pm", "~2027-01-04T13:30:00"},
    {"2 PM", "~2027-01-04T13:00:00"},
    {"12am", "~2027-01-03T23:00:00"},
    {"12pm", "~2027-01-04T11:00:00"},
    {"noon", "~2027-01-04T11:00:00"},
    {"midnight", "~2027-01-03T23:00:00"},
    {"14:30-05:00", "~2027-01-04T19:30:00"},
    {"14:30 +1400", "~2027-01-05T00:30:00"},
    {"yesterday 14:00", "~2027-01-03T13:00:00"},
    {"yesterday-14:00", "~2027-01-03T13:00:00"},
    {"2pm yesterday", "~2027-01-03T13:00:00"},
    {"last friday 9:00", "~2027-01-01T08:00:00"},
    {"last_friday_9:00", "~2027-01-01T08:00:00"},
    {"last monday at noon", "~2026-12-28T11:00:00"},
    {"friday", "~2026-12-31T23:00:00..2027-01-01T22:59:59.999999999"},
    {"Jan 04 10:15:00", "~" SAME},
    {"Dec 31 23:00", "~2026-12-31T22:00:00"},
    {"Feb 29 12:00", "~2024-02-29T11:00:00"},
    {"90s ago", "~2027-01-04T10:13:30.500000000"},
    {"2 hours ago", "~2027-01-04T08:15:00.500000000"},
    {"2.hours.ago", "~2027-01-04T08:15:00.500000000"},
    {"now-2h", "~2027-01-04T08:15:00.500000000"},
    {"-2h", "~2027-01-04T08:15:00.500000000"},
    {"an hour ago", "~2027-01-04T09:15:00.500000000"},
    {"1h30m ago", "~2027-01-04T08:45:00.500000000"},
    {"1.5 hours ago", "~2027-01-04T08:45:00.500000000"},
    {"0.75s ago", "~2027-01-04T10:14:59.750000000"},
    {"2-days-3-hours-ago", "~2027-01-02T07:15:00.500000000"},
    {"2 days ago 14:00", "~2027-01-02T13:00:00"},
    {"1 year 2 months ago", "~2025-11-04T10:15:00.500000000"},

    /* Windows */
    {"2027-01-04..2027-01-04", DAY},
    {"2027-01-01 .. 2027-01", MONTH},
    {"2027-01-01...2027-01", MONTH},
    {"2027-01-04T10:15..", SAME ".."},
    {"..2027-01-04", "..2027-01-04T22:59:59.999999999"},
    {"..14:00", "~..2027-01-04T13:00:00"},
    {"yesterday..", "~2027-01-02T23:00:00.."},
    {"2027-01-04T10:15..now", "~" SAME "..2027-01-04T10:15:00.500000000"},
    {"2027-01-04T10:15..10:15", SAME},
    {"2026-07-01 10:00..10:30", "2026-07-01T08:00:00..2026-07-01T08:30:00"},
    {"2026-07-01 01:00+09:00..02:00", "2026-06-30T16:00:00..2026-06-30T17:00:00"},
    {"2026-07-01 01:00+09:00..02:00Z", "2026-06-30T16:00:00..2026-07-01T02:00:00"},
    {"2026-07-01 22:00..midnight", "2026-07-01T20:00:00..2026-07-01T22:00:00"},
    {"last tuesday 02:00..02:10", "~2026-12-29T01:00:00..2026-12-29T01:10:00"},
    {"thursday..tuesday", "~2026-12-30T23:00:00..2027-01-05T22:59:59.999999999"},
    {"Jan 4 2020..Jan 6", "2020-01-03T23:00:00..2020-01-06T22:59:59.999999999"},
    {"Dec 30..Jan 2", "~2026-12-29T23:00:00..2027-01-02T22:59:59.999999999"},
    {"0001-01-01..9999-12-31", ".."},
    {"2027-01-04..2027-01-03",
     "!start, 2027-01-04 00:00:00, is after its end, 2027-01-03 23:59:59"},
    {"23:00..01:00", "!after its end"},
    {"Jan 3..Jan 2", "!after its end"},
    {"..", "!..now"},
    {"today..now..now", "!two plain dots, once"},
    {"2027-01-04\u2026", "!two plain dots"},
    {"today..never", "!its end is no known form"},

    /* The hours that repeat and are skipped */
    {"2026-10-25 02:30", "!twice, as they go back; write 2026-10-25T02:30:00+02:00 (CEST) or "
                         "2026-10-25T02:30:00+01:00 (CET)"},
    {"2026-10-25 02:00", "!twice"},
    {"2026-10-25 01:59:59", "2026-10-24T23:59:59"},
    {"2026-10-25 03:00", "2026-10-25T02:00:00"},
    {"2026-10-25 02:30 CEST", "2026-10-25T00:30:00"},
    {"2026-10-25 02:30 CET", "2026-10-25T01:30:00"},
    {"2026-10-25T02:30:00+01:00 (CET)", "2026-10-25T01:30:00"},
    {"2026-10-25 02:30 CEST..02:45", "2026-10-25T00:30:00..2026-10-25T00:45:00"},
    {"2026-10-25 01:00..04:00", "2026-10-24T23:00:00..2026-10-25T03:00:00"},
    {"2026-03-29 02:30", "!skip that time, as they go forward; write 2026-03-29T02:30:00+01:00"},
    {"2026-03-29 03:00", "2026-03-29T01:00:00"},

    /* Ambiguous, impossible or out of range */
    {"03/04/2027", "!2027-04-03 for 3 April or 2027-03-04 for 4 March"},
    {"03/04/27", "!which number is the year"},
    {"2027-01-04 10:15 EST", "!EST is not the local zone's"},
    {"2027-01-04 10:15 CEST", "!2027-01-04T10:15:00+01:00 (CET)"},
    {"monday", "!\"today\" or \"last Monday\""},
    {"10:15-11:00", "!-1100 for the zone or ..11:00 for the end"},
    {"2027-01-04 14:00-15:00", "!..15:00 for the end"},
    {"2027-01-04 10:15-10:30", "!..10:30 for the end"},
    {"yesterday 9:00-11", "!..11:00 for the end"},
    {"yesterday 10-12", UNKNOWN},
    {"last week", "!\"week ago..\" for the window since"},
    {"Tue Jan 4 2027", "!4 January 2027 is a Monday, not a Tuesday"},
    {"2027-02-29", "!February 2027 run from 1 to 28"},
    {"2100-02-29", "!from 1 to 28"},
    {"2027-01-00", "!from 1 to 31"},
    {"2027-13-01", "!no month 13"},
    {"2027-01 10:15", "!lacks the day"},
    {"24:01", "!clock times run"},
    {"10:60", "!clock times run"},
    {"23:59:60", "!clock times run"},
    {"14:30am", "!does not go with am"},
    {"10:15 +25:00", "!no zone has that offset"},
    {"2 hours ago 14:00", "!whole number of days"},
    {"@9223372036.854775805", "2262-04-11T23:47:16.854775805"},
    {"@-9223372036.854775807", "1677-09-21T00:12:43.145224193"},
    {"@9223372036.854775807", "!outside the years"},
    {"@99999999999999999999999", "!outside the years"},
    {"1600-01-01", "!outside the years"},
    {"..1600-01-01", "!outside the years"},
    {"2300-01-01..", "!outside the years"},
    {"99999999999999999999 weeks ago", "!outside the years"},
    {"99999999999999999999 years ago", "!outside the years"},
    {"2h", "!write \"2h ago\""},
    {"2027", "!2027-01..2027-12"},
    {"1799057700", "!@1799057700"},
    {"", UNKNOWN},
    {".git", UNKNOWN},
    {".now", UNKNOWN},
    {"HEAD", UNKNOWN},
    {"2027-01-04T091500Z-old", UNKNOWN},
    {"2027-01-04.swp", UNKNOWN},
    {"2027-01-04 10:15 11:15", UNKNOWN},
    {"\033[2J\xff", "!\"?[2"},

    /* Tags */
    {"before-upgrade", "~" SAME},
    {" before-upgrade..10:20", "~" SAME "..2027-01-04T09:20:00"},
    {"2027-01-04..before-upgrade", "~2027-01-03T23:00:00.." SAME},
    {"after-upgrade", "!nor a tag"},
};

static const struct row new_york[] = {
    {"2027-01-04 10:15", "2027-01-04T15:15:00"},
    {"Mon Jan  4 10:15:00 PM EST 2027", "2027-01-05T03:15:00"},
    {"2026-11-01 01:30", "!2026-11-01T01:30:00-04:00 (EDT) or 2026-11-01T01:30:00-05:00 (EST)"},
    {"2026-11-01 1:30am EDT..1:15am EST", "2026-11-01T05:30:00..2026-11-01T06:15:00"},
    {"2027-01-04 10:15 CET", "!CET is not"},
};

static const struct row havana[] = {
    {"2026-03-08", "2026-03-08T05:00:00..2026-03-09T03:59:59.999999999"},
    {"2026-03-07", "2026-03-07T05:00:00..2026-03-08T04:59:59.999999999"},
    {"2026-03-08 midnight", "2026-03-08T05:00:00"},
    {"2026-03-08 00:00", "!skip that time"},
    {"2026-11-01", "2026-11-01T04:00:00..2026-11-02T04:59:59.999999999"},
    {"2026-11-01 00:30", "!twice"},
};

static const struct row lord_howe[] = {
    {"2026-04-05 01:45", "!2026-04-05T01:45:00+11:00 or 2026-04-05T01:45:00+10:30"},
    {"2026-04-05 01:15", "2026-04-04T14:15:00"},
    {"Sun Apr  5 01:45:00 +1030 2026", "2026-04-04T15:15:00"},
    {"2026-10-04 02:15", "!skip that time"},
    {"2026-10-04 02:30", "2026-10-03T15:30:00"},
};

static const struct row kiritimati[] = {
    {"today", "~2027-01-04T10:00:00..2027-01-05T09:59:59.999999999"},
    {"today UTC", "~2027-01-04T00:00:00..2027-01-04T23:59:59.999999999"},
    {"monday 9:00", "~2027-01-03T19:00:00"},
};

/* Has a tag for one name in lower case, one that reads as a time, and one that cannot be read. */
static int find_tag(void *context G_GNUC_UNUSED, const char *name, int64_t *time)
{
    *time = 1799054100 * SECOND;
    if (g_str_equal(name, "damaged"))
        return fail(-EIO, "the tag is damaged");
    return g_str_equal(name, "before-upgrade") || g_str_equal(name, "monday") ? 0 : -ENOENT;
}

static const struct time_context context = {NOW, find_tag, NULL};

static void append_time(GString *out, int64_t time)
{
    char text[TIME_TEXT_MAX];
    size_t length = time_format(time, TIME_ISO, text);
    if (time != WINDOW_ALL.first && time != WINDOW_ALL.last)
        g_string_append_len(out, text, (gssize)(length - (time % SECOND ? 1 : 11)));
}

static char *describe(struct time_reading reading)
{
    GString *out = g_string_new(reading.floating ? "~" : "");
    append_time(out, reading.window.first);
    if (reading.window.last != reading.window.first)
        append_time(g_string_append(out, ".."), reading.window.last);
    return g_string_free(out, false);
}

/* A lone time must also read as a TIME, and what does not float must not move. */
static void expect_consistent(const char *text, struct time_reading reading)
{
    struct time_reading other;
    g_assert_cmpint(reading.lone, ==, !strstr(text, ".."));
    g_assert_cmpint(time_parse(text, &context, &other), ==, reading.lone ? 0 : -EINVAL);
    if (reading.lone) {
        g_assert_cmpint(other.window.first, ==, reading.window.first);
        g_assert_cmpint(other.window.last, ==, reading.window.first);
        g_assert_cmpint(other.floating, ==, reading.floating);
    }
    if (!reading.floating) {
        g_assert_cmpint(window_parse(text, &(struct time_context){2 * NOW}, &other), ==, 0);
        g_assert_cmpmem(&other.window, sizeof other.window, &reading.window, sizeof other.window);
    }
}

static void expect_as_typed(const char *text, const char *expected)
{
    struct time_reading reading;
    int error = window_parse(text, &context, &reading);
    g_autofree char *result = error ? g_strdup(failure(error)) : describe(reading);
    if (expected[0] == '!' ? error != -EINVAL || !strstr(result, expected + 1)
                           : !g_str_equal(result, expected)) {
        g_test_message("\"%s\" gave %s, not %s", text, result, expected);
        g_test_fail();
    } else if (!error) {
        expect_consistent(text, reading);
    }
}

static void expect_rows(const char *zone, const struct row *rows, size_t count)
{
    use_zone(zone);
    for (const struct row *row = rows; row < rows + count; row++) {
        g_autofree char *upper = g_ascii_strup(row->text, -1);
        g_autofree char *lower = g_ascii_strdown(row->text, -1);
        expect_as_typed(row->text, row->result);
        expect_as_typed(upper, row->result);
        expect_as_typed(lower, row->result);
    }
}

static void test_spellings(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(same_instant); i++)
        expect_rows(BERLIN, &(struct row){same_instant[i], SAME}, 1);
}

static void test_forms(void)
{
    expect_rows(BERLIN, berlin, G_N_ELEMENTS(berlin));
}

static void test_zones(void)
{
    expect_rows(NEW_YORK, new_york, G_N_ELEMENTS(new_york));
    expect_rows(HAVANA, havana, G_N_ELEMENTS(havana));
    expect_rows(LORD_HOWE, lord_howe, G_N_ELEMENTS(lord_howe));
    expect_rows(KIRITIMATI, kiritimati, G_N_ELEMENTS(kiritimati));
}

static void test_shorter_month(void)
{
    use_zone("UTC0");
    struct time_reading march, february;
    g_assert_cmpint(time_parse("2027-03-31 10:00", &context, &march), ==, 0);
    g_assert_cmpint(
        time_parse("a month ago", &(struct time_context){march.window.first}, &february), ==, 0);
    g_autofree char *result = describe(february);
    g_assert_cmpstr(result, ==, "~2027-02-28T10:00:00");
}

static void test_tag_names(void)
{
    static const char *const taken[] = {"now", "Monday", "2027-02-30", "03/04/2027", "a..b", "@1"};
    static const char *const free_names[] = {
        "v1.2", "1.2.10", "2027", "2h", "friday-deploy", "2027-01-04-fix", "release-2027-01-04",
        "last", "a"};
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
        g_assert_true(reads_as_time(taken[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(free_names); i++)
        g_assert_false(reads_as_time(free_names[i]));

    struct time_reading reading;
    g_assert_cmpint(window_parse("damaged..", &context, &reading), ==, -EIO);
    g_assert_cmpstr(failure(-EIO), ==, "the tag is damaged");
}

static void test_length_limit(void)
{
    g_autofree char *text = g_strdup_printf("%*s", TIME_INPUT_MAX + 1, "now");
    struct time_reading reading;
    g_assert_cmpint(window_parse(text + 1, &context, &reading), ==, 0);
    g_assert_cmpint(window_parse(text, &context, &reading), ==, -EINVAL);
    g_assert_cmpstr(failure(-EINVAL), ==, "a window may be at most 1024 bytes long");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/times/spellings", test_spellings);
    g_test_add_func("/times/forms", test_forms);
    g_test_add_func("/times/zones", test_zones);
    g_test_add_func("/times/shorter-month", test_shorter_month);
    g_test_add_func("/times/tag-names", test_tag_names);
    g_test_add_func("/times/length-limit", test_length_limit);
    return g_test_run();
}
