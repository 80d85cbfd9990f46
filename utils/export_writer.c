#include "utils/export_writer.h"

#include "lib/import_step.h"
#include "lib/xattrs.h"
#include "utils/terminal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <unistd.h>

/* No exported name can be this one. */
#define STASH PAST_NAME

struct export_writer {
    GString *path; /* of the directory or file under way, for messages */
    size_t depth;
    bool started;
    int top, directory, stash; /* or -1 */

    /* The file under way. */
    char name[NAME_MAX + 1];
    uint32_t mode; /* 0 if there is none */
    int file;      /* -1 unless it is a regular one */
    uint64_t written;
    GString *target; /* a link's text */

    uint64_t faults, disowned;
    bool as_directory;
};

struct export_writer *export_writer_new(const char *destination, bool as_directory)
{
    struct export_writer *writer = g_new(struct export_writer, 1);
    *writer = (struct export_writer){g_string_new(destination),
                                     .top = -1,
                                     .directory = -1,
                                     .stash = -1,
                                     .file = -1,
                                     .target = g_string_new(NULL),
                                     .as_directory = as_directory};
    return writer;
}

static void replace_fd(int *fd, int other)
{
    fd_cleanup(fd);
    *fd = other;
}

void export_writer_free(struct export_writer *writer)
{
    if (writer->file >= 0)
        unlinkat(writer->directory, writer->name, 0); /* it is not whole */
    fd_cleanup(&writer->file);
    fd_cleanup(&writer->stash);
    fd_cleanup(&writer->directory);
    fd_cleanup(&writer->top);
    g_string_free(writer->path, true);
    g_string_free(writer->target, true);
    g_free(writer);
}

static void push_name(struct export_writer *writer, const char *name)
{
    g_string_append_printf(writer->path, "/%s", name);
}

static void pop_name(struct export_writer *writer)
{
    const char *slash = strrchr(writer->path->str, '/');
    g_string_truncate(writer->path, slash ? (size_t)(slash - writer->path->str) : 0);
}

static int cannot(const struct export_writer *writer, const char *verb)
{
    return fail_errno("cannot %s %s", verb, writer->path->str);
}

/* Notes a call that failed, but stops the export only if the disk is at fault. */
static int tolerate(struct export_writer *writer, int result, const char *verb)
{
    if (result == 0)
        return 0;
    int error = cannot(writer, verb);
    if (error == -EDQUOT || error == -EIO || error == -EROFS)
        return error;
    writer->faults++;
    note("%s", failure(error));
    return 0;
}

/* What is given attributes: an open file or directory, or else a name in the present directory. */
struct subject {
    struct export_writer *writer;
    int fd;
};

static int set_xattr(void *context, const char *name, struct bytes value)
{
    const struct subject *subject = context;
    struct export_writer *writer = subject->writer;
    g_autofree char *verb = g_strdup_printf("set %s on", name);
    if (subject->fd >= 0)
        return tolerate(writer, fsetxattr(subject->fd, name, value.data, value.size, 0), verb);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", writer->directory, writer->name);
    return tolerate(writer, lsetxattr(path, name, value.data, value.size, 0), verb);
}

/* Sets the owner, and returns the mode that is then safe: nothing runs as the wrong user. */
static mode_t set_owner(struct export_writer *writer, int fd, const struct state *state)
{
    int at = fd >= 0 ? fd : writer->directory;
    const char *name = fd >= 0 ? "" : writer->name;
    int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW;
    mode_t mode = state->mode & ALLPERMS;
    if (fchownat(at, name, state->uid, state->gid, flags) == 0)
        return mode;
    writer->disowned++;
    if (fchownat(at, name, (uid_t)-1, state->gid, flags) != 0)
        mode &= ~(mode_t)S_ISGID;
    return mode & ~(mode_t)S_ISUID;
}

static int set_state(struct export_writer *writer, int fd, const struct step *step)
{
    int at = writer->directory;
    mode_t mode = set_owner(writer, fd, &step->state);
    TRY(xattrs_visit(step->data, set_xattr, &(struct subject){writer, fd}));
    if (!S_ISLNK(writer->mode))
        TRY(tolerate(writer, fd >= 0 ? fchmod(fd, mode) : fchmodat(at, writer->name, mode, 0),
                     "set the mode of"));

    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, step->state.mtime};
    return tolerate(writer,
                    fd >= 0 ? futimens(fd, times)
                            : utimensat(at, writer->name, times, AT_SYMLINK_NOFOLLOW),
                    "set the time of");
}

