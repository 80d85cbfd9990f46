/* Finding, listing, making, removing and moving names in the live tree. */
#include "fs/acl.h"
#include "fs/callers.h"
#include "fs/live.h"
#include "fs/past.h"
#include "fs/replies.h"
#include "lib/times.h"

static struct fuse_entry_param entry_of(const struct inode *inode)
{
    return (struct fuse_entry_param){inode->id, .attr = stat_of(inode), FOR_GOOD, FOR_GOOD};
}

static int reply_inode(fuse_req_t request, const struct inode *inode)
{
    struct fuse_entry_param entry = entry_of(inode);
    fuse_reply_entry(request, &entry);
    return 0;
}

static int reply_created(fuse_req_t request, const struct inode *inode,
                         const struct fuse_file_info *file)
{
    struct fuse_entry_param entry = entry_of(inode);
    fuse_reply_create(request, &entry, file);
    return 0;
}

int live_lookup(fuse_req_t request, uint64_t dir, const char *name)
{
    struct mount *mount = mount_of(request);
    uint64_t id;
    int found = tree_find(mount->store, dir, name, &id);
    if (found != 0)
        return found == -ENOENT ? reply_missing(request, FOR_GOOD) : found;
    struct inode inode;
    TRY(live_inode(mount, id, &inode));
    return reply_inode(request, &inode);
}

/* An entry whose inode cannot be read is still listed. The failure is for whoever looks at it. */
static int list_name(void *context, const struct tree_name *name)
{
    struct page *page = context;
    if (!page_has_room(page, name->name))
        return VISIT_STOP;
    struct fuse_entry_param entry = {.attr = {.st_ino = name->inode, .st_mode = name->mode}};
    struct inode inode;
    if (page->plus && live_inode(mount_of(page->request), name->inode, &inode) == 0)
        entry = entry_of(&inode);
    page_add(page, name->name, &entry, (off_t)name->cookie);
    return 0;
}

int live_list(fuse_req_t request, uint64_t dir, size_t size, off_t offset, bool plus)
{
    struct mount *mount = mount_of(request);
    AUTO(page) page = page_new(request, size, plus);
    if (offset < TREE_FIRST_COOKIE) {
        struct inode inode;
        TRY(live_inode(mount, dir, &inode));
        page_add_plain(page, ".", dir, offset, 1);
        page_add_plain(page, "..", dir == TOP_INODE ? dir : inode.dir, offset, 2);
        if (dir == TOP_INODE && mount->show_past)
            page_add_plain(page, PAST_NAME, past_root_number(dir, ""), offset, 3);
    }
    return reply_page(page, tree_list(mount->store, dir, (uint64_t)offset, list_name, page));
}

/* Sets a new inode's owner, mode and ACLs from its maker and its directory. */
static int inherit(fuse_req_t request, uint64_t dir, struct state *state, GByteArray *xattrs)
{
    struct mount *mount = mount_of(request);
    const struct fuse_ctx *caller = fuse_req_ctx(request);
    struct inode directory;
    g_autoptr(GByteArray) inherited = NULL;
    TRY(tree_inode(mount->store, dir, &directory));
    TRY(load_xattrs(mount, &directory.state, &inherited));

    bool shares_group = directory.state.mode & S_ISGID;
    state->uid = caller->uid;
    state->gid = shares_group ? directory.state.gid : caller->gid;
    if (shares_group && S_ISDIR(state->mode))
        state->mode |= S_ISGID;
    return acl_inherit(bytes_of_array(inherited), caller->umask, &state->mode, xattrs);
}

/* Keep `xattrs_kept` until the inode is stored. */
static int draft_inode(fuse_req_t request, uint64_t dir, const struct making *making,
                       struct inode *inode, struct draft **xattrs_kept)
{
    struct store *store = mount_of(request)->store;
    struct timespec now = timespec_of(store_now(store));
    *inode =
        (struct inode){.state = {making->mode, .device = making->device, now}, .atime = now, now};

    g_autoptr(GByteArray) xattrs = g_byte_array_new();
    TRY(inherit(request, dir, &inode->state, xattrs));
    if (xattrs->len == 0)
        return 0;
    return draft_of_bytes(store_objects(store), bytes_of_array(xattrs), &inode->state.xattrs,
                          xattrs_kept);
}

