/* GKeyFile would not do: these files have ';' comments, and indentation that means something. */
#include "lib/profiles.h"

#include "lib/files.h"

#include <unistd.h>

static const char LINE[] =
    "^ \\x{feff}? (?<indent> \\s*+)"
    "(?: (?: \\[ \\s* (?:profile \\s+)? \"? (?<section> [^]]+?) \"? \\s* \\]"
    "      | (?<name> [\\w.-]+) \\s* [=:] \\s*+ (?<quote> [\"']?) (?<value> .*?) \\k<quote>"
    "    ) (?: \\s+ [#;] .*)?"
    "  | [#;] .*"
    ")? \\s* $";

struct reading {
    GHashTable *profiles;
    char *section; /* or NULL, before the first */
    char *parent;  /* the last name, if it had no value; else NULL */
    size_t indent; /* of that name */
};

static char *anchor; /* or NULL, for the working directory */

void profiles_anchor(void)
{
    anchor = getcwd(NULL, 0);
}

char *profiles_path(const char *named)
{
    g_autofree char *path = expand_home(named);
    return g_build_filename(anchor && *path != '/' ? anchor : "", path, NULL);
}

static char *key_of(const char *section, const char *name)
{
    return g_strconcat(section, "\n", name, NULL);
}

const char *profiles_get(GHashTable *profiles, const char *section, const char *name)
{
    g_autofree char *key = key_of(section, name);
    return g_hash_table_lookup(profiles, key);
}

static char *part(const GMatchInfo *match, const char *name)
{
    return g_match_info_fetch_named(match, name) ?: g_strdup("");
}

static void take_setting(struct reading *reading, const char *spelled, const GMatchInfo *match)
{
    g_autofree char *indent = part(match, "indent");
    g_autofree char *name = g_ascii_strdown(spelled, -1);
    char *value = part(match, "value");
    bool nested = reading->parent && strlen(indent) > reading->indent;
    g_autofree char *whole = nested ? g_strjoin(".", reading->parent, name, NULL) : g_strdup(name);
    if (!nested) {
        g_free(reading->parent);
        reading->parent = *value ? NULL : g_strdup(name);
        reading->indent = strlen(indent);
    }
    g_hash_table_insert(reading->profiles, key_of(reading->section, whole), value);
}

static bool take_line(struct reading *reading, const GRegex *form, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, line, 0, &match))
        return false;
    g_autofree char *section = part(match, "section");
    g_autofree char *name = part(match, "name");
    if (*section) {
        g_clear_pointer(&reading->parent, g_free);
        g_free(reading->section);
        reading->section = g_strdup(section);
        g_hash_table_insert(reading->profiles, key_of(section, ""), g_strdup(""));
    } else if (*name && reading->section) {
        take_setting(reading, name, match);
    }
    return !*name || reading->section;
}

static int take_text(GHashTable *profiles, const char *path, const char *text)
{
    g_autoptr(GRegex) form = g_regex_new(LINE, G_REGEX_EXTENDED, 0, NULL);
    g_auto(GStrv) lines = g_regex_split_simple("\\r\\n?|\\n", text, 0, 0);
    struct reading reading = {profiles};
    unsigned taken = 0;
    while (lines[taken] && take_line(&reading, form, lines[taken]))
        taken++;
    g_free(reading.section);
    g_free(reading.parent);
    if (lines[taken])
        return fail(-EINVAL, "line %u of %s is neither [PROFILE] nor a NAME = VALUE beneath one",
                    taken + 1, path);
    return 0;
}

/* A file that was named has to be there: without its endpoint, requests would go to AWS. */
static int read_file(GHashTable *profiles, const char *variable, const char *name)
{
    const char *named = g_getenv(variable) ?: "";
    g_autofree char *path =
        *named ? profiles_path(named) : g_build_filename(g_get_home_dir(), ".aws", name, NULL);
    g_autofree char *bytes = NULL;
    g_autoptr(GError) error = NULL;
    gsize size;
    if (!g_file_get_contents(path, &bytes, &size, &error))
        return error->code == G_FILE_ERROR_NOENT && !*named ? 0
                                                            : fail(-EACCES, "%s", error->message);
    g_autofree char *text = g_utf8_make_valid(bytes, (gssize)size);
    return take_text(profiles, path, text);
}

int profiles_read(GHashTable **out)
{
    g_autoptr(GHashTable) profiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    TRY(read_file(profiles, "AWS_CONFIG_FILE", "config"));
    TRY(read_file(profiles, "AWS_SHARED_CREDENTIALS_FILE", "credentials"));
    *out = g_steal_pointer(&profiles);
    return 0;
}