static int open_directory(int at, const char *name)
{
    return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int refuse_to_overwrite(const struct export_writer *writer)
{
    return fail(-EEXIST, "%s is in the way, and export overwrites nothing; name a new path",
                writer->path->str);
}

/* Lets nobody else in, and keeps what is made here from inheriting an ACL. */
static void make_private(int fd)
{
    fremovexattr(fd, "system.posix_acl_default");
    fremovexattr(fd, "system.posix_acl_access");
    fchmod(fd, S_IRWXU);
}

static int start_tree(struct export_writer *writer)
{
    const char *path = writer->path->str;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return cannot(writer, "make");
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    if (!listing || g_dir_read_name(listing))
        return refuse_to_overwrite(writer);
    writer->directory = open_directory(AT_FDCWD, path);
    if (writer->directory < 0)
        return cannot(writer, "open");
    writer->top = dup(writer->directory);
    make_private(writer->directory);
    writer->started = true;
    writer->depth = 1;
    return 0;
}

static int enter(struct export_writer *writer, const char *name)
{
    push_name(writer, name);
    int fd = mkdirat(writer->directory, name, S_IRWXU) == 0
                 ? open_directory(writer->directory, name)
                 : -1;
    if (fd < 0)
        return cannot(writer, "make");
    replace_fd(&writer->directory, fd);
    writer->depth++;
    return 0;
}

static int remove_stash(struct export_writer *writer)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", writer->stash);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        unlinkat(writer->stash, name, 0);
    return tolerate(writer, unlinkat(writer->top, STASH, AT_REMOVEDIR), "tidy");
}

static int leave(struct export_writer *writer, const struct step *step)
{
    if (--writer->depth == 0) {
        if (writer->stash >= 0)
            TRY(remove_stash(writer));
        return set_state(writer, writer->directory, step);
    }
    AUTO_FD left = writer->directory;
    writer->directory = open_directory(left, "..");
    TRY(writer->directory < 0 ? cannot(writer, "leave") : set_state(writer, left, step));
    pop_name(writer);
    return 0;
}

