/* pastfs umount: unmounts, and waits until the store is closed. */
#include "utils/client.h"
#include "utils/command.h"
#include "utils/mounts.h"
#include "utils/terminal.h"

static int not_a_mount(const GPtrArray *mounts, const char *directory)
{
    const struct mount_entry *around = mounts_holding(mounts, directory);
    if (!around)
        around = mounts_of_store(mounts, directory);
    if (around)
        return fail(-EINVAL, "%s is not a mount point; did you mean %s?", directory,
                    around->directory);
    return fail(-EINVAL, "%s is not a pastfs mount; 'findmnt -t fuse.pastfs' lists them",
                directory);
}

static int unmount_stale(const struct mount_entry *mount)
{
    TRY(mount_remove(mount));
    note("the daemon of %s had died; what it had saved is in %s", mount->directory, mount->store);
    return 0;
}

static int unmount(const struct mount_entry *mount)
{
    AUTO(client) client = NULL;
    int error = client_open(&(struct place){mount->store, .mount = mount->directory}, &client);
    if (error && error != -ECONNREFUSED)
        return error;

    TRY(mount_remove(mount));
    if (error)
        return fail(error,
                    "%s is unmounted, but no daemon answered in %s, which may still be closing",
                    mount->directory, mount->store);
    error = client_await_close(client);
    if (error == -EBUSY)
        return fail(error,
                    "%s is unmounted, but %s stays open for a bind mount or a container; unmount "
                    "that too",
                    mount->directory, mount->store);
    return error;
}

static int run(char **argv)
{
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&umount_command, argv, &(struct syntax){.least = 1, .most = 1}, &operands));

    g_autofree char *directory = NULL;
    g_autoptr(GPtrArray) mounts = NULL;
    TRY(path_resolve(operands[0], &directory));
    TRY(mounts_read(&mounts));

    const struct mount_entry *mount = mounts_at(mounts, directory);
    if (!mount)
        return not_a_mount(mounts, directory);
    return mount_is_stale(mount) ? unmount_stale(mount) : unmount(mount);
}

const struct command umount_command = {
    .name = "umount",
    .synopsis = "DIR",
    .summary = "Unmount, and wait until the store is closed",
    .help = "When it returns, everything is on disk and the store can be copied.\n"
            "\n"
            "Example:\n"
            "  pastfs umount notes\n",
    .run = run,
};
