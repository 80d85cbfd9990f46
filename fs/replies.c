#include "fs/replies.h"

#include "fs/callers.h"
#include "lib/codec.h"
#include "lib/xattrs.h"

#include <linux/limits.h>

enum {
    BLOCK = 512,
    BEST_WRITE_SIZE = 128 << 10,
    DIRECTORY_SIZE = 4096,
};

struct stat stat_of(const struct inode *inode)
{
    const struct state *state = &inode->state;
    return (struct stat){
        .st_ino = inode->id,
        .st_mode = state->mode,
        .st_nlink = inode->links,
        .st_uid = state->uid,
        .st_gid = state->gid,
        .st_rdev = state->device,
        .st_size = S_ISDIR(state->mode) ? DIRECTORY_SIZE : (off_t)state->content.size,
        .st_blksize = BEST_WRITE_SIZE,
        .st_blocks = (blkcnt_t)((state->content.filled + BLOCK - 1) / BLOCK),
        .st_atim = inode->atime,
        .st_mtim = state->mtime,
        .st_ctim = inode->ctime,
    };
}

int reply_missing(fuse_req_t request, double seconds)
{
    fuse_reply_entry(request, &(struct fuse_entry_param){.entry_timeout = seconds});
    return 0;
}

int reply_data(fuse_req_t request, struct draft *draft, size_t size, off_t offset)
{
    g_autofree char *buffer = g_malloc(size);
    ssize_t got = draft_read(draft, (uint64_t)offset, buffer, size);
    if (got < 0)
        return (int)got;
    fuse_reply_buf(request, buffer, (size_t)got);
    return 0;
}

int reply_seek(fuse_req_t request, struct draft *draft, off_t offset, int whence)
{
    int64_t found = offset < 0 ? -ENXIO : draft_seek(draft, (uint64_t)offset, whence);
    if (found < 0)
        return (int)found;
    fuse_reply_lseek(request, found);
    return 0;
}

int reply_link(fuse_req_t request, const struct state *state)
{
    g_autoptr(GBytes) text = NULL;
    TRY(content_load(store_objects(mount_of(request)->store), &state->content, &text));
    const char *target = g_bytes_get_data(text, NULL);
    fuse_reply_readlink(request, target ? target : "");
    return 0;
}

int load_xattrs(struct mount *mount, const struct state *state, GByteArray **out)
{
    GBytes *packed = NULL;
    if (state->xattrs.size)
        TRY(content_load(store_objects(mount->store), &state->xattrs, &packed));
    *out = packed ? g_bytes_unref_to_array(packed) : g_byte_array_new();
    return 0;
}

static int reply_sized(fuse_req_t request, struct bytes answer, size_t room)
{
    if (room == 0)
        fuse_reply_xattr(request, answer.size);
    else if (room >= answer.size)
        fuse_reply_buf(request, (const char *)answer.data, answer.size);
    else
        return -ERANGE;
    return 0;
}

int reply_xattr(fuse_req_t request, const struct state *state, const char *name, size_t size)
{
    g_autoptr(GByteArray) packed = NULL;
    struct bytes value;
    TRY(load_xattrs(mount_of(request), state, &packed));
    TRY(xattrs_get(bytes_of_array(packed), name, &value));
    return reply_sized(request, value, size);
}

struct name_list {
    fuse_req_t request;
    const char *hidden;
    GByteArray *names;
};

static int list_name(void *context, const char *name, struct bytes value G_GNUC_UNUSED)
{
    const struct name_list *list = context;
    bool for_root = g_str_has_prefix(name, "trusted.");
    if (g_strcmp0(name, list->hidden) != 0 && (!for_root || caller_is_root(list->request)))
        append_bytes(list->names, bytes_of(name, strlen(name) + 1));
    return 0;
}

int reply_xattr_names(fuse_req_t request, const struct state *state, const char *hidden,
                      size_t size)
{
    g_autoptr(GByteArray) packed = NULL;
    g_autoptr(GByteArray) names = g_byte_array_new();
    TRY(load_xattrs(mount_of(request), state, &packed));
    TRY(xattrs_visit(bytes_of_array(packed), list_name,
                     &(struct name_list){request, hidden, names}));
    return reply_sized(request, bytes_of_array(names), size);
}

struct page *page_new(fuse_req_t request, size_t size, bool plus)
{
    struct page *page = g_malloc(sizeof *page + size);
    *page = (struct page){request, plus, size};
    return page;
}

bool page_has_room(const struct page *page, const char *name)
{
    size_t needed = page->plus ? fuse_add_direntry_plus(page->request, NULL, 0, name, NULL, 0)
                               : fuse_add_direntry(page->request, NULL, 0, name, NULL, 0);
    return needed <= page->size - page->used;
}

void page_add(struct page *page, const char *name, const struct fuse_entry_param *entry, off_t next)
{
    char *at = page->buffer + page->used;
    size_t room = page->size - page->used;
    page->used += page->plus ? fuse_add_direntry_plus(page->request, at, room, name, entry, next)
                             : fuse_add_direntry(page->request, at, room, name, &entry->attr, next);
}

void page_add_plain(struct page *page, const char *name, uint64_t number, off_t offset, off_t next)
{
    struct fuse_entry_param entry = {.attr = {.st_ino = number, .st_mode = S_IFDIR}};
    if (offset < next && page_has_room(page, name))
        page_add(page, name, &entry, next);
}

int reply_page(const struct page *page, int filled)
{
    if (filled < 0 && page->used == 0)
        return filled;
    fuse_reply_buf(page->request, page->buffer, page->used);
    return 0;
}
