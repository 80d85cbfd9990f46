/* Every form of duration, with its length or the cause of its refusal. */
#include "lib/times.h"

/* A result is a number of seconds, or "!" and a part of the message. */
struct row {
    const char *text, *result;
};

static void test_durations(void)
{
    static const struct row rows[] = {
        {"90s", "90"},
        {"10m", "600"},
        {"2H", "7200"},
        {"7d", "604800"},
        {"4w", "2419200"},
        {"90 seconds", "90"},
        {" 10  Minutes ", "600"},
        {"1h30m", "5400"},
        {"1.5 hours", "5400"},
        {"1,5h", "5400"},
        {"an hour and 30 mins", "5400"},
        {"half an hour", "1800"},
        {"two weeks", "1209600"},
        {"2-days-3-hours", "183600"},
        {"day", "86400"},
        {"250ms", "0.25"},
        {"0s", "0"},
        {"15250w", "9223200000"},
        {"15251w", "!292 years"},
        {"99999999999999999999999w", "!292 years"},
        {"6 months", "!vary in length"},
        {"6M", "!months to some"},
        {"1.5M", "!months to some"},
        {"6\u00a0M", "!months to some"},
        {"6MIN", "360"},
        {"1H30M", "5400"},
        {"1y", "!vary in length"},
        {"90", "!a number and a unit"},
        {"", "!a number and a unit"},
        {"-5m", "!a number and a unit"},
        {"1,000s", "!a number and a unit"},
        {"1h30", "!a number and a unit"},
        {"2h ago", "!\"2h ago\""},
    };
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        int64_t length = -1;
        int error = duration_parse(row->text, &length);
        if (row->result[0] == '!') {
            g_assert_cmpint(error, ==, -EINVAL);
            g_assert_nonnull(strstr(failure(error), row->result + 1));
        } else {
            g_assert_cmpint(length, ==, (int64_t)(g_ascii_strtod(row->result, NULL) * 1e9));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/durations/forms", test_durations);
    return g_test_run();
}
