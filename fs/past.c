/* Looking up and opening what is in the past. */
#include "fs/replies.h"
#include "fs/views.h"

#include <fcntl.h>

static int reply_node(fuse_req_t request, struct past_node *node)
{
    struct fuse_entry_param entry = past_entry(node);
    past_node_publish(mount_of(request), node);
    fuse_reply_entry(request, &entry);
    return 0;
}

/* Its mode is what keeps other users out of all that the kernel has cached beneath it. */
static int look_up_root(fuse_req_t request, uint64_t dir)
{
    struct mount *mount = mount_of(request);
    struct inode directory;
    g_autofree char *path = NULL;
    TRY(tree_inode(mount->store, dir, &directory));
    TRY(tree_path(mount->store, dir, &path));
    struct state state = {S_IFDIR | S_IRWXU, store_owner(mount->store), directory.state.gid,
                          .mtime = mount->started};
    return reply_node(request, past_root_new(mount, dir, path, &state));
}

int past_lookup(fuse_req_t request, uint64_t dir, const char *name)
{
    if (!is_past(dir))
        return look_up_root(request, dir);
    if (strlen(name) > NAME_MAX)
        return -ENAMETOOLONG;

    struct mount *mount = mount_of(request);
    const struct past_node *directory;
    TRY(past_admit(request));
    TRY(past_node_find(mount, dir, &directory));
    bool growing = view_is_growing(mount, directory);

    AUTO(history) history = NULL;
    AUTO(past_node) node = NULL;
    TRY(view_open_history(mount, directory, &history));
    int found = view_find(mount, history, directory, name, &node);
    if (found == -ENOENT && !growing)
        return reply_missing(request, FOR_GOOD);
    TRY(found);
    return reply_node(request, g_steal_pointer(&node));
}

int past_getattr(fuse_req_t request, uint64_t id)
{
    const struct past_node *node;
    TRY(past_node_find(mount_of(request), id, &node));
    struct fuse_entry_param entry = past_entry(node);
    fuse_reply_attr(request, &entry.attr, entry.attr_timeout);
    return 0;
}

int past_readlink(fuse_req_t request, uint64_t id)
{
    const struct past_node *node;
    TRY(past_admit(request));
    TRY(past_node_find(mount_of(request), id, &node));
    if (node->kind != PAST_SHORTCUT)
        return reply_link(request, &node->state);
    fuse_reply_readlink(request, node->link);
    return 0;
}

int past_open(fuse_req_t request, uint64_t id, struct fuse_file_info *file)
{
    struct mount *mount = mount_of(request);
    const struct past_node *node;
    TRY(past_admit(request));
    TRY(past_node_find(mount, id, &node));
    if ((file->flags & O_ACCMODE) != O_RDONLY || file->flags & O_TRUNC)
        return -EROFS;

    struct draft *draft = draft_new_loose(store_objects(mount->store), &node->state.content);
    mount_give_handle(mount, file, draft, (GDestroyNotify)draft_free);
    file->keep_cache = file->noflush = true;
    fuse_reply_open(request, file);
    return 0;
}
