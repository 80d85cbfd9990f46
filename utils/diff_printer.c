#include "utils/diff_printer.h"

#include "utils/printer.h"
#include "utils/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"
#define PLAIN "\033[m"

struct diff_printer {
    enum diff_form form;
    bool nul, on_terminal, coloured;
    bool in_hunk;
    GString *out;
    uint64_t files, added, removed;
};

struct diff_printer *diff_printer_new(enum diff_form form, bool nul)
{
    const char *no_colour = getenv("NO_COLOR");
    bool on_terminal = !nul && isatty(STDOUT_FILENO);
    bool coloured = on_terminal && takes_escapes(STDOUT_FILENO) && !(no_colour && *no_colour);
    struct diff_printer printer = {form, nul, on_terminal, coloured, .out = g_string_new(NULL)};
    return g_memdup2(&printer, sizeof printer);
}

void diff_printer_free(struct diff_printer *printer)
{
    g_string_free(printer->out, true);
    g_free(printer);
}

static void paint(struct diff_printer *printer, const char *colour)
{
    if (printer->coloured)
        g_string_append(printer->out, colour);
}

static const char *colour_of_line(struct diff_printer *printer, char first)
{
    printer->in_hunk = first == '@' || (printer->in_hunk && strchr(" +-\\", first));
    if (!printer->in_hunk)
        return BOLD;
    return first == '@' ? CYAN : first == '+' ? GREEN : first == '-' ? RED : "";
}

/* Tabs stay, since they are how text is laid out. `line` is followed by a NUL. */
static void append_line(struct diff_printer *printer, char *line, const char *end)
{
    const char *colour = colour_of_line(printer, *line);
    paint(printer, colour);
    for (char *stop; line < end; line = stop + 1) {
        stop = strchrnul(line, '\t');
        const char *after = *stop ? "\t" : (stop < end ? "\\000" : "");
        *stop = '\0';
        append_harmless(printer->out, line);
        g_string_append(printer->out, after);
    }
    paint(printer, *colour ? PLAIN : "");
    g_string_append_c(printer->out, '\n');
}

static void append_patch(struct diff_printer *printer, struct bytes lines)
{
    if (!printer->on_terminal) {
        g_string_append_len(printer->out, (const char *)lines.data, (gssize)lines.size);
        return;
    }
    g_autofree char *text = g_memdup2(lines.data, lines.size);
    for (char *line = text, *end; (end = memchr(line, '\n', lines.size - (size_t)(line - text)));
         line = end + 1) {
        *end = '\0';
        append_line(printer, line, end);
    }
}

static void append_count(struct diff_printer *printer, const struct diff_summary *summary,
                         bool added)
{
    char text[sizeof "+18446744073709551615"] = "-";
    if (!summary->binary)
        g_snprintf(text, sizeof text, "%s%" PRIu64,
                   !printer->on_terminal ? ""
                   : added               ? "+"
                                         : "-",
                   added ? summary->added : summary->removed);
    paint(printer, added ? GREEN : RED);
    g_string_append_printf(printer->out, printer->on_terminal ? "%7s " : "%s\t", text);
    paint(printer, PLAIN);
}

static int append_summary(void *context, const struct diff_summary *summary)
{
    struct diff_printer *printer = context;
    GString *out = printer->out;
    printer->files++;
    printer->added += summary->added;
    printer->removed += summary->removed;

    if (printer->form == DIFF_COUNTS) {
        append_count(printer, summary, true);
        append_count(printer, summary, false);
    } else {
        g_string_append_c(out, summary->status);
        g_string_append_c(out, '\t');
    }
    if (printer->nul)
        g_string_append(out, summary->path);
    else
        (printer->on_terminal ? append_harmless : append_field)(out, summary->path);
    g_string_append_c(out, printer->nul ? '\0' : '\n');
    return 0;
}

int diff_printer_add(struct diff_printer *printer, struct bytes body)
{
    if (printer->form != DIFF_PATCH)
        TRY(diff_summaries_visit(body, append_summary, printer));
    else if (body.size > 0)
        append_patch(printer, body);
    return print_text(printer->out);
}

int diff_printer_finish(struct diff_printer *printer)
{
    if (printer->form == DIFF_COUNTS && printer->on_terminal && printer->files > 0) {
        struct diff_summary total = {.added = printer->added, .removed = printer->removed};
        append_count(printer, &total, true);
        append_count(printer, &total, false);
        g_string_append_printf(printer->out, "in all, in %" PRIu64 " file%s\n", printer->files,
                               printer->files == 1 ? "" : "s");
    }
    return print_text(printer->out);
}
