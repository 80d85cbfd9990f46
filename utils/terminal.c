#include "utils/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define DRAW_INTERVAL (SECOND / 10)
#define WIPE_LINE "\r\033[K"

static struct {
    int64_t drawn_at;
    bool showing;
} progress_line;

/* Joiners and the like are harmless, and belong to some scripts; overrides of direction are not. */
static bool is_harmless(gunichar character)
{
    return g_unichar_validate(character) && !g_unichar_iscntrl(character) &&
           !(character >= 0x2028 && character <= 0x202e) &&
           !(character >= 0x2066 && character <= 0x2069);
}

bool takes_escapes(int fd)
{
    return isatty(fd) && g_strcmp0(getenv("TERM"), "dumb") != 0;
}

void append_field(GString *out, const char *text)
{
    for (;; text++) {
        size_t plain = strcspn(text, "\t\n\\");
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        if (!*text)
            return;
        g_string_append(out, *text == '\t' ? "\\t" : *text == '\n' ? "\\n" : "\\\\");
    }
}

void append_harmless(GString *out, const char *text)
{
    while (*text) {
        if (is_harmless(g_utf8_get_char_validated(text, -1))) {
            const char *next = g_utf8_next_char(text);
            g_string_append_len(out, text, next - text);
            text = next;
        } else {
            g_autofree char *escape = g_strescape((char[]){*text++, '\0'}, NULL);
            g_string_append(out, escape);
        }
    }
}

G_GNUC_PRINTF(2, 0)
static void say(const char *ending, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new("pastfs: ");
    append_harmless(line, text);
    progress_clear();
    fprintf(stderr, "%s%s", line->str, ending);
}

char *size_words(uint64_t bytes)
{
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_auto(GStrv) words = g_strsplit(text, "\u00a0", 0); /* GLib joins them with this space */
    return g_strjoinv(" ", words);
}

void append_size(GString *out, uint64_t bytes)
{
    g_autofree char *words = size_words(bytes);
    g_string_append(out, words);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("\n", format, arguments);
    va_end(arguments);
}

static int draw_progress(void *context G_GNUC_UNUSED, const char *stage, uint64_t done,
                         uint64_t total)
{
    int64_t now = clock_steady();
    if (now - progress_line.drawn_at < DRAW_INTERVAL)
        return 0;
    progress_line.drawn_at = now;
    if (!takes_escapes(STDERR_FILENO))
        return 0;

    g_autoptr(GString) line = g_string_new(WIPE_LINE);
    append_harmless(line, stage);
    g_string_append_printf(line, ": %" PRIu64, done);
    if (total)
        g_string_append_printf(line, " of %" PRIu64 " (%.0f%%)", total,
                               100 * (double)done / (double)total);
    fputs(line->str, stderr);
    progress_line.showing = true;
    return 0;
}

const struct progress terminal_progress = {draw_progress, NULL};

void progress_clear(void)
{
    if (progress_line.showing)
        fputs(WIPE_LINE, stderr);
    progress_line.showing = false;
}

int confirm(const char *format, ...)
{
    bool can_ask = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);

    va_list arguments;
    va_start(arguments, format);
    say(can_ask ? " [y/N] " : "\n", format, arguments);
    va_end(arguments);
    if (!can_ask)
        return fail(-ECANCELED, "nothing was changed; without a terminal to ask on, give --yes");

    char answer[LINE_MAX];
    const char *word = fgets(answer, sizeof answer, stdin) ? g_strstrip(answer) : "";
    if (g_ascii_strcasecmp(word, "y") != 0 && g_ascii_strcasecmp(word, "yes") != 0)
        return fail(-ECANCELED, "nothing was changed");
    return 0;
}
