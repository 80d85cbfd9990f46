/* The replies that the live tree and the past give alike. */
#pragma once

#include "fs/private.h"
#include "store/draft.h"

struct stat stat_of(const struct inode *inode);

/* Says that a name is missing, which the kernel may remember for that many seconds. */
int reply_missing(fuse_req_t request, double seconds);

int reply_data(fuse_req_t request, struct draft *draft, size_t size, off_t offset);
int reply_seek(fuse_req_t request, struct draft *draft, off_t offset, int whence);
int reply_link(fuse_req_t request, const struct state *state);

/* A state's extended attributes, as lib/xattrs.h packs them. */
int load_xattrs(struct mount *mount, const struct state *state, GByteArray **out);

/* With a `size` of 0, these say how much room the answer needs. */
int reply_xattr(fuse_req_t request, const struct state *state, const char *name, size_t size);
int reply_xattr_names(fuse_req_t request, const struct state *state, const char *hidden,
                      size_t size);

/* One reply's worth of a directory. */
struct page {
    fuse_req_t request;
    bool plus; /* with attributes; each entry that has a node then counts as a lookup of it */
    size_t size, used;
    char buffer[];
};

struct page *page_new(fuse_req_t request, size_t size, bool plus);
DEFINE_AUTO(page, g_free)

bool page_has_room(const struct page *page, const char *name);

/* There must be room. `next` is the offset at which the listing goes on after this entry. */
void page_add(struct page *page, const char *name, const struct fuse_entry_param *entry,
              off_t next);

/* Adds a directory that the kernel is not told more of, if the listing has not passed `next`. */
void page_add_plain(struct page *page, const char *name, uint64_t number, off_t offset, off_t next);

/* Sends the page. If it is empty, a failure in filling it is returned instead. */
int reply_page(const struct page *page, int filled);
