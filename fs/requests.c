/* The kernel's requests, each sent on to the live tree or to the past. */
#include "fs/live.h"
#include "fs/past.h"
#include "fs/replies.h"

#include <stdio.h>

/* Replies with `result` if it is an error. Otherwise the request has had its reply, and is gone. */
static void conclude(fuse_req_t request, fuse_ino_t id, int result)
{
    if (result == 0)
        return;
    struct mount *mount = mount_of(request);
    if (is_past(id))
        past_log_failure(mount, id, result);
    else
        node_log_failure(mount->store, id, result);
    fuse_reply_err(request, -result);
}

static bool in_past(fuse_ino_t dir, const char *name)
{
    return is_past(dir) || strcmp(name, PAST_NAME) == 0;
}

static void on_init(void *mount G_GNUC_UNUSED, struct fuse_conn_info *connection)
{
    /*
     * Without the writeback cache, a write reaches us at once, with its caller and its errors.
     * With asynchronous direct I/O, the kernel would send no fsync after a write with O_DSYNC.
     */
    connection->want = connection->capable &
                       (FUSE_CAP_ASYNC_READ | FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_DONT_MASK |
                        FUSE_CAP_READDIRPLUS | FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_POSIX_ACL |
                        FUSE_CAP_CACHE_SYMLINKS | FUSE_CAP_EXPLICIT_INVAL_DATA);

    /* A RELEASE must not wait behind other background requests: readers of history rely on it. */
    connection->max_background = UINT16_MAX;
    connection->congestion_threshold = UINT16_MAX;
}

static void on_lookup(fuse_req_t request, fuse_ino_t dir, const char *name)
{
    conclude(request, dir,
             in_past(dir, name) ? past_lookup(request, dir, name)
                                : live_lookup(request, dir, name));
}

static void forget(struct mount *mount, fuse_ino_t id, uint64_t lookups)
{
    if (is_past(id))
        past_nodes_forget(mount->past_nodes, id, lookups);
    else
        nodes_forget(mount->nodes, id);
}

static void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups)
{
    forget(mount_of(request), id, lookups);
    fuse_reply_none(request);
}

static void on_forget_multi(fuse_req_t request, size_t count, struct fuse_forget_data *forgotten)
{
    for (size_t i = 0; i < count; i++)
        forget(mount_of(request), forgotten[i].ino, forgotten[i].nlookup);
    fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file G_GNUC_UNUSED)
{
    conclude(request, id, is_past(id) ? past_getattr(request, id) : live_getattr(request, id));
}

static void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int which,
                       struct fuse_file_info *file)
{
    conclude(request, id,
             is_past(id) ? -EROFS : live_setattr(request, id, wanted, (unsigned)which, file));
}

static int read_link(fuse_req_t request, fuse_ino_t id)
{
    struct inode inode;
    TRY(live_inode(mount_of(request), id, &inode));
    return reply_link(request, &inode.state);
}

static void on_readlink(fuse_req_t request, fuse_ino_t id)
{
    conclude(request, id, is_past(id) ? past_readlink(request, id) : read_link(request, id));
}

static void make(fuse_req_t request, fuse_ino_t dir, const char *name, struct making making)
{
    conclude(request, dir, is_past(dir) ? -EROFS : live_make(request, dir, name, &making));
}

static void on_mknod(fuse_req_t request, fuse_ino_t dir, const char *name, mode_t mode,
                     dev_t device)
{
    make(request, dir, name, (struct making){mode, S_ISCHR(mode) || S_ISBLK(mode) ? device : 0});
}

static void on_mkdir(fuse_req_t request, fuse_ino_t dir, const char *name, mode_t mode)
{
    make(request, dir, name, (struct making){S_IFDIR | mode});
}

static void on_symlink(fuse_req_t request, const char *link, fuse_ino_t dir, const char *name)
{
    make(request, dir, name, (struct making){S_IFLNK | ACCESSPERMS, .link = link});
}

