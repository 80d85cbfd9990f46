/* pastfs watch: a row whenever a version begins or ends. */
#include "lib/wire.h"
#include "utils/command.h"
#include "utils/cursor.h"
#include "utils/filters.h"
#include "utils/globs.h"
#include "utils/printer.h"

#include <unistd.h>

struct watch {
    struct printer *printer;
    struct cursor *cursor; /* or NULL */
    GHashTable *own;       /* the paths that this command writes, which would feed it for ever */
    bool cursor_in_store;
    bool printed; /* since the cursor last advanced */
};

/* Returns whether the file is in the store. */
static bool add_own_file(struct watch *watch, const struct place *watched, char *path)
{
    AUTO(place) place = NULL;
    bool inside = path && *path == '/' && place_find(NULL, (char *[]){path, NULL}, &place) == 0 &&
                  g_str_equal(place->store, watched->store);
    if (inside)
        g_hash_table_add(watch->own, g_strdup(place->paths[0]));
    failure_clear();
    return inside;
}

static void find_own_files(struct watch *watch, const struct place *watched)
{
    g_autofree char *output = g_file_read_link("/proc/self/fd/1", NULL);
    add_own_file(watch, watched, output);
    if (watch->cursor) {
        g_autofree char *draft = g_strconcat(watch->cursor->path, CURSOR_DRAFT, NULL);
        add_own_file(watch, watched, draft);
        watch->cursor_in_store = add_own_file(watch, watched, watch->cursor->path);
    }
}

static int print_event(void *context, bool ended, const struct version *version)
{
    struct watch *watch = context;
    if (g_hash_table_contains(watch->own, version->path))
        return 0;
    watch->printed = true;
    return printer_event(watch->printer, ended, version);
}

static int end_batch(struct watch *watch, const struct frame *frame)
{
    g_autoptr(GVariant) position = NULL;
    TRY(frame_value(frame, "x", &position));
    TRY(printer_flush(watch->printer));
    if (!watch->cursor || (watch->cursor_in_store && !watch->printed))
        return 0;

    /* After a power loss, the cursor must not be ahead of a file that holds the rows. */
    if (watch->printed && fsync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS)
        return fail_errno("cannot write the output");
    watch->printed = false;
    return cursor_advance(watch->cursor, g_variant_get_int64(position));
}

static int print_events(struct client *client, struct watch *watch)
{
    for (;;) {
        struct frame frame;
        TRY(client_next(client, &frame));
        if (frame.type == FRAME_STATUS)
            return 0;
        if (frame.type == FRAME_DATA)
            TRY(events_unpack(frame.body, print_event, watch));
        else
            TRY(frame.type == FRAME_VALUE ? end_batch(watch, &frame) : frame_unexpected(&frame));
    }
}

static int check_filters(const struct query *query)
{
    if (query->conditions & (QUERY_WITHIN | QUERY_THROUGHOUT))
        return bad_usage("--within and --throughout need a window with an end; use pastfs query");
    if (query->min_life &&
        (query->conditions & QUERY_BEGAN || !(query->conditions & QUERY_BY_ENDING)))
        return bad_usage("how long a version lives is not known when it begins; use --min-life "
                         "with --ended or --deleted");
    return 0;
}

/* Finds the first instant to report on, and opens the cursor if that is what says so. */
static int find_start(struct client *client, const char *since, const char *cursor_path,
                      struct cursor **cursor, int64_t *out)
{
    if (since)
        return client_parse_time(client, since, out);
    struct extent extent;
    TRY(client_extent(client, &extent));
    if (cursor_path)
        TRY(cursor_open(cursor_path, &extent, cursor));
    *out = (*cursor ? (*cursor)->position : extent.last_save) + 1;
    return 0;
}

static int run(char **argv)
{
    gboolean once = false, json = false, paths = false, nul = false;
    g_autofree char *store = NULL;
    g_autofree char *since = NULL;
    g_autofree char *cursor_path = NULL;
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since, "Replay history from then on first", "TIME"},
        {"cursor", 0, 0, G_OPTION_ARG_FILENAME, &cursor_path, "Resume from this, and keep it up",
         "FILE"},
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Exit on reaching the present"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON Lines, with every detail"},
        {"paths", 0, 0, G_OPTION_ARG_NONE, &paths, "Print a path that opens each version"},
        {"null", '0', 0, G_OPTION_ARG_NONE, &nul, "End rows with NUL, and escape nothing"},
        {0},
    };
    AUTO_QUERY query = {.window = WINDOW_ALL};
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&watch_command, argv,
                      &(struct syntax){options, &store, filters_group(&query), 0, ANY_NUMBER},
                      &operands));
    if ((since && cursor_path) || (json && paths))
        return bad_usage("give only one of %s",
                         json && paths ? "--json and --paths" : "--since and --cursor");
    TRY(check_filters(&query));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    AUTO(cursor) cursor = NULL;
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    TRY(place_find(store, operands, &place));
    TRY(query_locate(&query, place));
    if (paths)
        TRY(place_mounted(place, &mount, &root));
    TRY(client_open(place, &client));
    TRY(find_start(client, since, cursor_path, &cursor, &query.window.first));

    AUTO(printer) printer = printer_new(&(struct row_style){
        .form = json ? ROWS_JSON : (paths ? ROWS_PATHS : ROWS_TEXT),
        .nul = nul,
        .mount = mount,
        .root = root,
    });
    g_autoptr(GHashTable) own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct watch watch = {printer, cursor, own};
    find_own_files(&watch, place);
    if (chdir("/") != 0) /* so as not to keep the mount busy */
        return fail_errno("cannot leave the working directory");

    query.details = printer_needs_details(printer);
    TRY(client_begin(client, "watch",
                     g_variant_new("(@" QUERY_TYPE "bb)", query_pack(&query), once, !!cursor)));
    return print_events(client, &watch);
}

const struct command watch_command = {
    .name = "watch",
    .synopsis = "[PATH...]",
    .summary = "Print a row whenever a version begins or ends",
    .help =
        "A row is + for a beginning or - for an end, and then as in 'pastfs query'. PATH need not\n"
        "exist yet. A new cursor starts at the beginning of history.\n"
        "\n"
        "Examples:\n"
        "  pastfs watch etc\n"
        "  pastfs watch --deleted --since today\n"
        "  pastfs watch --began --name '*.jpg' --cursor ~/photos.cursor --once\n",
    .run = run,
};
