#include "utils/printer.h"

#include "lib/paths.h"
#include "lib/times.h"
#include "utils/json.h"
#include "utils/table.h"
#include "utils/terminal.h"

#include <pwd.h>
#include <unistd.h>

enum {
    HELD_BYTES_MAX = 48 << 10,
    HELD_TABLE_ROWS_MAX = 4096,
};

struct printer {
    struct row_style style;
    bool on_terminal;
    GString *held;
    GString *path;       /* scratch, for a row's path as it is shown */
    struct table *table; /* NULL until a table's first row */
    GHashTable *users;   /* names by uid */
};

const struct file_type file_types[] = {
    {S_IFREG, 'f', "file"},      {S_IFDIR, 'd', "directory"},
    {S_IFLNK, 'l', "symlink"},   {S_IFIFO, 'p', "fifo"},
    {S_IFSOCK, 's', "socket"},   {S_IFBLK, 'b', "block"},
    {S_IFCHR, 'c', "character"}, {0, 'U'},
};

char type_letter(uint32_t mode)
{
    const struct file_type *type = file_types;
    while (type->mode && type->mode != (mode & S_IFMT))
        type++;
    return type->letter;
}

int print_text(GString *text)
{
    progress_clear();
    for (size_t done = 0; done < text->len;) {
        ssize_t step = write(STDOUT_FILENO, text->str + done, text->len - done);
        if (step < 0)
            return fail_errno("cannot write the output");
        done += (size_t)step;
    }
    g_string_truncate(text, 0);
    return 0;
}

