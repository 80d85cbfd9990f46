#include "store/layout.h"

#include "lib/db_witness.h"
#include "lib/files.h"
#include "lib/format_file.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define NEW_FORMAT_FILE "format.new"

static int not_a_store(const char *path)
{
    return fail(-EINVAL,
                "%s is not a pastfs store; name one, such as DIR.pastfs for a mount on DIR, "
                "or a new directory for one",
                path);
}

static bool has_database(const char *path)
{
    g_autofree char *database = g_build_filename(path, LAYOUT_DATABASE, NULL);
    return witness_synced(database) != 0;
}

static int no_format(const char *path)
{
    if (!has_database(path))
        return not_a_store(path);
    return fail(-EINVAL,
                "the file '" FORMAT_FILE "' of the store %s is damaged or missing; run `pastfs "
                "check --repair --store` on it",
                path);
}

static int check_format(const char *path, int64_t format)
{
    if (format == 0)
        return no_format(path);
    if (format > STORE_FORMAT)
        return fail(-ENOTSUP,
                    "%s has format %u, which is newer than this pastfs reads (%d); upgrade pastfs",
                    path, (unsigned)format, STORE_FORMAT);
    return 0;
}

static bool is_empty(const char *path)
{
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    const char *name = listing ? g_dir_read_name(listing) : NULL;
    if (g_strcmp0(name, "lost+found") == 0) /* the store has a disk to itself */
        name = g_dir_read_name(listing);
    return listing && !name;
}

static int start_store(const char *path, int directory)
{
    if (fchmod(directory, S_IRWXU) != 0)
        return fail_errno("cannot make %s private", path);
    AUTO_FD file = openat(directory, NEW_FORMAT_FILE,
                          O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
    if (file < 0 || dprintf(file, FORMAT_PREFIX "%d\n", STORE_FORMAT) < 0 || fsync(file) != 0 ||
        fsync(directory) != 0)
        return fail_errno("cannot create the store %s", path);
    return 0;
}

int layout_open(const char *path, bool create, int *directory, enum layout_state *found)
{
    *found = LAYOUT_OLD;
    bool made = create && mkdir(path, S_IRWXU) == 0;
    if (create && !made && errno != EEXIST)
        return fail_errno("cannot create the store %s", path);
    *directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*directory < 0)
        return errno == ENOTDIR ? not_a_store(path) : fail_errno("cannot open the store %s", path);
    if (flock(*directory, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? fail(-EBUSY, "the store %s is in use by another process", path)
                   : fail_errno("cannot lock the store %s", path);

    int64_t format = format_file_read(*directory);
    if (format >= 0)
        return check_format(path, format);
    if (errno != ENOENT)
        return fail_errno("cannot read %s/" FORMAT_FILE, path);
    if (create && is_empty(path))
        *found = made ? LAYOUT_MISSING : LAYOUT_EMPTY;
    else if (create && faccessat(*directory, NEW_FORMAT_FILE, F_OK, 0) == 0)
        *found = LAYOUT_UNFINISHED;
    if (*found != LAYOUT_OLD)
        return start_store(path, *directory);
    return no_format(path);
}

int layout_finish(const char *path, int directory)
{
    if (renameat(directory, NEW_FORMAT_FILE, directory, FORMAT_FILE) != 0 || fsync(directory) != 0)
        return fail_errno("cannot create the store %s", path);

    /* A parent that may only be searched cannot be opened, and is left to its own file system. */
    AUTO_FD parent = openat(directory, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0 && fsync(parent) != 0)
        return fail_errno("cannot sync the directory that holds %s", path);
    return 0;
}

void layout_abandon(const char *path, int directory, enum layout_state found)
{
    if (found < LAYOUT_EMPTY)
        return;
    renameat(directory, FORMAT_FILE, directory, NEW_FORMAT_FILE);
    g_autofree char *database = g_build_filename(path, LAYOUT_DATABASE, NULL);
    remove_tree(database);
    unlinkat(directory, NEW_FORMAT_FILE, 0);
    if (found == LAYOUT_MISSING)
        rmdir(path);
}

int layout_mend(const char *path, int directory)
{
    if (!has_database(path))
        return not_a_store(path);
    TRY(start_store(path, directory));
    return layout_finish(path, directory);
}
