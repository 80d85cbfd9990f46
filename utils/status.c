/* pastfs status: what a store holds, and where it is mounted. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/json.h"
#include "utils/printer.h"
#include "utils/remotes.h"
#include "utils/terminal.h"

struct status {
    const char *store;
    const char *mount; /* NULL if none can be seen */
    bool mounted;
    int32_t pid;
    int64_t first_save, last_save;
    uint64_t saves, files, directories, live_bytes, disk_used, disk_free;
};

static void append_json(GString *out, const struct status *status)
{
    g_string_append_c(out, '{');
    field_path(out, "mount", status->mount);
    field_path(out, "store", status->store);
    if (status->mounted)
        field_number(out, "pid", (uint64_t)status->pid);
    else
        field_text(out, "pid", NULL);
    field_time(out, "first_save", status->first_save);
    field_time(out, "last_save", status->last_save);
    field_number(out, "saves", status->saves);
    field_number(out, "files", status->files);
    field_number(out, "directories", status->directories);
    field_number(out, "live_bytes", status->live_bytes);
    field_number(out, "disk_used", status->disk_used);
    field_number(out, "disk_free", status->disk_free);
}

static void append_count(GString *out, uint64_t count, const char *one, const char *many)
{
    append_number(out, count);
    g_string_append_printf(out, " %s", count == 1 ? one : many);
}

static void append_text(GString *out, const struct status *status)
{
    const char *unseen = status->mounted ? "out of this process's sight" : "not mounted";
    g_string_append(out, "Mount:    ");
    append_harmless(out, status->mount ? status->mount : unseen);
    g_string_append(out, "\nStore:    ");
    append_harmless(out, status->store);
    if (status->mounted)
        g_string_append_printf(out, "\nDaemon:   pid %d", status->pid);

    g_string_append(out, "\nLive:     ");
    append_count(out, status->files, "file, ", "files, ");
    append_count(out, status->directories, "directory, ", "directories, ");
    append_size(out, status->live_bytes);

    g_string_append(out, "\nHistory:  ");
    append_count(out, status->saves, "save", "saves");
    if (status->first_save != TIME_DAWN) {
        char first[TIME_TEXT_MAX], last[TIME_TEXT_MAX];
        time_format(status->first_save, TIME_LOCAL, first);
        time_format(status->last_save, TIME_LOCAL, last);
        g_string_append_printf(out, ", from %s to %s", first, last);
    }

    g_string_append(out, "\nDisk:     ");
    append_size(out, status->disk_used);
    g_string_append(out, " used, ");
    append_size(out, status->disk_free);
    g_string_append(out, " free\n");
}

static int run(char **argv)
{
    gboolean json = false;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&status_command, argv, &(struct syntax){options, &store, .most = 1},
                      &operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    g_autoptr(GVariant) reply = NULL;
    TRY(place_find(store, operands, &place));
    TRY(client_open(place, &client));
    TRY(client_call(client, "status", NULL, STATUS_TYPE, &reply));

    struct status status = {place->store, .mounted = client_mounted(client)};
    g_variant_get(reply, STATUS_TYPE, &status.pid, &status.first_save, &status.last_save,
                  &status.saves, &status.files, &status.directories, &status.live_bytes,
                  &status.disk_used, &status.disk_free);
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    if (status.mounted && place_mounted(place, &mount, &root) == 0)
        status.mount = mount;

    g_autoptr(GString) out = g_string_new(NULL);
    (json ? append_json : append_text)(out, &status);
    TRY(remotes_describe(client, json, out));
    g_string_append(out, json ? "}\n" : "");
    return print_text(out);
}

const struct command status_command = {
    .name = "status",
    .synopsis = "[DIR]",
    .summary = "Show what a store holds, and where it is mounted",
    .help = "Examples:\n"
            "  pastfs status notes\n"
            "  pastfs status --store notes.pastfs --json\n",
    .run = run,
};
