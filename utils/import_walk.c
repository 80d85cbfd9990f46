#include "utils/import_walk.h"

#include "lib/import_step.h"
#include "lib/xattrs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A directory that is being listed. */
struct listing {
    DIR *dir;
    size_t path_size;
};

struct walk {
    GArray *listings; /* the top first */
    GString *path;
    found_visitor *visit;
    void *context;
};

int found_unreadable(const struct found *found)
{
    return fail_errno("cannot read %s", found->path);
}

int found_open(const struct found *found)
{
    int fd = openat(found->dir, found->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? found_unreadable(found) : fd;
}

static int add_xattr(const struct found *found, const char *path, const char *name,
                     GByteArray *packed)
{
    g_autofree uint8_t *buffer = g_malloc(XATTR_SIZE_MAX);
    ssize_t size = lgetxattr(path, name, buffer, XATTR_SIZE_MAX);
    if (size < 0)
        return errno == ENODATA ? 0 : found_unreadable(found);
    struct bytes value = bytes_of(buffer, (size_t)size);
    if (xattrs_set(packed, name, &value) != 0)
        return fail(-E2BIG, "%s has more than 1 MiB of extended attributes", found->path);
    return 0;
}

int found_xattrs(const struct found *found, GByteArray *packed)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", found->dir, found->name);
    g_autofree char *names = g_malloc(XATTR_LIST_MAX);
    g_byte_array_set_size(packed, 0);
    ssize_t size = llistxattr(path, names, XATTR_LIST_MAX);
    if (size < 0)
        return errno == ENOTSUP ? 0 : found_unreadable(found);
    for (const char *name = names; name < names + size; name += strlen(name) + 1)
        TRY(add_xattr(found, path, name, packed));
    return 0;
}

static struct stat stat_of(const struct statx *status)
{
    return (struct stat){
        .st_dev = makedev(status->stx_dev_major, status->stx_dev_minor),
        .st_ino = status->stx_ino,
        .st_mode = status->stx_mode,
        .st_nlink = status->stx_nlink,
        .st_uid = status->stx_uid,
        .st_gid = status->stx_gid,
        .st_rdev = makedev(status->stx_rdev_major, status->stx_rdev_minor),
        .st_size = (off_t)status->stx_size,
        .st_blocks = (blkcnt_t)status->stx_blocks,
        .st_mtim = {status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec},
    };
}

static void listing_clear(void *listing)
{
    closedir(((struct listing *)listing)->dir);
}

static int descend(struct walk *walk, const struct found *found)
{
    if (walk->listings->len == IMPORT_DEPTH_MAX)
        return fail(-ELOOP, "directories nest more than %d deep at %s", IMPORT_DEPTH_MAX - 1,
                    found->path);
    AUTO_FD fd = openat(found->dir, found->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct listing listing = {fd < 0 ? NULL : fdopendir(fd), walk->path->len};
    if (!listing.dir)
        return found_unreadable(found);
    fd = -1;
    g_array_append_val(walk->listings, listing);
    return 0;
}

static int visit_name(struct walk *walk, int dir, const char *name)
{
    struct found found = {dir, name, walk->path->str};
    struct statx status;
    if (statx(dir, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &status) != 0)
        return errno == ENOENT && walk->listings->len ? 0 : found_unreadable(&found);

    found.status = stat_of(&status);
    found.mount_point = status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
    TRY(walk->visit(walk->context, &found));
    return S_ISDIR(status.stx_mode) ? descend(walk, &found) : 0;
}

static int take_next(struct walk *walk)
{
    struct listing last = g_array_index(walk->listings, struct listing, walk->listings->len - 1);
    g_string_truncate(walk->path, last.path_size);
    errno = 0;
    const struct dirent *entry = readdir(last.dir);
    if (!entry && errno)
        return fail_errno("cannot list %s", walk->path->str);
    if (!entry) {
        g_array_set_size(walk->listings, walk->listings->len - 1);
        return walk->visit(walk->context, NULL);
    }
    if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, ".."))
        return 0;

    if (walk->path->str[last.path_size - 1] != '/')
        g_string_append_c(walk->path, '/');
    g_string_append(walk->path, entry->d_name);
    const char *fault = import_name_fault(bytes_of_text(entry->d_name));
    if (fault)
        return fail(-EINVAL, "cannot import %s: %s; rename it", walk->path->str, fault);
    return visit_name(walk, dirfd(last.dir), entry->d_name);
}

/* Each level of the walk holds a descriptor. */
static void allow_depth(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int walk_directory(const char *path, found_visitor *visit, void *context)
{
    AUTO_FD top = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return fail_errno("cannot read %s", path);

    g_autoptr(GArray) listings = g_array_new(false, false, sizeof(struct listing));
    g_autoptr(GString) walked = g_string_new(path);
    struct walk walk = {listings, walked, visit, context};
    g_array_set_clear_func(listings, listing_clear);
    allow_depth();
    TRY(visit_name(&walk, top, "."));
    while (listings->len)
        TRY(take_next(&walk));
    return 0;
}
