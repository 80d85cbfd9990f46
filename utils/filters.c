#include "utils/filters.h"

#include "lib/times.h"
#include "utils/printer.h"

#include <pwd.h>

G_GNUC_PRINTF(2, 3)
static gboolean refuse(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *error = g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, format, arguments);
    va_end(arguments);
    return false;
}

static gboolean add_condition(const char *option, const char *value G_GNUC_UNUSED,
                              struct query *query, GError **error G_GNUC_UNUSED)
{
    static const GDebugKey conditions[] = {
        {"--began", QUERY_BEGAN},     {"--ended", QUERY_ENDED},
        {"--within", QUERY_WITHIN},   {"--throughout", QUERY_THROUGHOUT},
        {"--deleted", QUERY_DELETED}, {"--complete", QUERY_COMPLETE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        if (g_str_equal(option, conditions[i].key))
            query->conditions |= conditions[i].value;
    return true;
}

static void append(char ***list, const char *text)
{
    unsigned count = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, count + 2);
    (*list)[count] = g_strdup(text);
    (*list)[count + 1] = NULL;
}

static gboolean add_name(const char *option, const char *glob, struct query *query, GError **error)
{
    if (!*glob || strchr(glob, '/'))
        return refuse(error,
                      "%s matches a base name, which '%s' cannot be; give a directory as PATH",
                      option, glob);
    append(&query->names, glob);
    return true;
}

static gboolean add_exclude(const char *option G_GNUC_UNUSED, const char *pattern,
                            struct query *query, GError **error G_GNUC_UNUSED)
{
    append(&query->excludes, pattern);
    return true;
}

/* A second value would silently take the place of the first. */
static gboolean refuse_repeat(const char *option, GError **error)
{
    return refuse(error, "%s can be given only once", option);
}

static gboolean set_program(const char *option, const char *name, struct query *query,
                            GError **error)
{
    if (query->program)
        return refuse_repeat(option, error);
    const char *base = *name == '/' || *name == '.' ? basename(name) : name;
    query->program = g_strndup(base, sizeof(struct who){0}.program - 1);
    return true;
}

static gboolean set_user(const char *option, const char *name, struct query *query, GError **error)
{
    if (query->by_user)
        return refuse_repeat(option, error);

    guint64 uid;
    if (!g_ascii_string_to_unsigned(name, 10, 0, NO_USER - 1, &uid, NULL)) {
        const struct passwd *user = getpwnam(name);
        if (!user)
            return refuse(error, "there is no user '%s'; %s also takes a uid", name, option);
        uid = user->pw_uid;
    }
    query->by_user = true;
    query->user = (uint32_t)uid;
    return true;
}

static gboolean set_pid(const char *option, const char *text, struct query *query, GError **error)
{
    if (query->pid)
        return refuse_repeat(option, error);

    g_autofree char *digits = g_strstrip(g_strdup(text));
    guint64 pid;
    if (!g_ascii_string_to_unsigned(digits, 10, 1, INT32_MAX, &pid, NULL))
        return refuse(error, "%s takes a process id, which '%s' is not", option, text);
    query->pid = (uint32_t)pid;
    return true;
}

static uint32_t type_named(const char *name)
{
    for (const struct file_type *type = file_types; type->mode; type++)
        if (g_ascii_strcasecmp(name, (char[]){type->letter, '\0'}) == 0 ||
            g_ascii_strcasecmp(name, type->word) == 0)
            return type_bit(type->mode);
    return 0;
}

static gboolean add_types(const char *option, const char *list, struct query *query, GError **error)
{
    g_auto(GStrv) names = g_strsplit(*list ? list : " ", ",", 0);
    for (char **name = names; *name; name++) {
        uint32_t type = type_named(g_strstrip(*name));
        if (!type)
            return refuse(error, "%s takes f, d, l, p, s, b or c, as find does, and not '%s'",
                          option, *name);
        query->types |= type;
    }
    return true;
}

static gboolean set_min_life(const char *option G_GNUC_UNUSED, const char *text,
                             struct query *query, GError **error)
{
    int result = duration_parse(text, &query->min_life);
    return result == 0 || refuse(error, "%s", failure(result));
}

#define FLAG(name, help)                                                                           \
    {                                                                                              \
        name, 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, add_condition, help                  \
    }
#define VALUE(name, function, value, help)                                                         \
    {                                                                                              \
        name, 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, function, help, value              \
    }

static const GOptionEntry entries[] = {
    FLAG("began", "Only versions that began in the window"),
    FLAG("ended", "Only those that ended in it"),
    FLAG("within", "Only those that lie wholly inside it"),
    FLAG("throughout", "Only those that cover all of it"),
    FLAG("deleted", "Only the last of each path that it left absent"),
    FLAG("complete", "Only those that are not partial"),
    VALUE("name", add_name, "GLOB", "Only those whose base name matches"),
    VALUE("exclude", add_exclude, "GLOB", "Not those that match, as in .gitignore"),
    VALUE("by", set_program, "PROGRAM", "Begun by it; with --ended or --deleted, ended by it"),
    VALUE("by-user", set_user, "USER", "The same for a user, also behind sudo"),
    VALUE("by-pid", set_pid, "PID", "The same for a process"),
    VALUE("type", add_types, "TYPES", "Only these of f,d,l,p,s,b,c; by default all but d"),
    VALUE("min-life", set_min_life, "DURATION", "Only those that lived this long"),
    {0},
};

GOptionGroup *filters_group(struct query *query)
{
    GOptionGroup *group =
        g_option_group_new("filters", "Filters:", "Show the filters", query, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}
