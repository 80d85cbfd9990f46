#include "utils/reverting.h"

#include "lib/paths.h"
#include "lib/wire.h"
#include "utils/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct telling {
    const struct place *place;
    bool dry_run;
    uint64_t left;
};

static void print_path(const char *before, const char *path, const char *after)
{
    g_autoptr(GString) line = g_string_new(before);
    (isatty(STDOUT_FILENO) ? append_harmless : append_field)(line, *path ? path : ".");
    printf("%s%s\n", line->str, after);
}

static void print_instant(const char *path, int64_t time)
{
    char text[TIME_TEXT_MAX];
    time_format(time, TIME_ISO, text);
    g_autofree char *after = g_strconcat(" as of ", text, NULL);
    if (*path)
        print_path("Taking ", path, after);
    else
        printf("Taking the tree%s\n", after);
}

static char *window_text(int64_t first, int64_t last)
{
    char from[TIME_TEXT_MAX] = "", to[TIME_TEXT_MAX];
    if (first != TIME_DAWN)
        time_format(first, TIME_ISO, from);
    time_format(last, TIME_ISO, to);
    return g_strconcat(from, "..", to, NULL);
}

/* One word for a shell, with nothing in it that a terminal would act on. */
static char *shell_word(const char *text)
{
    g_autoptr(GString) word = g_string_new(NULL);
    append_harmless(word, text);
    if (g_str_equal(word->str, text))
        return g_shell_quote(text);

    g_string_assign(word, "$'");
    for (; *text; text++)
        g_string_append_printf(word, g_ascii_isalnum(*text) || *text == '/' ? "%c" : "\\%03o",
                               (uint8_t)*text);
    return g_strconcat(word->str, "'", NULL);
}

static void print_way_back(const struct place *place, const char *window, const char *pid)
{
    bool whole = place->mount && !*place->root;
    g_autofree char *where = shell_word(whole ? place->mount : place->store);
    printf("To take this back: pastfs undo %s --by pastfs%s%s %s%s\n", window,
           *pid ? " --by-pid " : "", pid, whole ? "" : "--store ", where);
}

static void print_counts(const struct telling *telling, int64_t restored, int64_t removed)
{
    if (!restored && !removed)
        puts(telling->left ? "Nothing was changed." : "Nothing needs to change.");
    else
        printf(telling->dry_run ? "Would restore %" PRId64 " %s and remove %" PRId64 ".\n"
                                : "Restored %" PRId64 " %s and removed %" PRId64 ".\n",
               restored, restored == 1 ? "path" : "paths", removed);
}

/* The kernel appends at the size that it last saw, so make it look again. */
static void note_open_file(const struct place *place, const char *path)
{
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    if (place_mounted(place, &mount, &root) == 0 && path_below(root, path)) {
        g_autofree char *absolute = g_build_filename(mount, path_below(root, path), NULL);
        lstat(absolute, &(struct stat){0});
    }
    note("%s is open for writing; what is written next goes into the restored file", path);
}

static int tell(struct telling *telling, const struct frame *frame)
{
    g_autoptr(GVariant) report = NULL;
    TRY(frame_value(frame, REVERT_REPORT_TYPE, &report));
    uint32_t kind;
    const char *text;
    int64_t first, second;
    g_variant_get(report, "(u^&ayxx)", &kind, &text, &first, &second);

    g_autofree char *window = NULL;
    progress_clear();
    switch (kind) {
    case REVERT_INSTANT:
        print_instant(text, first);
        return 0;
    case REVERT_UNDOES:
        printf("Taking the changes of %s\n", window = window_text(first, second));
        return 0;
    case REVERT_RESTORES:
    case REVERT_REMOVES:
        print_path(kind == REVERT_RESTORES ? "restore\t" : "remove\t", text, "");
        return 0;
    case REVERT_LEFT:
        telling->left++;
        note("left alone: %s", text);
        return 0;
    case REVERT_OPEN:
        note_open_file(telling->place, text);
        return 0;
    case REVERT_COUNTS:
        print_counts(telling, first, second);
        return 0;
    case REVERT_WINDOW:
        print_way_back(telling->place, window = window_text(first, second), text);
        return 0;
    default:
        return frame_unexpected(frame);
    }
}

int revert_through(struct client *client, const struct place *place, const char *request,
                   GVariant *arguments, bool dry_run)
{
    AUTO(client) held = client;
    struct telling telling = {place, dry_run};
    struct frame frame;
    TRY(client_begin(client, request, arguments));
    for (;;) {
        TRY(client_next(client, &frame));
        if (frame.type == FRAME_STATUS)
            break;
        TRY(frame.type == FRAME_VALUE ? tell(&telling, &frame) : frame_unexpected(&frame));
    }
    TRY(client_close(g_steal_pointer(&held)));
    if (telling.left > 1)
        note("%" PRIu64 " paths were left alone", telling.left);
    return telling.left > 0;
}
