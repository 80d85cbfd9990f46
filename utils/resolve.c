#include "utils/resolve.h"

#include "lib/address.h"
#include "utils/command.h"
#include "utils/mounts.h"

#include <unistd.h>

#define GONE " (deleted)"

enum {
    LINKS_MAX = 40
};

static int working_directory(char **out)
{
    g_autofree char *path = getcwd(NULL, 0);
    if (!path) {
        path = g_file_read_link("/proc/self/cwd", NULL);
        if (!path || !g_str_has_suffix(path, GONE))
            return fail(-ENOENT, "cannot tell the working directory; change to it again");
        path[strlen(path) - strlen(GONE)] = '\0';
    }
    *out = g_steal_pointer(&path);
    return 0;
}

/* A path, as far as it has been resolved. */
struct walk {
    GString *at;             /* absolute, but "" for the root */
    const GPtrArray *mounts; /* whose links are not followed; or NULL */
    int links;
};

static int walk_path(struct walk *walk, const char *path);

static int walk_name(struct walk *walk, const char *name)
{
    GString *at = walk->at;
    if (g_str_equal(name, "..") && at->len > 0)
        g_string_truncate(at, (size_t)(strrchr(at->str, '/') - at->str));
    if (!*name || g_str_equal(name, ".") || g_str_equal(name, ".."))
        return 0;

    size_t parent_size = at->len;
    g_string_append_c(at, '/');
    g_string_append(at, name);
    if (walk->mounts && mounts_holding(walk->mounts, at->str))
        return 0;

    char target[PATH_MAX] = "";
    if (readlink(at->str, target, sizeof target - 1) < 0)
        return 0;
    if (++walk->links > LINKS_MAX)
        return fail(-ELOOP, "%s: %s", at->str, strerror(ELOOP));
    g_string_truncate(at, parent_size);
    return walk_path(walk, target);
}

static int walk_path(struct walk *walk, const char *path)
{
    if (*path == '/')
        g_string_truncate(walk->at, 0);
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    for (char **name = names; *name; name++)
        TRY(walk_name(walk, *name));
    return 0;
}

int path_resolve_to_mount(const GPtrArray *mounts, const char *path, char **out)
{
    if (!*path)
        return bad_usage("a path is empty; the working directory is '.'");
    if (g_ascii_strncasecmp(path, S3_SCHEME, strlen(S3_SCHEME)) == 0)
        return bad_usage("a remote stands where a local path belongs; it comes first in `push "
                         "REMOTE DIR`, `clone REMOTE STORE` and `mount --replica REMOTE DIR`");
    g_autofree char *start = NULL;
    if (*path != '/')
        TRY(working_directory(&start));

    g_autoptr(GString) at = g_string_new(g_strcmp0(start, "/") == 0 ? NULL : start);
    TRY(walk_path(&(struct walk){at, mounts}, path));
    *out = g_strdup(at->len ? at->str : "/");
    return 0;
}

int path_resolve(const char *path, char **out)
{
    return path_resolve_to_mount(NULL, path, out);
}
