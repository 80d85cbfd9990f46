#include "utils/timeline_printer.h"

#include "lib/times.h"
#include "utils/json.h"
#include "utils/printer.h"
#include "utils/table.h"
#include "utils/terminal.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    BAR_CELLS = 20,
    NUMBER_MAX = sizeof "18446744073709551615",
};

struct step {
    struct window window;
    uint64_t began, ended, live, bytes;
    const char *program;
};

static void append_row(GString *out, const struct step *step)
{
    char first[TIME_TEXT_MAX], last[TIME_TEXT_MAX];
    time_format(step->window.first, TIME_ISO, first);
    time_format(step->window.last, TIME_ISO, last);
    g_string_append_printf(out, "%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
                           first, last, step->began, step->ended, step->live, step->bytes);
}

static void append_json(GString *out, const struct step *step)
{
    g_string_append_c(out, '{');
    field_time(out, "first", step->window.first);
    field_time(out, "last", step->window.last);
    field_number(out, "began", step->began);
    field_number(out, "ended", step->ended);
    field_number(out, "live", step->live);
    field_number(out, "bytes", step->bytes);
    field_text(out, "program", *step->program ? step->program : NULL);
    g_string_append(out, "}\n");
}

static uint64_t changes_in(const struct step *step)
{
    return step->began + step->ended;
}

static const char *number_text(uint64_t number, char text[static NUMBER_MAX])
{
    g_snprintf(text, NUMBER_MAX, "%" PRIu64, number);
    return text;
}

/* Any change at all gets a cell. */
static void add_bar(struct table *table, const struct step *step, uint64_t most)
{
    char first[TIME_TEXT_MAX], began[NUMBER_MAX], ended[NUMBER_MAX], live[NUMBER_MAX];
    time_format(step->window.first, TIME_LOCAL, first);
    g_autofree char *saved = size_words(step->bytes);
    g_autofree char *bar = g_strnfill((changes_in(step) * BAR_CELLS + most - 1) / most, '#');
    table_add(table,
              (const char *[]){first, number_text(step->began, began),
                               number_text(step->ended, ended), number_text(step->live, live),
                               step->bytes ? saved : "-", step->program, bar});
}

static void append_chart(GString *out, const struct step *steps, size_t count)
{
    AUTO(table) table =
        table_for_output("lrrrrll", (const char *[]){"FROM", "BEGAN", "ENDED", "LIVE", "SAVED",
                                                     "BUSIEST", "CHANGES"});
    uint64_t most = 1;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, changes_in(&steps[i]));
    for (size_t i = 0; i < count; i++)
        add_bar(table, &steps[i], most);
    table_draw(table, out);
}

int timeline_print(const struct steps *steps, GVariant *counts, bool json)
{
    size_t count = MIN(g_variant_n_children(counts), steps_count(steps));
    g_autofree struct step *all = g_new(struct step, count);
    for (size_t i = 0; i < count; i++) {
        struct step *step = &all[i];
        step->window = steps_window(steps, i);
        g_variant_get_child(counts, i, "(tttt^&ay)", &step->began, &step->ended, &step->live,
                            &step->bytes, &step->program);
    }

    g_autoptr(GString) out = g_string_new(NULL);
    if (!json && isatty(STDOUT_FILENO))
        append_chart(out, all, count);
    else
        for (size_t i = 0; i < count; i++)
            (json ? append_json : append_row)(out, &all[i]);
    return print_text(out);
}
