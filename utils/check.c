/* pastfs check: verifies a store, and mends it. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/remotes.h"
#include "utils/terminal.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct tally {
    uint64_t found, lost, remaining;
    uint64_t entries, objects, unheld, mendable;
};

static void append_instant(GString *row, int64_t time)
{
    char text[TIME_TEXT_MAX] = "-";
    if (time != TIME_NEVER && time != TIME_DAWN)
        time_format(time, TIME_ISO, text);
    g_string_append_printf(row, "%s\t", text);
}

static int print_fault(const struct frame *frame, struct tally *tally)
{
    g_autoptr(GVariant) value = NULL;
    TRY(frame_value(frame, CHECK_FAULT_TYPE, &value));
    const char *fate, *name, *path, *text;
    int64_t begin, end;
    g_variant_get(value, "(&s&sxx^&ay^&ay)", &fate, &name, &begin, &end, &path, &text);
    tally->found += g_str_equal(fate, "found");
    tally->lost += g_str_equal(fate, "lost");
    tally->remaining += g_str_equal(fate, "remains");

    g_autoptr(GString) row = g_string_new(NULL);
    g_string_printf(row, "%s\t%s\t", fate, name);
    append_instant(row, begin);
    append_instant(row, end);
    (isatty(STDOUT_FILENO) ? append_harmless : append_field)(row, path);
    g_string_append_c(row, '\t');
    append_harmless(row, text);
    progress_clear();
    puts(row->str);
    return 0;
}

static int ask(struct client *client, bool data, bool repair, struct tally *tally)
{
    TRY(client_begin(client, "check", g_variant_new("(bb)", data, repair)));
    for (;;) {
        struct frame frame;
        TRY(client_next(client, &frame));
        if (frame.type == FRAME_END)
            break;
        TRY(frame.type == FRAME_VALUE ? print_fault(&frame, tally) : frame_unexpected(&frame));
    }
    g_autoptr(GVariant) summary = NULL;
    TRY(client_finish(client, CHECK_SUMMARY_TYPE, &summary));
    g_variant_get(summary, CHECK_SUMMARY_TYPE, &tally->entries, &tally->objects, &tally->unheld,
                  &tally->mendable);
    return fflush(stdout) == 0 ? 0 : fail_errno("cannot write the faults");
}

/* Returns the exit status. */
static int conclude(const struct tally *tally, bool data, bool repair)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s %" PRIu64 " entries and %" PRIu64 " objects",
                    data ? "checked and rehashed" : "checked", tally->entries, tally->objects);
    if (tally->unheld > 0)
        g_string_append_printf(line, " (nothing holds %" PRIu64 " of them)", tally->unheld);
    if (tally->found + tally->lost + tally->remaining == 0) {
        if (isatty(STDERR_FILENO) || tally->unheld > 0)
            note("%s: no faults", line->str);
        return 0;
    }
    g_string_append_printf(line, "; faults found: %" PRIu64, tally->found);
    if (repair)
        g_string_append_printf(line, ", lost: %" PRIu64 ", remaining: %" PRIu64, tally->lost,
                               tally->remaining);
    note("%s", line->str);

    uint64_t left = repair ? tally->remaining : tally->found;
    if (tally->mendable > 0)
        note("to mend the store, unmount it and run: pastfs check --repair --store STORE");
    if (left > tally->mendable)
        note("damaged content cannot be derived; --repair fetches it if a remote has it, or else "
             "purge its versions");
    return left + tally->lost > 0;
}

static int run(char **argv)
{
    gboolean data = false, remote = false, repair = false;
    const GOptionEntry options[] = {
        {"data", 0, 0, G_OPTION_ARG_NONE, &data, "Also hold every chunk to its hash"},
        {"remote", 0, 0, G_OPTION_ARG_NONE, &remote,
         "Also verify the remotes, and send again what is damaged there"},
        {"repair", 0, 0, G_OPTION_ARG_NONE, &repair, "Mend what can be mended; unmount first"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&check_command, argv, &(struct syntax){options, &store, .most = 1},
                      &operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    struct tally tally = {0};
    TRY(place_find(store, operands, &place));
    if (repair)
        progress_report(&terminal_progress, "reading every file", 0, 0);
    TRY(client_open_to_mend(place, repair ? "--repair" : NULL, &client));
    if (repair)
        remotes_offer(client, place->store); /* a store in need of repair may not know them */
    TRY(ask(client, data, repair, &tally));
    int status = conclude(&tally, data, repair);
    int of_remotes = remote ? remotes_verify(client, place->store) : 0;
    TRY(MIN(of_remotes, 0));
    TRY(client_close(g_steal_pointer(&client)));
    return MAX(status, of_remotes);
}

const struct command check_command = {
    .name = "check",
    .synopsis = "[DIR]",
    .summary = "Verify a store, or repair it",
    .help =
        "Checks the whole store while saves go on, and prints a row for each fault: what became\n"
        "of it, its diagnosis, the version's begin, end and path, and an explanation.\n"
        "\n"
        "Examples:\n"
        "  pastfs check --data notes\n"
        "  pastfs check --repair --store notes.pastfs\n",
    .run = run,
};