static int open_file(struct export_writer *writer, const char *name, uint32_t mode)
{
    push_name(writer, name);
    g_strlcpy(writer->name, name, sizeof writer->name);
    g_string_truncate(writer->target, 0);
    writer->mode = mode | S_IRUSR;
    writer->written = 0;
    if (!S_ISREG(mode))
        return 0;
    writer->file =
        openat(writer->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return writer->file < 0 ? cannot(writer, "make") : 0;
}

/* The export is one file, which goes to the destination, or into it if that is a directory. */
static int start_file(struct export_writer *writer, const struct step *step)
{
    g_autofree char *name = g_strdup(step->name);
    if (!writer->as_directory && !g_file_test(writer->path->str, G_FILE_TEST_IS_DIR)) {
        g_free(name);
        name = g_path_get_basename(writer->path->str);
        pop_name(writer);
    }
    writer->directory = open_directory(AT_FDCWD, writer->path->len ? writer->path->str : "/");
    if (writer->directory < 0)
        return cannot(writer, "open");
    writer->top = dup(writer->directory);
    writer->started = true;
    if (fstatat(writer->directory, name, &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0) {
        push_name(writer, name);
        return refuse_to_overwrite(writer);
    }
    if (errno != ENOENT)
        return cannot(writer, "write to");
    TRY(open_file(writer, name, step->state.mode));
    if (writer->file >= 0)
        fremovexattr(writer->file, "system.posix_acl_access");
    return 0;
}

static int write_data(struct export_writer *writer, const struct step *step)
{
    if (writer->file < 0) {
        g_string_append_len(writer->target, (const char *)step->data.data, (gssize)step->data.size);
        return writer->target->len > PATH_MAX ? -EPROTO : 0;
    }
    for (size_t done = 0; done < step->data.size;) {
        ssize_t size = pwrite(writer->file, step->data.data + done, step->data.size - done,
                              (off_t)(step->number + done));
        if (size < 0)
            return cannot(writer, "write");
        done += (size_t)size;
    }
    writer->written = step->number + step->data.size;
    return 0;
}

static char *stash_name(uint64_t number)
{
    return g_strdup_printf("%" PRIu64, number);
}

/* If this fails, so will the links, and they say why. */
static void stash_file(struct export_writer *writer, uint64_t number)
{
    if (writer->stash < 0 && mkdirat(writer->top, STASH, S_IRWXU) == 0)
        writer->stash = open_directory(writer->top, STASH);
    g_autofree char *name = stash_name(number);
    if (linkat(writer->directory, writer->name, writer->stash, name, 0) != 0)
        note("%s", failure(cannot(writer, "link to")));
}

static int link_file(struct export_writer *writer, const struct step *step)
{
    g_autofree char *name = stash_name(step->number);
    push_name(writer, step->name);
    TRY(tolerate(writer, linkat(writer->stash, name, writer->directory, step->name, 0),
                 "make the hard link"));
    pop_name(writer);
    return 0;
}

static int end_file(struct export_writer *writer)
{
    int file = writer->file;
    writer->file = -1;
    writer->mode = 0;
    if (file >= 0 && close(file) != 0)
        return cannot(writer, "write");
    pop_name(writer);
    return 0;
}

static int put_file(struct export_writer *writer, const struct step *step)
{
    uint64_t size = step->state.content.size;
    int made = 0;
    if (S_ISLNK(writer->mode))
        made = symlinkat(writer->target->str, writer->directory, writer->name);
    else if (writer->file < 0)
        made = mknodat(writer->directory, writer->name, (writer->mode & S_IFMT) | S_IRUSR | S_IWUSR,
                       step->state.device);
    else if (writer->written != size && ftruncate(writer->file, (off_t)size) != 0)
        return cannot(writer, "write");

    TRY(made == 0 ? set_state(writer, writer->file, step) : tolerate(writer, made, "make"));
    if (made == 0 && step->number && writer->depth)
        stash_file(writer, step->number);
    return end_file(writer);
}

static int apply_in_file(struct export_writer *writer, const struct step *step)
{
    if (step->kind == STEP_DATA)
        return write_data(writer, step);
    if (step->kind == STEP_PUT)
        return put_file(writer, step);
    if (step->kind != STEP_REMOVE)
        return -EPROTO;
    if (writer->file >= 0 && unlinkat(writer->directory, writer->name, 0) != 0)
        return cannot(writer, "remove the incomplete");
    return end_file(writer);
}

static int apply(struct export_writer *writer, const struct step *step)
{
    if (writer->mode)
        return apply_in_file(writer, step);
    if (!writer->started && step->kind == STEP_ENTER)
        return start_tree(writer);
    if (writer->depth && step->kind == STEP_LEAVE)
        return leave(writer, step);
    if (import_name_fault(bytes_of_text(step->name)))
        return -EPROTO;
    if (!writer->depth)
        return !writer->started && step->kind == STEP_OPEN ? start_file(writer, step) : -EPROTO;
    if (step->kind == STEP_ENTER)
        return enter(writer, step->name);
    if (step->kind == STEP_OPEN)
        return open_file(writer, step->name, step->state.mode);
    return step->kind == STEP_LINK ? link_file(writer, step) : -EPROTO;
}

int export_writer_take(struct export_writer *writer, struct bytes steps)
{
    for (struct reader in = reader_of(steps); reader_left(&in);) {
        struct step step;
        char name[NAME_MAX + 1];
        TRY(step_unpack(&in, &step, name));
        TRY(apply(writer, &step));
    }
    return 0;
}

int export_writer_finish(struct export_writer *writer, uint64_t *faults)
{
    if (!writer->started || writer->depth || writer->mode)
        return -EPROTO;
    if (writer->disowned)
        note("owners could not be kept for %" PRIu64 " of the paths, which are now yours",
             writer->disowned);
    *faults = writer->faults;
    /* The store may be deleted next. */
    return syncfs(writer->top) == 0 ? 0 : cannot(writer, "write");
}
