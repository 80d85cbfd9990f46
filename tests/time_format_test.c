/* Written times agree with the C library, and they and what tools print read back the same. */
#include "lib/times.h"

#include "tests/zones.h"

enum {
    ROUNDS = 4000,
    THREADS = 3,
};

static const struct time_context context = {0};

static char *printed(int64_t time, const char *format, bool local)
{
    struct timespec split = timespec_of(time);
    struct tm fields;
    g_assert_nonnull((local ? localtime_r : gmtime_r)(&split.tv_sec, &fields));
    char text[80];
    size_t (*print)(char *, size_t, const char *, const struct tm *) = strftime;
    g_assert_cmpuint(print(text, sizeof text, format, &fields), >, 0);
    g_autofree char *fraction = g_strdup_printf("%09ld", split.tv_nsec);
    GString *out = g_string_new(text);
    g_string_replace(out, "#", fraction, 1);
    return g_string_free(out, false);
}

static int64_t read_back(const char *text)
{
    struct time_reading reading;
    int error = time_parse(text, &context, &reading);
    if (error)
        g_error("%s", failure(error));
    g_assert_false(reading.floating);
    return reading.window.first;
}

static void expect_written(int64_t time, enum time_style style, const char *format, char *text)
{
    g_autofree char *expected = printed(time, format, style >= TIME_LOCAL);
    g_assert_cmpuint(time_format(time, style, text), ==, strlen(expected));
    g_assert_cmpstr(text, ==, expected);
}

static void check_styles(int64_t time)
{
    int64_t second = timespec_of(time).tv_sec * SECOND;
    char text[TIME_TEXT_MAX];
    expect_written(time, TIME_ISO, "%FT%T.#Z", text);
    g_assert_cmpint(read_back(text), ==, time);
    expect_written(time, TIME_NAME, "%FT%H%M%S.#Z", text);
    g_assert_cmpint(read_back(text), ==, time);
    expect_written(time, TIME_NAME_SECOND, "%FT%H%M%SZ", text);
    g_assert_cmpint(read_back(text), ==, second);

    struct time_reading reading;
    expect_written(time, TIME_LOCAL, "%F %T", text);
    if (time_parse(text, &context, &reading) == 0)
        g_assert_cmpint(reading.window.first, ==, second);
    else
        g_assert_nonnull(strstr(failure(-EINVAL), "twice"));

    expect_written(time, TIME_LOCAL_DAY, "%F", text);
    g_assert_cmpint(window_parse(text, &context, &reading), ==, 0);
    g_assert_true(window_holds(reading.window, time));
    g_assert_cmpint(time_day_start(time), ==, reading.window.first);
    g_assert_cmpint(time_day_start(reading.window.last), ==, reading.window.first);
    g_assert_cmpint(time_day_start(reading.window.last + 1), ==, reading.window.last + 1);
}

static void check_tools(int64_t time)
{
    static const char *const formats[] = {
        "%a %b %e %T %Z %Y",  /* date */
        "%a %b %e %r %Z %Y",  /* date, in a 12-hour locale */
        "%a %d %b %Y %r %Z",  /* the same, with another C library */
        "%a, %d %b %Y %T %z", /* date -R */
        "%a %b %-d %T %Y %z", /* git log */
        "%a %F %T %Z",        /* systemctl */
        "%F %T.# %z",         /* stat -c %y, ls --full-time */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *text = printed(time, formats[i], true);
        g_assert_cmpint(read_back(text), ==,
                        strchr(formats[i], '#') ? time : timespec_of(time).tv_sec * SECOND);
    }
}

static void *check_random_times(void *seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(*(const uint32_t *)seed);
    for (int i = 0; i < ROUNDS / THREADS; i++) {
        int64_t time = (int64_t)g_rand_double_range(random, -9.2e9, 9.2e9) * SECOND +
                       g_rand_int_range(random, 0, SECOND);
        check_styles(time);
        check_tools(time);
    }
    return NULL;
}

static void test_round_trip(const void *zone)
{
    use_zone(zone);
    pthread_t threads[THREADS];
    uint32_t seeds[THREADS] = {1, 2, 3};
    for (int i = 0; i < THREADS; i++)
        g_assert_cmpint(pthread_create(&threads[i], NULL, check_random_times, &seeds[i]), ==, 0);
    for (int i = 0; i < THREADS; i++)
        g_assert_cmpint(pthread_join(threads[i], NULL), ==, 0);

    /* Every hour of a year, so as to meet both changes of the clocks. */
    for (int64_t hour = 0; hour < INT64_C(365) * 24; hour++)
        check_styles((1767225600 + hour * 3600) * SECOND);
}

static void test_extremes(void)
{
    char text[TIME_TEXT_MAX];
    time_format(TIME_DAWN, TIME_ISO, text);
    g_assert_cmpstr(text, ==, "1677-09-21T00:12:43.145224192Z");
    time_format(TIME_NEVER, TIME_ISO, text);
    g_assert_cmpstr(text, ==, "2262-04-11T23:47:16.854775807Z");
    timespec_format((struct timespec){253402300800, 1}, text);
    g_assert_cmpstr(text, ==, "+10000-01-01T00:00:00.000000001Z");
    timespec_format((struct timespec){INT64_MAX, 0}, text);
    g_assert_cmpstr(text, ==, "+292277026596-12-04T15:30:07.000000000Z");
    timespec_format((struct timespec){INT64_MIN, 0}, text);
    g_assert_cmpstr(text, ==, "-292277022657-01-27T08:29:52.000000000Z");
    g_assert_cmpint(time_day_start(TIME_DAWN), ==, TIME_DAWN);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/time-format/round-trip/utc", "UTC0", test_round_trip);
    g_test_add_data_func("/time-format/round-trip/berlin", BERLIN, test_round_trip);
    g_test_add_data_func("/time-format/round-trip/havana", HAVANA, test_round_trip);
    g_test_add_data_func("/time-format/round-trip/lord-howe", LORD_HOWE, test_round_trip);
    g_test_add_func("/time-format/extremes", test_extremes);
    return g_test_run();
}
