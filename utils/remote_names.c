#include "utils/remote_names.h"

#include "lib/paths.h"
#include "utils/command.h"
#include "utils/resolve.h"

#include <sys/stat.h>

#define OPTION "remote="

enum {
    CACHE_NAME_SIZE = 24
};

static int check_apart(const char *name, const char *other)
{
    if (other && (path_below(other, name) || path_below(name, other)))
        return bad_usage("the remote %s has to lie apart from %s", name, other);
    return 0;
}

int remote_spell(const char *text, const char *store, const char *mount, char **name)
{
    TRY(as_usage(address_parse(text, name)));
    if (address_is_s3(*name))
        return 0;
    /* As from a script with CRLF, which would quietly push to a second remote beside the first. */
    if (g_ascii_isspace(text[strlen(text) - 1]))
        return bad_usage("the remote '%s' ends in white space; if its name does, add a /", text);
    g_clear_pointer(name, g_free);
    TRY(path_resolve(text, name));
    TRY(check_apart(*name, store));
    return check_apart(*name, mount);
}

int remote_find(const char *text, const char *store, const char *mount, struct address **out)
{
    g_autofree char *name = NULL;
    TRY(remote_spell(text, store, mount, &name));
    return address_resolve(name, NULL, NULL, out);
}

int remote_check_option(const char *name)
{
    if (strchr(name, ','))
        return bad_usage("a mount cannot take %s, which has a comma, as its remote", name);
    return 0;
}

int remote_spell_option(char **options, const char *store, const char *mount)
{
    if (!*options)
        return 0;
    g_auto(GStrv) list = g_strsplit(*options, ",", -1);
    for (char **option = list; *option; option++) {
        if (g_ascii_strncasecmp(g_strstrip(*option), OPTION, strlen(OPTION)) != 0)
            continue;
        g_autofree char *name = NULL;
        TRY(remote_spell(*option + strlen(OPTION), store, mount, &name));
        TRY(remote_check_option(name));
        g_free(*option);
        *option = g_strconcat(OPTION, name, NULL);
    }
    g_free(*options);
    *options = g_strjoinv(",", list);
    return 0;
}

int remote_cache(const char *name, const char *mount, char **store)
{
    AUTO(address) address = NULL;
    TRY(address_resolve(name, NULL, NULL, &address));
    g_autofree char *all = g_strjoin("\n", address->endpoint, name, mount, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    g_autofree char *caches = g_build_filename(g_get_user_cache_dir(), "pastfs", NULL);
    if (g_mkdir_with_parents(caches, S_IRWXU) != 0)
        return fail_errno("cannot create %s", caches);
    g_autofree char *path = g_strdup_printf("%s/%.*s", caches, CACHE_NAME_SIZE, digest);
    return path_resolve(path, store);
}
