#include "lib/files.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WALK_FDS = 16
};

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
                      int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

char *expand_home(const char *path)
{
    return g_str_has_prefix(path, "~/") ? g_strconcat(g_get_home_dir(), path + 1, NULL)
                                        : g_strdup(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_one, WALK_FDS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int sync_path(const char *path)
{
    AUTO_FD file = open(path, O_RDONLY | O_CLOEXEC);
    return (file < 0 ? errno == ENOENT : fsync(file) == 0) ? 0 : fail_errno("cannot sync %s", path);
}

GBytes *read_file_in(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *data;
    size_t size;
    return g_file_get_contents(path, &data, &size, NULL) ? g_bytes_new_take(data, size) : NULL;
}

int write_file_in(const char *directory, const char *name, struct bytes content)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents_full(path, (const char *)content.data, (gssize)content.size,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  0644, &error))
        return fail(error->code == G_FILE_ERROR_NOSPC ? -ENOSPC : -EIO, "%s", error->message);
    return sync_path(directory);
}
