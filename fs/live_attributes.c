/* The modes, owners, times, sizes and extended attributes of the live tree. */
#include "fs/acl.h"
#include "fs/callers.h"
#include "fs/live.h"
#include "fs/privileges.h"
#include "fs/replies.h"
#include "lib/times.h"

#include <linux/xattr.h>
#include <sys/xattr.h>

int live_inode(struct mount *mount, uint64_t id, struct inode *out)
{
    AUTO(node) node = NULL;
    TRY(node_take(mount->nodes, id, &node));
    *out = node_inode(node);
    return 0;
}

static int reply_attributes(fuse_req_t request, struct inode inode)
{
    struct stat status = stat_of(&inode);
    fuse_reply_attr(request, &status, FOR_GOOD);
    return 0;
}

int live_getattr(fuse_req_t request, uint64_t id)
{
    struct inode inode;
    TRY(live_inode(mount_of(request), id, &inode));
    return reply_attributes(request, inode);
}

/* Changes a node's inode, and its attributes too unless `xattrs` is NULL. */
static int change(fuse_req_t request, struct node *node, struct inode *changed,
                  const GByteArray *xattrs)
{
    struct objects *objects = store_objects(mount_of(request)->store);
    AUTO(draft) kept = NULL;
    if (xattrs)
        TRY(draft_of_bytes(objects, bytes_of_array(xattrs), &changed->state.xattrs, &kept));

    struct who who = caller_of(request);
    TRY(node_change(node, &who, changed));
    if (kept) {
        g_clear_pointer(&node->xattrs, draft_free);
        node->xattrs = g_steal_pointer(&kept);
    }
    return 0;
}

/* Sets a size by path. On a file that is not being written, that is a save of its own. */
static int resize_by_path(fuse_req_t request, struct node *node, uint64_t size)
{
    struct who who = caller_of(request);
    TRY(node_start_change(node, &who));
    TRY(draft_resize(node_draft(node), size));
    privileges_drop_on_write(request, &node->inode.state);
    return 0;
}

static void set_simple(struct inode *inode, const struct stat *wanted, unsigned which,
                       struct timespec now)
{
    struct state *state = &inode->state;
    if (which & FUSE_SET_ATTR_MODE)
        state->mode = (state->mode & S_IFMT) | (wanted->st_mode & ALLPERMS);
    if (which & FUSE_SET_ATTR_UID)
        state->uid = wanted->st_uid;
    if (which & FUSE_SET_ATTR_GID)
        state->gid = wanted->st_gid;
    if (which & FUSE_SET_ATTR_ATIME)
        inode->atime = which & FUSE_SET_ATTR_ATIME_NOW ? now : wanted->st_atim;
    if (which & FUSE_SET_ATTR_MTIME)
        state->mtime = which & FUSE_SET_ATTR_MTIME_NOW ? now : wanted->st_mtim;
    else if (which & FUSE_SET_ATTR_SIZE)
        state->mtime = now;
}

int live_setattr(fuse_req_t request, uint64_t id, const struct stat *wanted, unsigned which,
                 const struct fuse_file_info *file)
{
    struct mount *mount = mount_of(request);
    AUTO(node) node = NULL;
    TRY(node_take(mount->nodes, id, &node));
    TRY(node_keep_promise(node, which & FUSE_SET_ATTR_SIZE && !file));
    if (which & FUSE_SET_ATTR_SIZE) {
        uint64_t size = (uint64_t)wanted->st_size;
        TRY(file ? live_resize(request, file, size) : resize_by_path(request, node, size));
    }

    struct inode changed = node->inode;
    g_autoptr(GByteArray) xattrs = NULL;
    /* A request that sets nothing is a chown to the same owner, or comes ahead of a write. */
    if (which == 0 || which & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID))
        privileges_drop(request, &changed.state);
    set_simple(&changed, wanted, which, timespec_of(store_now(mount->store)));
    if (which & FUSE_SET_ATTR_MODE && changed.state.xattrs.size) {
        TRY(load_xattrs(mount, &changed.state, &xattrs));
        TRY(acl_follow_mode(xattrs, changed.state.mode));
    }
    TRY(change(request, node, &changed, xattrs));
    if (!node->writers)
        TRY(node_save(node));
    return reply_attributes(request, node_inode(node));
}

static bool is_acl(const char *name)
{
    return strcmp(name, ACL_ACCESS_NAME) == 0 || strcmp(name, ACL_DEFAULT_NAME) == 0;
}

static int check_xattr(const GByteArray *xattrs, const char *name, bool removing, int flags)
{
    if (is_acl(name))
        return 0;
    if (!g_str_has_prefix(name, XATTR_USER_PREFIX) &&
        !g_str_has_prefix(name, XATTR_TRUSTED_PREFIX) &&
        !g_str_has_prefix(name, XATTR_SECURITY_PREFIX))
        return -EOPNOTSUPP;

    struct bytes value;
    int found = xattrs_get(bytes_of_array(xattrs), name, &value);
    if (found == 0)
        return flags & XATTR_CREATE ? -EEXIST : 0;
    return found == -ENODATA && !removing && !(flags & XATTR_REPLACE) ? 0 : found;
}

int live_set_xattr(fuse_req_t request, uint64_t id, const char *name, const struct bytes *value,
                   int flags)
{
    struct mount *mount = mount_of(request);
    AUTO(node) node = NULL;
    g_autoptr(GByteArray) xattrs = NULL;
    TRY(node_take(mount->nodes, id, &node));
    TRY(node_keep_promise(node, false));
    TRY(load_xattrs(mount, &node->inode.state, &xattrs));
    TRY(check_xattr(xattrs, name, !value, flags));

    struct inode changed = node->inode;
    struct state *state = &changed.state;
    if (value && strcmp(name, ACL_ACCESS_NAME) == 0) {
        if (!acl_spell_mode(*value, &state->mode))
            value = NULL;
        if (state->mode & S_ISGID && !caller_may_setgid(request, state->gid))
            state->mode &= ~(uint32_t)S_ISGID;
    }
    TRY(xattrs_set(xattrs, name, value));
    TRY(change(request, node, &changed, xattrs));
    return reply_done(request);
}
