/* Open files of the live tree. fs/node.h says when they are saved. */
#include "fs/callers.h"
#include "fs/live.h"
#include "fs/privileges.h"
#include "lib/times.h"

#include <fcntl.h>

/* Its fields are under its node's lock. */
struct handle {
    struct node *node;
    bool is_writable, is_writer;
    bool can_map;      /* for writing */
    bool came_after;   /* it was opened on a promise, and has changed nothing yet */
    uint64_t saves;    /* the node's, at this handle's last change */
    struct who opener; /* stands in for the kernel, when that writes a mapping back */
};

static void free_handle(void *pointer)
{
    struct handle *handle = pointer;
    node_unref(handle->node);
    g_free(handle);
}

static int start_change(fuse_req_t request, struct handle *handle)
{
    struct node *node = handle->node;
    bool by_kernel = handle->can_map && !fuse_req_ctx(request)->pid;
    struct who who = by_kernel ? handle->opener : caller_of(request);
    TRY(node_keep_promise(node, handle->came_after));
    TRY(node_start_change(node, &who));
    node->writers += !handle->is_writer;
    handle->is_writer = true;
    handle->came_after = false;
    handle->saves = node->saves;
    return 0;
}

/*
 * A writer whose changes are all saved leaves what came since to the other writers. The kernel
 * writes a mapping back through any handle that has mapped the file, so each of those counts.
 */
static bool closing_saves(const struct handle *handle)
{
    const struct node *node = handle->node;
    return (handle->is_writer && (handle->saves == node->saves || node->writers == 1)) ||
           (handle->can_map && node->mapped);
}

static void finish_change(fuse_req_t request, struct node *node)
{
    /* Dropping attributes alone takes no lock that the writer holds, so it cannot deadlock. */
    if (privileges_drop_on_write(request, &node->inode.state))
        fuse_lowlevel_notify_inval_inode(mount_of(request)->session, node->id, -1, 0);
    node->inode.state.mtime = node->inode.ctime = timespec_of(node->last.time);
}

static int resize(fuse_req_t request, struct handle *handle, uint64_t size)
{
    TRY(start_change(request, handle));
    TRY(draft_resize(handle->node->draft, size));
    finish_change(request, handle->node);
    return 0;
}

static int prepare_handle(fuse_req_t request, struct handle *handle, int flags, bool is_new)
{
    node_draft(handle->node);
    handle->came_after = handle->node->promised;
    handle->can_map = (flags & O_ACCMODE) == O_RDWR;
    if (handle->can_map)
        handle->opener = caller_of(request);
    if (is_new)
        return start_change(request, handle);
    if (!(flags & O_TRUNC))
        return 0;
    int result = resize(request, handle, 0);
    if (result != 0)
        handle->node->writers -= handle->is_writer;
    return result;
}

int live_open_node(fuse_req_t request, struct node *node, struct fuse_file_info *file, bool is_new)
{
    struct handle handle = {node, (file->flags & O_ACCMODE) != O_RDONLY};
    TRY(prepare_handle(request, &handle, file->flags, is_new));
    node_ref(node)->handles++;
    node->writable += handle.is_writable;
    file->keep_cache = true;
    file->noflush = (file->flags & O_ACCMODE) == O_RDONLY && !handle.is_writer;
    mount_give_handle(mount_of(request), file, g_memdup2(&handle, sizeof handle), free_handle);
    return 0;
}

int live_open(fuse_req_t request, uint64_t id, struct fuse_file_info *file)
{
    {
        AUTO(node) node = NULL;
        TRY(node_take(mount_of(request)->nodes, id, &node));
        if (node->displaced && (file->flags & O_ACCMODE) != O_RDONLY)
            return -ESTALE; /* the kernel looks the name up again */
        TRY(live_open_node(request, node, file, false));
    }
    fuse_reply_open(request, file);
    return 0;
}

struct draft *live_draft(const struct fuse_file_info *file)
{
    const struct handle *handle = handle_of(file);
    return handle->node->draft;
}

int live_resize(fuse_req_t request, const struct fuse_file_info *file, uint64_t size)
{
    return resize(request, handle_of(file), size);
}

static int write_data(fuse_req_t request, const struct fuse_file_info *file, struct bytes data,
                      uint64_t offset)
{
    struct handle *handle = handle_of(file);
    LOCKED(&handle->node->lock);
    TRY(start_change(request, handle));
    TRY(draft_write(handle->node->draft, offset, data));
    handle->node->mapped |= file->writepage;
    finish_change(request, handle->node);
    return 0;
}

int live_write(fuse_req_t request, const struct fuse_file_info *file, struct bytes data,
               off_t offset)
{
    TRY(write_data(request, file, data, (uint64_t)offset));
    fuse_reply_write(request, data.size);
    return 0;
}

/* Nothing is set aside: saved bytes are never overwritten, so every write needs room of its own. */
static int allocate(fuse_req_t request, struct handle *handle, int mode, uint64_t offset,
                    uint64_t size)
{
    enum {
        CLEARS = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE
    };
    if (mode & ~(CLEARS | FALLOC_FL_KEEP_SIZE))
        return -EOPNOTSUPP;

    struct node *node = handle->node;
    LOCKED(&node->lock);
    uint64_t present = draft_size(node->draft);
    if (!(mode & FALLOC_FL_KEEP_SIZE) && offset + size > present)
        TRY(resize(request, handle, offset + size));
    if (mode & CLEARS && offset < present) {
        TRY(start_change(request, handle));
        TRY(draft_punch(node->draft, offset, MIN(size, present - offset)));
        finish_change(request, node);
    }
    return 0;
}

int live_fallocate(fuse_req_t request, const struct fuse_file_info *file, int mode, off_t offset,
                   off_t size)
{
    TRY(allocate(request, handle_of(file), mode, (uint64_t)offset, (uint64_t)size));
    return reply_done(request);
}

int live_copy(fuse_req_t request, struct draft *from, off_t from_offset,
              const struct fuse_file_info *to, off_t to_offset, size_t size)
{
    enum {
        COPY_MAX = 1 << 30 /* the reply's count has 32 bits */
    };
    struct handle *handle = handle_of(to);
    LOCKED(&handle->node->lock);
    TRY(start_change(request, handle));
    int64_t copied = draft_copy(handle->node->draft, (uint64_t)to_offset, from,
                                (uint64_t)from_offset, MIN(size, COPY_MAX));
    if (copied < 0)
        return (int)copied;
    finish_change(request, handle->node);
    fuse_reply_write(request, (size_t)copied);
    return 0;
}

static int promise(const struct handle *handle)
{
    LOCKED(&handle->node->lock);
    return closing_saves(handle) ? node_promise(handle->node) : 0;
}

int live_flush(fuse_req_t request, const struct fuse_file_info *file)
{
    TRY(promise(handle_of(file)));
    return reply_done(request);
}

static int save(struct node *node)
{
    LOCKED(&node->lock);
    return node_save(node);
}

int live_fsync(fuse_req_t request, const struct fuse_file_info *file)
{
    const struct handle *handle = handle_of(file);
    TRY(save(handle->node));
    TRY(store_sync(mount_of(request)->store));
    return reply_done(request);
}

int live_release(const struct fuse_file_info *file)
{
    const struct handle *handle = handle_of(file);
    struct node *node = handle->node;
    LOCKED(&node->lock);
    int result = closing_saves(handle) ? node_save_closed(node) : 0;
    node->writers -= handle->is_writer;
    node->writable -= handle->is_writable;
    node->handles--;
    return result;
}
