/* pastfs du: what takes the room. */
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/command.h"
#include "utils/table.h"
#include "utils/terminal.h"

#include <inttypes.h>
#include <unistd.h>

struct row {
    uint64_t live, history, freed;
    const char *path;
};

/* The largest comes last, where a terminal leaves it in sight. */
static int compare_rows(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    if (first->freed != second->freed)
        return first->freed < second->freed ? -1 : 1;
    return strcmp(first->path, second->path);
}

static char *size_cell(uint64_t bytes)
{
    return isatty(STDOUT_FILENO) ? size_words(bytes) : g_strdup_printf("%" PRIu64, bytes);
}

static void print_rows(GVariant *reply, size_t asked)
{
    size_t count = g_variant_n_children(reply);
    g_autofree struct row *rows = g_new(struct row, count + 1);
    for (size_t i = 0; i < count; i++)
        g_variant_get_child(reply, i, "(ttt^&ay)", &rows[i].live, &rows[i].history, &rows[i].freed,
                            &rows[i].path);
    qsort(rows, count - MIN(asked, count), sizeof *rows, compare_rows);

    AUTO(table) table =
        table_for_output("rrrl", (const char *[]){"LIVE", "HISTORY", "PURGE FREES", "PATH"});
    for (const struct row *row = rows; row < rows + count; row++) {
        g_autofree char *live = size_cell(row->live);
        g_autofree char *history = size_cell(row->history);
        g_autofree char *freed = size_cell(row->freed);
        table_add(table, (const char *[]){live, history, freed, *row->path ? row->path : "."});
    }
    progress_clear();
    table_print(table);
}

static int run(char **argv)
{
    gboolean each = false;
    const GOptionEntry options[] = {
        {"each", 'e', 0, G_OPTION_ARG_NONE, &each,
         "Also list each name that PATH holds or ever held"},
        {0},
    };
    g_autofree char *store = NULL;
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&du_command, argv, &(struct syntax){options, &store, .most = ANY_NUMBER},
                      &operands));

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    g_autoptr(GVariant) reply = NULL;
    TRY(place_find(store, operands, &place));
    TRY(client_open(place, &client));
    TRY(client_call(client, "du", g_variant_new("(^aayb)", place->paths, each || !*operands),
                    DU_TYPE, &reply));
    print_rows(reply, g_strv_length(place->paths));
    return 0;
}

const struct command du_command = {
    .name = "du",
    .synopsis = "[PATH...]",
    .summary = "Show what takes the room",
    .help =
        "Gives for each PATH its live size, the size of its old versions, and what purging those\n"
        "would free on disk; into a pipe, in bytes and between tabs. With no PATH it lists all\n"
        "that the working directory holds or ever held, the largest last.\n"
        "\n"
        "Examples:\n"
        "  pastfs du\n"
        "  pastfs du --each build\n",
    .run = run,
};
