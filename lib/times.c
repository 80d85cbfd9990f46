/*
 * Times and windows, from the top: splits a window into its ends, reads each as a phrase or else as
 * a tag, and words the refusal. Everything below raises the bare cause.
 */
#include "lib/times.h"

#include "lib/time_phrase.h"

/* The ".." between a window's ends, or NULL. Further dots before it belong to the start. */
static const char *find_dots(const char *text)
{
    const char *dots = strstr(text, "..");
    return dots ? dots + strspn(dots, ".") - 2 : NULL;
}

static int find_tag(const char *text, const char *folded, const struct time_context *context,
                    int64_t *time)
{
    if (!context->find_tag || !*folded)
        return -ENOENT;
    g_autofree char *name = g_strstrip(g_strdup(text));
    int error = context->find_tag(context->context, name, time);
    if (error == -ENOENT && strcmp(name, folded) != 0)
        error = context->find_tag(context->context, folded, time);
    return error;
}

/* Says what was most likely meant by text that is neither a time nor a tag. */
static int fail_unknown(const char *folded, const char *subject, const struct time_context *context)
{
    const char *at = folded;
    struct span span;
    if (scan_word(&at, "last past"))
        scan_gap(&at);
    const char *length = at;
    if (scan_span(&at, &span) && !*at)
        return fail(-EINVAL,
                    "%s is a duration; write \"%s ago\" for an instant, or \"%s ago..\" for the "
                    "window since",
                    subject, length, length);
    size_t digits = strspn(folded, "0123456789");
    if (digits == 4 && !folded[digits])
        return fail(-EINVAL, "write %s-01..%s-12 for a year, or %.2s:%s for a clock time", folded,
                    folded, folded, folded + 2);
    if (digits == 10 && (!folded[digits] || strchr(". ", folded[digits])))
        return fail(-EINVAL, "write epoch seconds as @%.10s", folded);
    return fail(-EINVAL,
                "%s is no known form of time%s; write a time as in 2027-01-04T10:15, "
                "\"yesterday 14:00\" or \"2 hours ago\", and a window as A..B",
                subject, context->find_tag ? ", nor a tag" : "");
}

static int read_time(const char *text, const char *subject, const struct time_context *context,
                     const struct meaning *start, struct meaning *out)
{
    g_autofree char *folded = fold_text(text);
    if (find_dots(folded))
        return fail(-EINVAL, "a window has two plain dots, once, as in A..B");
    struct phrase phrase;
    if (phrase_read(folded, &phrase))
        return phrase_resolve(&phrase, context->now, start, out);

    int64_t time = 0;
    int error = find_tag(text, folded, context, &time);
    *out = (struct meaning){.window = {time, time}, .floating = true};
    return error == -ENOENT ? fail_unknown(folded, subject, context) : error;
}

static int fail_range(void)
{
    return fail(-EINVAL, "it lies outside the years 1678 to 2261");
}

static int read_lone(const char *text, const struct time_context *context, struct time_reading *out)
{
    struct meaning meaning;
    TRY(read_time(text, "it", context, NULL, &meaning));
    struct window window = meaning.window;
    if (window.first == TIME_DAWN || window.first == TIME_NEVER)
        return fail_range();
    window.last = MIN(window.last, WINDOW_ALL.last);
    *out = (struct time_reading){.window = window, .lone = true, .floating = meaning.floating};
    return 0;
}

static bool is_blank(const char *text)
{
    g_autofree char *folded = fold_text(text);
    return !*folded;
}

static int fail_backwards(struct window window)
{
    char first[TIME_TEXT_MAX], last[TIME_TEXT_MAX];
    time_format(window.first, TIME_LOCAL, first);
    time_format(window.last, TIME_LOCAL, last);
    return fail(-EINVAL,
                "its start, %s, is after its end, %s; write the earlier time first, and give the "
                "end its own day if it is another",
                first, last);
}

/* A start before the range of times, or an end after it, is as good as none. */
static int read_ends(const char *start_text, const char *end_text,
                     const struct time_context *context, struct time_reading *out)
{
    bool has_start = !is_blank(start_text), has_end = !is_blank(end_text);
    if (!has_start && !has_end)
        return fail(-EINVAL, "it needs a start or an end; write ..now for all of history");
    struct meaning start = {.window = WINDOW_ALL}, end = start;
    if (has_start)
        TRY(read_time(start_text, "its start", context, NULL, &start));
    if (has_end)
        TRY(read_time(end_text, "its end", context, has_start ? &start : NULL, &end));

    struct window window = {start.window.first, MIN(end.window.last, WINDOW_ALL.last)};
    if (window.first == TIME_NEVER || window.last == TIME_DAWN)
        return fail_range();
    if (window.first > window.last)
        return fail_backwards(window);
    *out = (struct time_reading){.window = window, .floating = start.floating || end.floating};
    return 0;
}

/* Puts the text before the cause of a refusal. */
static int explain(int error, const char *text, const char *what)
{
    if (error != -EINVAL)
        return error;
    g_autofree char *quoted = quote_text(text);
    return fail(error, "cannot read %s as a %s: %s", quoted, what, failure(error));
}

int time_parse(const char *text, const struct time_context *context, struct time_reading *out)
{
    TRY(check_length(text, "time"));
    int error = find_dots(text) ? fail(-EINVAL, "it is a window; write one of its ends")
                                : read_lone(text, context, out);
    if (!error)
        out->window.last = out->window.first;
    return explain(error, text, "time");
}

int window_parse(const char *text, const struct time_context *context, struct time_reading *out)
{
    TRY(check_length(text, "window"));
    const char *dots = find_dots(text);
    if (!dots)
        return explain(read_lone(text, context, out), text, "window");
    g_autofree char *start = g_strndup(text, (size_t)(dots - text));
    return explain(read_ends(start, dots + 2, context, out), text, "window");
}

bool reads_as_time(const char *text)
{
    g_autofree char *folded = fold_text(text);
    struct phrase phrase;
    return find_dots(folded) || phrase_read(folded, &phrase);
}