static void on_create(fuse_req_t request, fuse_ino_t dir, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    make(request, dir, name, (struct making){mode, .file = file});
}

#ifdef HAVE_FUSE_TMPFILE
static void on_tmpfile(fuse_req_t request, fuse_ino_t dir, mode_t mode, struct fuse_file_info *file)
{
    struct making making = {mode, .file = file};
    conclude(request, dir, is_past(dir) ? -EROFS : live_make_nameless(request, dir, &making));
}
#endif

static void on_remove(fuse_req_t request, fuse_ino_t dir, const char *name)
{
    conclude(request, dir, in_past(dir, name) ? -EROFS : live_remove(request, dir, name));
}

static void on_rename(fuse_req_t request, fuse_ino_t from_dir, const char *from_name,
                      fuse_ino_t to_dir, const char *to_name, unsigned flags)
{
    struct tree_move move = {from_dir, to_dir, from_name, to_name, flags};
    bool past = in_past(from_dir, from_name) || in_past(to_dir, to_name);
    conclude(request, from_dir, past ? -EROFS : live_rename(request, &move));
}

static void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t dir, const char *name)
{
    conclude(request, dir,
             is_past(dir)  ? -EROFS
             : is_past(id) ? -EXDEV
                           : live_link(request, id, dir, name));
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    conclude(request, id,
             is_past(id) ? past_open(request, id, file) : live_open(request, id, file));
}

static struct draft *draft_of(fuse_ino_t id, const struct fuse_file_info *file)
{
    return is_past(id) ? handle_of(file) : live_draft(file);
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    conclude(request, id, reply_data(request, draft_of(id, file), size, offset));
}

static void on_lseek(fuse_req_t request, fuse_ino_t id, off_t offset, int whence,
                     struct fuse_file_info *file)
{
    conclude(request, id, reply_seek(request, draft_of(id, file), offset, whence));
}

/* The past is never open for writing, so these three come only for live files. */

static void on_write(fuse_req_t request, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    conclude(request, id, live_write(request, file, bytes_of(data, size), offset));
}

static void on_fallocate(fuse_req_t request, fuse_ino_t id, int mode, off_t offset, off_t size,
                         struct fuse_file_info *file)
{
    conclude(request, id, live_fallocate(request, file, mode, offset, size));
}

/* NOLINTNEXTLINE(readability-function-size): libfuse sets the parameters */
static void on_copy_file_range(fuse_req_t request, fuse_ino_t from_id, off_t from_offset,
                               struct fuse_file_info *from, fuse_ino_t to_id, off_t to_offset,
                               struct fuse_file_info *to, size_t size, int flags G_GNUC_UNUSED)
{
    conclude(request, to_id,
             live_copy(request, draft_of(from_id, from), from_offset, to, to_offset, size));
}

static void on_flush(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    conclude(request, id, is_past(id) ? reply_done(request) : live_flush(request, file));
}

static void on_fsync(fuse_req_t request, fuse_ino_t id, int data_only G_GNUC_UNUSED,
                     struct fuse_file_info *file)
{
    conclude(request, id, is_past(id) ? reply_done(request) : live_fsync(request, file));
}

/* Nobody waits for the reply, so a failure can only be logged. The timer tries again. */
static void on_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    struct mount *mount = mount_of(request);
    if (!is_past(id))
        node_log_failure(mount->store, id, live_release(file));
    mount_drop_handle(mount, file);
    reply_done(request);
}

static int open_live_directory(fuse_req_t request, struct fuse_file_info *file)
{
    file->keep_cache = file->cache_readdir = true;
    fuse_reply_open(request, file);
    return 0;
}

static void on_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
    conclude(request, id,
             is_past(id) ? past_opendir(request, id, file) : open_live_directory(request, file));
}

static void list(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                 const struct fuse_file_info *file, bool plus)
{
    conclude(request, id,
             is_past(id) ? past_list(request, file, size, offset, plus)
                         : live_list(request, id, size, offset, plus));
}

