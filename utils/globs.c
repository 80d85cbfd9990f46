#include "utils/globs.h"

#include "lib/paths.h"
#include "lib/patterns.h"
#include "utils/command.h"
#include "utils/terminal.h"

#define SPECIAL "*?[\\"

/* How much of a glob is whole names with no wildcard in them. */
static size_t literal_size(const char *glob)
{
    size_t size = strcspn(glob, SPECIAL);
    while (glob[size] && size > 0 && glob[size - 1] != '/')
        size--;
    return size;
}

static bool exists(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

/* In a mount on /data that holds a directory "data", the glob "/data/x" means that directory. */
static bool starts_with_mount(const struct place *place, const char *glob)
{
    AUTO(place) found = NULL;
    if (*glob != '/' || !place->mount || place_find(NULL, (char *[]){(char *)glob, NULL}, &found))
        return false;
    g_autofree char *inside =
        g_strdup_printf("%s%.*s", place->mount, (int)strcspn(glob + 1, "/") + 1, glob);
    return !exists(inside);
}

static bool is_spelled_as_path(const struct place *place, const char *glob)
{
    return path_below(".", glob) || path_below("..", glob) || starts_with_mount(place, glob);
}

static int append_as_path(GString *out, const struct place *place, const char *glob)
{
    g_autofree char *literal = g_strndup(glob, literal_size(glob));
    const char *rest = glob + strlen(literal);
    AUTO(place) found = NULL;
    TRY(place_find(place->mount ? NULL : place->store, (char *[]){literal, NULL}, &found));
    if (!g_str_equal(found->store, place->store))
        return bad_usage("'%s' is in another store than %s", glob, place->store);

    const char *path = found->paths[0];
    if (!*path && !*rest)
        return bad_usage("'%s' is the top itself; write '*' for every path", glob);
    g_string_append_c(out, '/');
    for (const char *at = path; *at; at++) {
        if (strchr(SPECIAL, *at) || (*at == ' ' && !at[1]))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    if (*path && g_str_has_suffix(literal, "/"))
        g_string_append_c(out, '/');
    g_string_append(out, rest);
    return 0;
}

/* In a subdirectory, "src/main.c" looks like a file that is there, and means another. */
static void note_if_misleading(const struct place *place, const char *glob)
{
    const char *slash = strchr(glob, '/');
    g_autofree char *literal = g_strndup(glob, literal_size(glob));
    g_autofree char *here = NULL;
    if (slash && slash > glob && slash[1] && exists(literal) &&
        place_working_directory(place, &here) == 0 && *here)
        note("'%s' counts from the top of the mount; for the one in this directory, write './%s'",
             glob, glob);
}

/* A line's end is no part of a glob, however the file that it came from spells that. */
static int cut_to_line(char *glob)
{
    char *end = glob + strcspn(glob, "\r\n");
    if (end[strspn(end, " \t\r\n")])
        return bad_usage(
            "a glob is one line; give each by itself, and write ? for a name's newline");
    *end = '\0';
    return 0;
}

int glob_anchor(const struct place *place, char **glob)
{
    TRY(cut_to_line(*glob));
    bool negated = **glob == '!';
    const char *text = *glob + negated;
    g_autoptr(GString) out = g_string_new(negated ? "!" : **glob == '#' ? "\\" : "");
    if (!pattern_is_well_formed(text))
        return bad_usage("the glob '%s' is malformed; for the character itself, write \\[ or \\\\",
                         *glob);
    if (is_spelled_as_path(place, text)) {
        TRY(append_as_path(out, place, text));
    } else {
        note_if_misleading(place, text);
        g_string_append(out, text);
    }
    g_free(*glob);
    *glob = g_strdup(out->str);
    return 0;
}

int query_locate(struct query *query, const struct place *place)
{
    query->paths = g_strdupv(place->paths);
    for (char **glob = query->excludes; glob && *glob; glob++)
        TRY(glob_anchor(place, glob));
    return 0;
}