static int create_inode(fuse_req_t request, uint64_t dir, const char *name,
                        const struct making *making, struct inode *inode)
{
    struct store *store = mount_of(request)->store;
    AUTO(draft) xattrs_kept = NULL;
    AUTO(draft) link_kept = NULL;
    TRY(draft_inode(request, dir, making, inode, &xattrs_kept));
    if (making->link)
        TRY(draft_of_bytes(store_objects(store), bytes_of_text(making->link), &inode->state.content,
                           &link_kept));

    struct act act = act_of(request);
    return tree_create(store, &act, dir, name, making->file ? TREE_UNSAVED : 0, inode);
}

int live_make(fuse_req_t request, uint64_t dir, const char *name, const struct making *making)
{
    struct inode inode;
    TRY(create_inode(request, dir, name, making, &inode));
    if (!making->file)
        return reply_inode(request, &inode);
    {
        AUTO(node) node = NULL;
        TRY(node_take(mount_of(request)->nodes, inode.id, &node));
        TRY(live_open_node(request, node, making->file, true));
    }
    return reply_created(request, &inode, making->file);
}

int live_make_nameless(fuse_req_t request, uint64_t dir, const struct making *making)
{
    struct inode inode;
    AUTO(draft) xattrs_kept = NULL;
    TRY(draft_inode(request, dir, making, &inode, &xattrs_kept));
    {
        AUTO(node) node = node_take_nameless(mount_of(request)->nodes, &inode);
        node->xattrs = g_steal_pointer(&xattrs_kept);
        TRY(live_open_node(request, node, making->file, true));
    }
    return reply_created(request, &inode, making->file);
}

/* Takes the node that has a name, and saves it, as its names are about to change. */
static int take_saved(struct mount *mount, uint64_t dir, const char *name, struct node **out)
{
    uint64_t id;
    TRY(tree_find(mount->store, dir, name, &id));
    TRY(node_take(mount->nodes, id, out));
    return node_save(*out);
}

int live_link(fuse_req_t request, uint64_t id, uint64_t dir, const char *name)
{
    struct mount *mount = mount_of(request);
    struct act act = act_of(request);
    struct inode inode;
    AUTO(node) node = NULL;
    TRY(node_take(mount->nodes, id, &node));
    if (node->removed && !node->inode.serial) {
        TRY(node_name(node, &act, dir, name));
        return reply_inode(request, &node->inode);
    }
    TRY(node_save(node));
    TRY(tree_link(mount->store, &act, id, dir, name, 0, &inode));
    node_renamed(node, &inode);
    return reply_inode(request, &inode);
}

int live_remove(fuse_req_t request, uint64_t dir, const char *name)
{
    struct mount *mount = mount_of(request);
    struct act act = act_of(request);
    struct inode inode;
    AUTO(node) node = NULL;
    int saved = take_saved(mount, dir, name, &node);
    /* A full disk must not keep a file from being removed, unless a close has vouched for it. */
    if (saved != -ENOSPC || !node || node->promised)
        TRY(saved);
    TRY(tree_remove(mount->store, &act, dir, name, &inode));
    node_renamed(node, &inode);
    return reply_done(request);
}

static int rename_over(fuse_req_t request, const struct tree_move *move, struct inode *moved)
{
    struct mount *mount = mount_of(request);
    AUTO(node) target = NULL;
    int found = take_saved(mount, move->to_dir, move->to_name, &target);
    if (found != -ENOENT)
        TRY(found);

    struct act act = act_of(request);
    struct inode other;
    TRY(tree_rename(mount->store, &act, move, moved, &other));
    if (target && target->id == other.id)
        node_renamed(target, &other);
    return 0;
}

int live_rename(fuse_req_t request, const struct tree_move *move)
{
    struct mount *mount = mount_of(request);
    AUTO(node) source = NULL;
    TRY(take_saved(mount, move->from_dir, move->from_name, &source));
    g_clear_pointer(&source, node_put);

    struct inode moved;
    TRY(rename_over(request, move, &moved));
    if (node_take(mount->nodes, moved.id, &source) == 0)
        node_renamed(source, &moved);
    return reply_done(request);
}
