/* pastfs mount: checks the two paths, and has a daemon do the rest. */
#include "lib/format_file.h"
#include "lib/paths.h"
#include "utils/adopt.h"
#include "utils/command.h"
#include "utils/daemon.h"
#include "utils/mounts.h"
#include "utils/place.h"
#include "utils/remote_names.h"
#include "utils/terminal.h"

#include <fcntl.h>
#include <unistd.h>

static int check_apart(const char *store, const char *directory)
{
    if (path_below(directory, store))
        return fail(-EINVAL,
                    "the store %s would be hidden by its own mount on %s; put it elsewhere", store,
                    directory);
    if (path_below(store, directory))
        return fail(-EINVAL, "%s is inside the store %s; mount it elsewhere", directory, store);
    return 0;
}

/* Refuses a store or a directory that is mounted, but clears what a dead daemon has left. */
static int check_unmounted(const char *store, const char *directory)
{
    g_autoptr(GPtrArray) mounts = NULL;
    TRY(mounts_read(&mounts));

    const struct mount_entry *present = mounts_at(mounts, directory);
    if (present && !mount_is_stale(present))
        return fail(-EBUSY, "%s is already mounted, from %s", directory, present->store);
    const struct mount_entry *other = mounts_of_store(mounts, store);
    if (other)
        return fail(-EBUSY, "the store %s is in use: it is mounted on %s; unmount that first",
                    store, other->directory);
    return present ? mount_remove(present) : 0;
}

static int check_empty(const char *directory)
{
    AUTO_FD readable = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (readable < 0)
        return errno == ENOENT ? 0 : fail_errno("cannot mount on %s", directory);
    if (format_file_read(readable) > 0)
        return fail(-EINVAL,
                    "%s is a store; name the directory to mount it on last, as in "
                    "pastfs mount STORE DIR",
                    directory);

    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    if (!listing || g_dir_read_name(listing))
        return fail(-ENOTEMPTY,
                    "%s has files, which a mount would hide; take them in with --adopt, or choose "
                    "an empty directory",
                    directory);
    return 0;
}

/* A replica is a mount of a store in the cache directory, which follows the remote. */
static int plan_replica(const char *remote, const char *directory, char **store, char **options)
{
    g_autofree char *name = NULL;
    TRY(remote_spell(remote, NULL, directory, &name));
    TRY(remote_cache(name, directory, store));
    TRY(remote_check_option(name));
    g_autofree char *others = *options;
    *options = g_strconcat("replica,remote=", name, ",", others, NULL);
    return 0;
}

/* A working directory stays on the disk beneath, where what is saved is hidden and not kept. */
static void note_if_shell_is_beneath(const char *directory)
{
    g_autofree char *here = getcwd(NULL, 0);
    if (g_strcmp0(here, directory) == 0)
        note("your shell is beneath the mount, where no history is kept; change to %s again",
             directory);
}

static int run(char **argv)
{
    gboolean foreground = false;
    gboolean adopting = false;
    gboolean replica = false;
    g_auto(GStrv) option_lists = NULL;
    const GOptionEntry entries[] = {
        {"foreground", 'f', 0, G_OPTION_ARG_NONE, &foreground,
         "Stay in the foreground, and log to standard error"},
        {"options", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &option_lists,
         "Mount options, such as ro, allow_other and show_past", "OPTS"},
        {"adopt", 0, 0, G_OPTION_ARG_NONE, &adopting,
         "Take in the files that DIR has, and move the originals to DIR.orig"},
        {"replica", 0, 0, G_OPTION_ARG_NONE, &replica,
         "Take a REMOTE in place of STORE, and follow it, read-only"},
        {0},
    };
    g_auto(GStrv) operands = NULL;
    TRY(command_parse(&mount_command, argv, &(struct syntax){entries, .least = 1, .most = 2},
                      &operands));

    g_autofree char *directory = NULL;
    g_autofree char *store = NULL;
    TRY(path_resolve(operands[1] ? operands[1] : operands[0], &directory));
    g_autofree char *beside = g_strconcat(directory, STORE_SUFFIX, NULL);
    g_autofree char *options = option_lists ? g_strjoinv(",", option_lists) : NULL;
    if (replica && (!operands[1] || adopting))
        return bad_usage("--replica takes a REMOTE and an empty DIR");
    TRY(replica ? plan_replica(operands[0], directory, &store, &options)
                : path_resolve(operands[1] ? operands[0] : beside, &store));
    TRY(remote_spell_option(&options, store, directory));

    TRY(check_apart(store, directory));
    TRY(check_unmounted(store, directory));

    const struct daemon_job job = {store, .create = true, directory, options};
    int error = check_empty(directory);
    if (error)
        return error == -ENOTEMPTY && adopting ? adopt(&job, foreground) : error;
    if (!foreground)
        TRY(daemon_mount(&job));
    note_if_shell_is_beneath(directory);
    return foreground ? daemon_become(&job) : 0;
}

const struct command mount_command = {
    .name = "mount",
    .synopsis = "[STORE] DIR",
    .summary = "Mount a store on a directory, creating both if need be",
    .help =
        "STORE defaults to DIR" STORE_SUFFIX ", beside DIR. The command returns when the mount is "
        "usable.\n"
        "\n"
        "Examples:\n"
        "  pastfs mount notes\n"
        "  pastfs mount ~/thesis --adopt\n"
        "  pastfs mount /var/lib/site.pastfs /srv/site -o show_past\n"
        "  pastfs mount notes -o remote=s3://backups/notes,local_size=20G\n"
        "  pastfs mount --replica s3://backups/notes notes\n",
    .run = run,
};