static void on_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
    list(request, id, size, offset, file, false);
}

static void on_readdirplus(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                           struct fuse_file_info *file)
{
    list(request, id, size, offset, file, true);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t id G_GNUC_UNUSED,
                          struct fuse_file_info *file)
{
    mount_drop_handle(mount_of(request), file);
    reply_done(request);
}

/* This is how `sync DIR` reaches us, so it covers the files that were just closed. */
static int sync_directory(fuse_req_t request)
{
    mount_settle(mount_of(request));
    TRY(store_sync(mount_of(request)->store));
    return reply_done(request);
}

static void on_fsyncdir(fuse_req_t request, fuse_ino_t id, int data_only G_GNUC_UNUSED,
                        struct fuse_file_info *file G_GNUC_UNUSED)
{
    conclude(request, id, sync_directory(request));
}

static int report_room(fuse_req_t request)
{
    struct statvfs room;
    TRY(store_room(mount_of(request)->store, &room));
    room.f_namemax = NAME_MAX;
    fuse_reply_statfs(request, &room);
    return 0;
}

static void on_statfs(fuse_req_t request, fuse_ino_t id)
{
    conclude(request, id, report_room(request));
}

/* Lists the names if `name` is NULL. File capabilities are a kind of setuid: the past has none. */
static int read_xattrs(fuse_req_t request, fuse_ino_t id, const char *name, size_t size)
{
    struct inode inode;
    TRY(is_past(id) ? past_inode(request, id, &inode) : live_inode(mount_of(request), id, &inode));
    const char *hidden = is_past(id) ? "security.capability" : NULL;
    if (!name)
        return reply_xattr_names(request, &inode.state, hidden, size);
    return g_strcmp0(name, hidden) == 0 ? -ENODATA : reply_xattr(request, &inode.state, name, size);
}

static void on_getxattr(fuse_req_t request, fuse_ino_t id, const char *name, size_t size)
{
    conclude(request, id, read_xattrs(request, id, name, size));
}

static void on_listxattr(fuse_req_t request, fuse_ino_t id, size_t size)
{
    conclude(request, id, read_xattrs(request, id, NULL, size));
}

static void on_setxattr(fuse_req_t request, fuse_ino_t id, const char *name, const char *data,
                        size_t size, int flags)
{
    struct bytes value = bytes_of(data, size);
    conclude(request, id, is_past(id) ? -EROFS : live_set_xattr(request, id, name, &value, flags));
}

static void on_removexattr(fuse_req_t request, fuse_ino_t id, const char *name)
{
    conclude(request, id, is_past(id) ? -EROFS : live_set_xattr(request, id, name, NULL, 0));
}

/* Locks are left out, so the kernel keeps them itself. */
const struct fuse_lowlevel_ops REQUESTS = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .forget_multi = on_forget_multi,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .readlink = on_readlink,
    .mknod = on_mknod,
    .mkdir = on_mkdir,
    .symlink = on_symlink,
    .create = on_create,
#ifdef HAVE_FUSE_TMPFILE
    .tmpfile = on_tmpfile,
#endif
    .unlink = on_remove,
    .rmdir = on_remove,
    .rename = on_rename,
    .link = on_link,
    .open = on_open,
    .read = on_read,
    .lseek = on_lseek,
    .write = on_write,
    .fallocate = on_fallocate,
    .copy_file_range = on_copy_file_range,
    .flush = on_flush,
    .fsync = on_fsync,
    .release = on_release,
    .opendir = on_opendir,
    .readdir = on_readdir,
    .readdirplus = on_readdirplus,
    .releasedir = on_releasedir,
    .fsyncdir = on_fsyncdir,
    .statfs = on_statfs,
    .getxattr = on_getxattr,
    .listxattr = on_listxattr,
    .setxattr = on_setxattr,
    .removexattr = on_removexattr,
};
