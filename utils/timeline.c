/* pastfs timeline: how much changed in each step of a window. */
#include "lib/calendar.h"
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/filters.h"
#include "utils/globs.h"
#include "utils/timeline_printer.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    SCREENFUL = 40 /* steps */
};

static int parse_length(const char *option, const char *text, int64_t *out)
{
    if (!text)
        return 0;
    TRY(as_usage(duration_parse(text, out)));
    return *out > 0 ? 0 : bad_usage("%s needs a duration longer than zero, as in 10m", option);
}

/* The shortest round length that fits the window on a screen. */
static int64_t round_step(struct window window)
{
    static const int64_t lengths[] = {
        SECOND,     2 * SECOND, 5 * SECOND,  10 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE,
        2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR,        2 * HOUR,
        3 * HOUR,   6 * HOUR,   12 * HOUR,   DAY,         2 * DAY,     7 * DAY,     14 * DAY,
        28 * DAY,   91 * DAY,   182 * DAY,   364 * DAY,
    };
    struct steps steps = {window};
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        steps.every = lengths[i];
        if (steps_count(&steps) <= SCREENFUL)
            break;
    }
    return steps.every;
}

/* Completes the steps. A window with no start gets a round one, just before the first save. */
static int plan_steps(struct client *client, struct steps *steps)
{
    struct window *window = &steps->window;
    struct extent extent;
    int64_t now;
    TRY(client_now(client, &now));
    window->last = MIN(window->last, now);
    bool open = window->first == TIME_DAWN;
    if (open) {
        TRY(client_extent(client, &extent));
        window->first =
            extent.first_save == TIME_DAWN ? window->last : MIN(extent.first_save, window->last);
    }
    if (!steps->every)
        steps->every = round_step(*window);
    if (!steps->width)
        steps->width = steps->every;
    if (open)
        window->first -= (window->first - time_day_start(window->first)) % steps->every;

    if (steps_count(steps) > STEPS_MAX)
        return bad_usage("that would be %" PRIu64 " steps, and the limit is %d; give a longer "
                         "--every or a shorter window",
                         steps_count(steps), STEPS_MAX);
    return 0;
}

static bool is_spelled_as_path(const char *text)
{
    return g_str_equal(text, "..") || *text == '/' || g_str_has_prefix(text, "./") ||
           g_str_has_prefix(text, "../");
}

/* Whether the first operand names a tag of the store that the others lead to. */
static bool starts_with_tag(const char *store, char **operands)
{
    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    int64_t time;
    return !strchr(*operands, '/') && place_find(store, operands + 1, &place) == 0 &&
           client_open(place, &client) == 0 && client_parse_time(client, *operands, &time) == 0;
}

static int read_window(struct client *client, const char *text, struct window *out)
{
    struct time_reading reading;
    TRY(client_parse_window(client, text, &reading));
    *out = reading.window;
    if (reading.lone && out->first == out->last)
        out->last = WINDOW_ALL.last;
    return 0;
}

static int run(char **argv)
{
    gboolean json = false;
    g_autofree char *store = NULL;
    g_autofree char *every = NULL;
    g_autofree char *width = NULL;
    const GOptionEntry options[] = {
        {"every", 0, 0, G_OPTION_ARG_FILENAME, &every, "Start a step this often", "DURATION"},
        {"width", 0, 0, G_OPTION_ARG_FILENAME, &width, "Make each this long, so that they slide",
         "DURATION"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON Lines"},
        {0},
    };
    AUTO_QUERY query = {0};
    g_auto(GStrv) operands = NULL;
    struct steps steps = {WINDOW_ALL};
    TRY(command_parse(&timeline_command, argv,
                      &(struct syntax){options, &store, filters_group(&query), 0, ANY_NUMBER},
                      &operands));
    TRY(parse_length("--every", every, &steps.every));
    TRY(parse_length("--width", width, &steps.width));
    bool has_window = *operands && !is_spelled_as_path(*operands) &&
                      (reads_as_time(*operands) || starts_with_tag(store, operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    TRY(place_find(store, operands + has_window, &place));
    TRY(client_open(place, &client));
    if (has_window)
        TRY(read_window(client, *operands, &steps.window));
    TRY(plan_steps(client, &steps));

    g_autoptr(GVariant) counts = NULL;
    query.window = steps.window;
    TRY(query_locate(&query, place));
    query.details = json || isatty(STDOUT_FILENO);
    TRY(client_call(
        client, "timeline",
        g_variant_new("(@" QUERY_TYPE "xx)", query_pack(&query), steps.every, steps.width),
        "a" STEP_TYPE, &counts));
    return timeline_print(&steps, counts, json);
}

const struct command timeline_command = {
    .name = "timeline",
    .synopsis = "[WINDOW] [PATH...]",
    .summary = "Show how much changed in each step of a window",
    .help =
        "WINDOW defaults to all of history, and a lone instant runs to now. Into a pipe, a row is\n"
        "a step's first and last instant, the versions that began, ended and were live in it,\n"
        "and the bytes saved, between tabs.\n"
        "\n"
        "Examples:\n"
        "  pastfs timeline today\n"
        "  pastfs timeline '1 hour ago' src --every 1m\n"
        "  pastfs timeline '4 weeks ago' --every 1d --width 7d --json\n",
    .run = run,
};
