/* pastfs export: writes the tree of one instant as plain files. */
#include "lib/paths.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/export_writer.h"
#include "utils/mounts.h"

#include <sys/stat.h>

static int find_destination(const struct place *place, const char *typed, char **out)
{
    g_autoptr(GPtrArray) mounts = NULL;
    TRY(path_resolve(typed, out));
    TRY(mounts_read(&mounts));
    const struct mount_entry *mount = mounts_holding(mounts, *out);
    if (mount && g_str_equal(mount->store, place->store))
        return bad_usage("%s is inside the mount; name a path outside it, or use pastfs restore",
                         *out);
    if (path_below(place->store, *out))
        return bad_usage("%s is inside the store; name a path outside it", *out);
    return 0;
}

static int receive(struct client *client, const char *destination, bool as_directory)
{
    AUTO(export_writer) writer = export_writer_new(destination, as_directory);
    struct frame frame;
    for (;;) {
        TRY(client_next(client, &frame));
        if (frame.type != FRAME_DATA)
            break;
        TRY(export_writer_take(writer, frame.body));
    }

    g_autoptr(GVariant) missing = NULL;
    uint64_t faults;
    TRY(frame.type == FRAME_VALUE ? frame_value(&frame, "t", &missing) : frame_unexpected(&frame));
    TRY(client_finish(client, NULL, NULL));
    TRY(export_writer_finish(writer, &faults));
    if (faults || g_variant_get_uint64(missing))
        return fail(-EIO, "the export is complete but for what is named above");
    return 0;
}

static int run(char **argv)
{
    g_autofree char *store = NULL;
    g_autofree char *at = NULL;
    const GOptionEntry options[] = {
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &at, "Take this instant, and not the present", "TIME"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&export_command, argv, &(struct syntax){options, &store, NULL, 1, 2},
                      &operands));
    char *path = operands[1] ? operands[0] : NULL;
    const char *typed = operands[path ? 1 : 0];
    TRY(place_refuse_past(path ? path : ".", "--at"));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    g_autofree char *destination = NULL;
    int64_t time = TIME_NEVER;
    TRY(place_find(store, (char *[]){path, NULL}, &place));
    TRY(find_destination(place, typed, &destination));
    TRY(client_open(place, &client));
    if (at)
        TRY(client_parse_past(client, at, &time));
    TRY(client_begin(client, "export", g_variant_new("(^ayx)", place->paths[0], time)));
    umask(S_IRWXG | S_IRWXO);
    return receive(client, destination, g_str_has_suffix(typed, "/"));
}

const struct command export_command = {
    .name = "export",
    .synopsis = "[PATH] DEST",
    .summary = "Write the tree of one instant as plain files",
    .help =
        "PATH defaults to the working directory. DEST lies outside the mount, and is new or an\n"
        "empty directory. Modes, owners, times, attributes, hard links and holes are kept.\n"
        "With --store, no FUSE is needed.\n"
        "\n"
        "Examples:\n"
        "  pastfs export ~/notes.plain\n"
        "  pastfs export src /tmp/src-monday --at 'last monday 18:00'\n"
        "  pastfs export --store notes.pastfs notes\n",
    .run = run,
};
