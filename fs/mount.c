#include "fs/callers.h"
#include "fs/node.h"
#include "fs/options.h"
#include "fs/past.h"
#include "fs/privileges.h"
#include "lib/log.h"
#include "lib/times.h"

#include <unistd.h>

/* What libfuse said last on this thread, which is how it explains a failure. */
static _Thread_local char fuse_said[512];

G_GNUC_PRINTF(2, 0)
static void hear_fuse(enum fuse_log_level level, const char *format, va_list arguments)
{
    g_vsnprintf(fuse_said, sizeof fuse_said, format, arguments);
    log_line((int)level, "%s", g_strchomp(fuse_said));
}

static int open_session(struct mount *mount, const char *directory, const char *chosen)
{
    /* Root's mount is like any other file system, unless a plain user could have made its files. */
    bool by_root = geteuid() == 0;
    const char *open_to_all = by_root && !strstr(chosen, "allow_root") ? "allow_other," : "";
    const char *trusted =
        by_root && !store_is_follower(mount->store) && store_owner(mount->store) == 0 ? "dev,suid,"
                                                                                      : "";
    char *options =
        g_strconcat(open_to_all, trusted, chosen, "default_permissions,subtype=pastfs", NULL);
    g_autofree char *source = g_strconcat("fsname=", store_path(mount->store), NULL);
    fuse_opt_add_opt_escaped(&options, source);

    struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
    fuse_opt_add_arg(&arguments, "pastfs");
    fuse_opt_add_arg(&arguments, "-o");
    fuse_opt_add_arg(&arguments, options);
    g_free(options);
    fuse_set_log_func(hear_fuse);
    mount->session = fuse_session_new(&arguments, &REQUESTS, sizeof REQUESTS, mount);
    fuse_opt_free_args(&arguments);

    if (!mount->session || fuse_session_mount(mount->session, directory) != 0)
        return fail(-EIO, "cannot mount %s: %s", directory,
                    *fuse_said ? fuse_said : "fusermount3 refused");
    return privileges_undertake(mount->session);
}

static void settle(void *mount)
{
    mount_settle(mount);
}

static void hear_past(void *mount)
{
    mount_changed_past(mount);
}

int mount_start(struct store *store, const char *directory, const char *options, struct mount **out)
{
    AUTO_OPTIONS parsed;
    TRY(options_parse(options, &parsed));
    if (store_is_follower(store) && !parsed.agent.replica)
        return fail(-EROFS, "%s is an unfinished clone; run `pastfs clone` again to finish it",
                    store_path(store));

    struct mount *mount = g_new(struct mount, 1);
    *mount = (struct mount){
        .store = store,
        .show_past = parsed.show_past,
        .read_only = parsed.read_only,
        .settled = TIME_DAWN,
        .started = timespec_of(store_now(store)),
        .callers = callers_new(),
        .nodes = nodes_new(store),
        .past_nodes = past_nodes_new(),
        .handles_lock = PTHREAD_MUTEX_INITIALIZER,
        .handles = g_hash_table_new(NULL, NULL),
    };
    int result = open_session(mount, directory, parsed.for_fuse);
    if (result == 0)
        result = loop_start(mount->session, &mount->loop);
    if (result != 0) {
        mount_stop(mount);
        return result;
    }
    store_tend(store, &(struct tender){settle, hear_past, mount});
    *out = mount;
    return 0;
}

int mount_ended_fd(const struct mount *mount)
{
    return loop_ended_fd(mount->loop);
}

static void release_handle(void *handle, void *release, void *context G_GNUC_UNUSED)
{
    ((GDestroyNotify)release)(handle);
}

int mount_stop(struct mount *mount)
{
    store_tend(mount->store, NULL);
    if (mount->loop) {
        loop_settle(mount->loop);
        loop_stop(mount->loop);
    }
    if (mount->session) {
        fuse_session_unmount(mount->session);
        fuse_session_destroy(mount->session);
    }
    int result = nodes_save_last(mount->nodes);

    g_hash_table_foreach(mount->handles, release_handle, NULL);
    g_hash_table_unref(mount->handles);
    past_nodes_free(mount->past_nodes);
    nodes_free(mount->nodes);
    callers_free(mount->callers);
    g_free(mount);
    return result;
}

void mount_give_handle(struct mount *mount, struct fuse_file_info *file, void *handle,
                       GDestroyNotify release)
{
    file->fh = (uintptr_t)handle;
    LOCKED(&mount->handles_lock);
    g_hash_table_insert(mount->handles, handle, (void *)release);
}

void mount_drop_handle(struct mount *mount, const struct fuse_file_info *file)
{
    void *release = NULL;
    {
        LOCKED(&mount->handles_lock);
        g_hash_table_steal_extended(mount->handles, handle_of(file), NULL, &release);
    }
    if (release)
        release_handle(handle_of(file), release, NULL);
}

bool mount_is_read_only(const struct mount *mount)
{
    return mount->read_only;
}

void mount_settle(struct mount *mount)
{
    loop_settle(mount->loop);
}

int mount_save_open_files(struct mount *mount)
{
    loop_settle(mount->loop);
    return nodes_save_all(mount->nodes);
}

int mount_save_open_files_under(struct mount *mount, char *const *paths)
{
    loop_settle(mount->loop);
    return nodes_save_under(mount->nodes, paths);
}

void mount_changed_name(struct mount *mount, uint64_t dir, const char *name)
{
    fuse_lowlevel_notify_inval_entry(mount->session, dir, name, strlen(name));
    mount_changed_inode(mount, dir);
}

void mount_changed_inode(struct mount *mount, uint64_t inode)
{
    fuse_lowlevel_notify_inval_inode(mount->session, inode, 0, 0);
}

void mount_changed_past(struct mount *mount)
{
    past_nodes_outdate(mount->past_nodes, mount->session);
}

static void hear_name(void *mount, uint64_t dir, const char *name)
{
    mount_changed_name(mount, dir, name);
}

static void hear_inode(void *context, uint64_t inode)
{
    struct mount *mount = context;
    nodes_refresh(mount->nodes, inode);
    mount_changed_inode(mount, inode);
}

struct agent_hooks mount_hooks(struct mount *mount)
{
    return (struct agent_hooks){{hear_name, hear_inode, mount}, hear_past, settle};
}
