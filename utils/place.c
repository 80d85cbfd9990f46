#include "utils/place.h"

#include "lib/paths.h"
#include "lib/version.h"
#include "utils/command.h"
#include "utils/mounts.h"

#include <fnmatch.h>

#define STAMP_PATTERN                                                                              \
    "@????"                                                                                        \
    "-??"                                                                                          \
    "-??T??????.?????????Z" /* in pieces, to avoid trigraphs */

int place_refuse_past(const char *typed, const char *option)
{
    g_autofree char *path = NULL;
    TRY(path_resolve(".", &path));
    g_autofree char *absolute = g_canonicalize_filename(typed, path);
    g_auto(GStrv) names = g_strsplit(absolute, "/", 0);
    if (g_strv_contains((const char *const *)names, PAST_NAME))
        return bad_usage("'%s' is in " PAST_NAME "; name the live path, and the time with %s",
                         typed, option);
    return 0;
}

/* Turns STEM@BEGIN.EXT back into the file's name. */
static void remove_stamp(char *name)
{
    for (size_t i = strlen(name); i-- > 0;)
        if (fnmatch(STAMP_PATTERN "*", name + i, 0) == 0) {
            const char *extension = name + i + strlen(STAMP_PATTERN);
            memmove(name + i, extension, strlen(extension) + 1);
            return;
        }
}

/* The path whose history `path` shows: DIR/.past/VIEW/TIME/REST stands for DIR/REST. */
static char *live_path(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    bool stamped = false;

    for (char **name = names; *name; name++) {
        if (!g_str_equal(*name, PAST_NAME)) {
            if (stamped && !name[1])
                remove_stamp(*name);
            g_ptr_array_add(kept, *name);
        } else if (name[1]) {
            const char *view = *++name;
            stamped = !g_str_equal(view, "at") && !g_str_equal(view, "tags");
            name += name[1] && !g_str_equal(view, "all");
        }
    }
    g_ptr_array_add(kept, NULL);
    return g_strjoinv("/", (char **)kept->pdata);
}

static int add_mounted_path(struct place *place, const GPtrArray *mounts, const char *typed,
                            char **out)
{
    g_autofree char *path = NULL;
    TRY(path_resolve_to_mount(mounts, typed, &path));
    const struct mount_entry *mount = mounts_holding(mounts, path);
    if (!mount)
        return fail(-ENOENT, "%s is not in a pastfs mount; name a path in one, or use --store",
                    path);
    if (place->store && !g_str_equal(place->store, mount->store))
        return fail(-EXDEV, "%s is in another store than %s; give one store's paths at a time",
                    path, place->store);

    if (!place->store) {
        place->store = g_strdup(mount->store);
        place->mount = g_strdup(mount->directory);
        place->root = g_strdup(mount->root);
    }
    g_autofree char *inside =
        g_build_filename(mount->root, path_below(mount->directory, path), NULL);
    *out = live_path(inside);
    return 0;
}

static int add_stored_path(const char *typed, char **out)
{
    if (!*typed)
        return bad_usage("a path is empty; the top of the store is '.'");

    /* The top stands in as /.past, which no path that has left it can spell its way back into. */
    g_autofree char *path = g_canonicalize_filename(typed + strspn(typed, "/"), "/" PAST_NAME);
    const char *inside = path_below("/" PAST_NAME, path);
    if (!inside)
        return bad_usage("'%s' leaves the store; with --store, paths start at its top", typed);
    *out = live_path(inside);
    return 0;
}

int place_find(const char *store, char *const *paths, struct place **out)
{
    char *const here[] = {(char *)".", NULL};
    if (!paths || !*paths)
        paths = here;

    AUTO(place) place = g_new0(struct place, 1);
    place->paths = g_new0(char *, g_strv_length((char **)paths) + 1);

    g_autoptr(GPtrArray) mounts = NULL;
    TRY(store ? path_resolve(store, &place->store) : mounts_read(&mounts));
    for (size_t i = 0; paths[i]; i++)
        TRY(store ? add_stored_path(paths[i], &place->paths[i])
                  : add_mounted_path(place, mounts, paths[i], &place->paths[i]));
    *out = g_steal_pointer(&place);
    return 0;
}

void place_free(struct place *place)
{
    g_free(place->store);
    g_strfreev(place->paths);
    g_free(place->mount);
    g_free(place->root);
    g_free(place);
}

static bool mount_holds_paths(const struct place *place)
{
    for (char **path = place->paths; *path; path++)
        if (!place->mount || !path_below(place->root, *path))
            return false;
    return true;
}

int place_mounted(const struct place *place, char **mount, char **root)
{
    if (mount_holds_paths(place)) {
        *mount = g_strdup(place->mount);
        *root = g_strdup(place->root);
        return 0;
    }

    g_autoptr(GPtrArray) mounts = NULL;
    TRY(mounts_read(&mounts));
    const struct mount_entry *top = mounts_of_store(mounts, place->store);
    if (!top)
        return fail(-ENOTCONN, "this needs %s to be mounted; see 'pastfs mount --help'",
                    place->store);
    *mount = g_strdup(top->directory);
    *root = g_strdup("");
    return 0;
}

int place_working_directory(const struct place *place, char **out)
{
    AUTO(place) here = NULL;
    if (place->mount &&
        (place_find(NULL, NULL, &here) != 0 || !g_str_equal(here->store, place->store)))
        return bad_usage("paths cannot be relative to a working directory outside %s",
                         place->mount);
    *out = g_strdup(here ? here->paths[0] : "");
    return 0;
}