struct printer *printer_new(const struct row_style *style)
{
    struct printer *printer = g_new(struct printer, 1);
    *printer = (struct printer){
        .style = *style,
        .on_terminal = !style->nul && isatty(STDOUT_FILENO),
        .held = g_string_new(NULL),
        .path = g_string_new(NULL),
        .users = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return printer;
}

void printer_free(struct printer *printer)
{
    g_string_free(printer->held, true);
    g_string_free(printer->path, true);
    table_cleanup(&printer->table);
    g_hash_table_unref(printer->users);
    g_free(printer);
}

static bool draws_table(const struct printer *printer)
{
    return printer->style.form == ROWS_TEXT && printer->on_terminal;
}

bool printer_needs_details(const struct printer *printer)
{
    return printer->style.form == ROWS_JSON || draws_table(printer);
}

static const char *relative_path(GString *out, const char *path, const char *directory)
{
    g_autofree char *above = g_strdup(directory);
    const char *rest;

    g_string_truncate(out, 0);
    while (!(rest = path_below(above, path))) {
        path_go_up(above);
        g_string_append(out, "../");
    }
    if (!*rest && out->len > 0)
        g_string_truncate(out, out->len - 1);
    return g_string_append(out, rest)->str;
}

static const char *opening_path(GString *out, const struct version *version,
                                const struct row_style *style)
{
    char begin[TIME_TEXT_MAX];
    time_format(version->begin, TIME_NAME, begin);
    g_string_assign(out, style->mount);
    g_string_append(out, "/" PAST_NAME "/at/");
    g_string_append(out, begin);
    g_string_append_c(out, '/');
    return g_string_append(out, path_below(style->root, version->path))->str;
}

static const char *shown_path(struct printer *printer, const struct version *version)
{
    const struct row_style *style = &printer->style;
    const char *path = version->path;
    if (style->form == ROWS_PATHS)
        path = opening_path(printer->path, version, style);
    else if (style->relative_to)
        path = relative_path(printer->path, path, style->relative_to);
    return *path ? path : ".";
}

static void append_path(struct printer *printer, const char *path)
{
    if (printer->on_terminal)
        append_harmless(printer->held, path);
    else if (printer->style.nul)
        g_string_append(printer->held, path);
    else
        append_field(printer->held, path);
}

static size_t end_format(int64_t end, enum time_style style, char text[static TIME_TEXT_MAX])
{
    return end == TIME_NEVER ? g_strlcpy(text, "-", TIME_TEXT_MAX) : time_format(end, style, text);
}

/* The fields before the path. */
static void append_fields(GString *out, const struct version *version)
{
    char text[2 * TIME_TEXT_MAX + sizeof "\t\tf\t"], *at = text;
    at += time_format(version->begin, TIME_ISO, at);
    *at++ = '\t';
    at += end_format(version->end, TIME_ISO, at);
    *at++ = '\t';
    *at++ = type_letter(version->state.mode);
    *at++ = '\t';
    g_string_append_len(out, text, at - text);
    append_number(out, version->state.content.size);
    g_string_append_c(out, '\t');
}

static const char *user_name(struct printer *printer, uint32_t uid)
{
    char *name = g_hash_table_lookup(printer->users, GUINT_TO_POINTER(uid));
    if (!name) {
        const struct passwd *user = getpwuid(uid);
        name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
        g_hash_table_insert(printer->users, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

static char *describe_user(struct printer *printer, const struct who *who)
{
    const char *name = who->uid == NO_USER ? "-" : user_name(printer, who->uid);
    if (who->login_uid == NO_USER || who->login_uid == who->uid)
        return g_strdup(name);
    return g_strdup_printf("%s as %s", user_name(printer, who->login_uid), name);
}

static void add_table_row(struct printer *printer, const char *sign, const struct version *version,
                          const char *path)
{
    bool enders = sign ? *sign == '-' : printer->style.enders;
    size_t first = sign ? 0 : 1; /* column */
    if (!printer->table) {
        const char *headings[] = {"",        "BEGIN", "END",
                                  "TYPE",    "SIZE",  enders && !sign ? "ENDED BY" : "USER",
                                  "PROGRAM", "PATH"};
        printer->table = table_new(&"llllrlll"[first]);
        table_add(printer->table, headings + first);
    }

    const struct state *state = &version->state;
    const struct who *who = enders ? &version->ended_by : &version->by;
    char begin[TIME_TEXT_MAX], end[TIME_TEXT_MAX];
    time_format(version->begin, TIME_LOCAL_EDGE, begin);
    end_format(version->end, TIME_LOCAL_EDGE, end);
    g_autofree char *type =
        g_strdup_printf("%c%s", type_letter(state->mode), state->partial ? " partial" : "");
    g_autofree char *size = g_strdup_printf("%" G_GUINT64_FORMAT, state->content.size);
    g_autofree char *user = describe_user(printer, who);
    const char *cells[] = {sign, begin, end, type, size, user, *who->program ? who->program : "-",
                           path};
    table_add(printer->table, cells + first);
}

/* `sign` is NULL unless the row is an event. */
static int add_row(struct printer *printer, const char *sign, const struct version *version)
{
    GString *out = printer->held;
    const char *path = shown_path(printer, version);

    if (draws_table(printer)) {
        add_table_row(printer, sign, version, path);
        return table_rows(printer->table) < HELD_TABLE_ROWS_MAX ? 0 : printer_flush(printer);
    }
    if (printer->style.form == ROWS_JSON) {
        g_string_append_c(out, '{');
        if (sign)
            field_text(out, "event", sign);
        field_version(out, version, path);
        g_string_append_c(out, '}');
    } else {
        if (sign)
            g_string_append_c(g_string_append_c(out, *sign), '\t');
        if (printer->style.form == ROWS_TEXT)
            append_fields(out, version);
        append_path(printer, path);
    }
    g_string_append_c(out, printer->style.nul ? '\0' : '\n');
    return out->len < HELD_BYTES_MAX ? 0 : printer_flush(printer);
}

int printer_row(void *context, const struct version *version)
{
    return add_row(context, NULL, version);
}

int printer_event(struct printer *printer, bool ended, const struct version *version)
{
    return add_row(printer, ended ? "-" : "+", version);
}

int printer_flush(struct printer *printer)
{
    if (printer->table)
        table_draw(printer->table, printer->held);
    return print_text(printer->held);
}
