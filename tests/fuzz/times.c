/* Reads any text as a window, a time and a duration. Its first byte picks zone and clock. */
#include "lib/times.h"

#include "tests/fuzz/target.h"
#include "tests/zones.h"

static const char *const zones[] = {BERLIN, HAVANA, LORD_HOWE, KIRITIMATI};
static const int64_t clocks[] = {1799057700 * SECOND, 0, TIME_DAWN + 1, TIME_NEVER - 1};

static int find_tag(void *context G_GNUC_UNUSED, const char *name, int64_t *time)
{
    g_assert_false(reads_as_time(name));
    *time = SECOND;
    return g_str_equal(name, "tag") ? 0 : -ENOENT;
}

/* A refusal is fit for a terminal. */
static void check_refusal(int error)
{
    g_assert_cmpint(error, ==, -EINVAL);
    for (const char *at = failure(error); *at; at++)
        g_assert_false(g_ascii_iscntrl(*at));
}

static void expect_window(const char *text, int64_t now, struct window expected)
{
    struct time_reading reading;
    g_assert_cmpint(window_parse(text, &(struct time_context){now}, &reading), ==, 0);
    g_assert_false(reading.floating);
    g_assert_cmpint(reading.window.first, ==, expected.first);
    g_assert_cmpint(reading.window.last, ==, expected.last);
}

/* A window can be written down, and one that does not float means the same ever after. */
static void check_window(const char *text, struct time_reading reading)
{
    char first[TIME_TEXT_MAX], last[TIME_TEXT_MAX];
    time_format(reading.window.first, TIME_NAME, first);
    time_format(reading.window.last, TIME_ISO, last);
    g_autofree char *written = g_strconcat(first, "..", last, NULL);
    expect_window(written, 0, reading.window);
    if (!reading.floating)
        expect_window(text, TIME_NEVER - 1, reading.window);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    use_zone(zones[data[0] % G_N_ELEMENTS(zones)]);
    struct time_context context = {clocks[data[0] / 16 % G_N_ELEMENTS(clocks)], find_tag, NULL};
    g_autofree char *text = g_strndup((const char *)data + 1, size - 1);

    struct time_reading window, time;
    int error = window_parse(text, &context, &window);
    if (error)
        check_refusal(error);
    else
        check_window(text, window);

    bool lone = !error && window.lone;
    g_assert_cmpint(time_parse(text, &context, &time), ==, lone ? 0 : -EINVAL);
    g_assert_true(!lone || time.window.last == window.window.first);

    int64_t duration;
    error = duration_parse(text, &duration);
    if (error)
        check_refusal(error);
    else
        g_assert_cmpint(duration, >=, 0);
    return 0;
}
