/*
 * A library that is preloaded into the daemon, and stands between it and its store's disk.
 * tests/crash/disk.py is its other half, and names its own directory in CRASH_DISK.
 *
 * 1. It counts the writes, syncs, renames and links under `store`, and at the one that `control`
 *    names it fails, or kills the process. A write gets half done first.
 * 2. It notes in `journal` what each sync made durable: a file's length, since a store's files only
 *    grow, or a directory's names. A link in `inodes` keeps each such file. So whatever this
 * library does not see counts as unsynced, and a real sync is not needed.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SYNC_MICROSECONDS = 10000
};

struct control {
    int32_t countdown; /* of the calls that match; 0 for no fault */
    int32_t error;     /* or 0 to kill */
    char match[64];    /* a part of "THREAD CALL FILE" */
    char struck[128];  /* that, for the call that was struck */
};

static struct control *control;
static char store[PATH_MAX];
static int inodes, journal;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* also keeps names still for a listing */

__attribute__((constructor)) static void start(void)
{
    const char *home = getenv("CRASH_DISK");
    if (!home || strcmp(program_invocation_short_name, "pastfsd") != 0)
        return;
    (void)snprintf(store, sizeof store, "%s/store", home);
    int directory = open(home, O_RDONLY | O_CLOEXEC);
    int shared = openat(directory, "control", O_RDWR | O_CLOEXEC);
    inodes = openat(directory, "inodes", O_RDONLY | O_CLOEXEC);
    journal = openat(directory, "journal", O_WRONLY | O_APPEND | O_CLOEXEC);
    control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    if (control == MAP_FAILED || inodes < 0 || journal < 0)
        abort();
}

static bool in_store(const char *path)
{
    return control && strncmp(path, store, strlen(store)) == 0;
}

static bool opens_store(int fd, char path[PATH_MAX])
{
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    path[size < 0 ? 0 : size] = '\0';
    return in_store(path);
}

/* Takes the lock, and says whether this call is the one to strike. */
static bool enter(const char *call, const char *path)
{
    char thread[16], text[sizeof control->struck];
    pthread_mutex_lock(&lock);
    prctl(PR_GET_NAME, thread);
    (void)snprintf(text, sizeof text, "%s %s %.64s", thread, call, strrchr(path, '/') + 1);
    if (control->countdown <= 0 || !strstr(text, control->match) || --control->countdown > 0)
        return false;
    memcpy(control->struck, text, sizeof text);
    return true;
}

static long leave(long result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static int strike(void)
{
    if (!control->error)
        kill(getpid(), SIGKILL);
    errno = control->error;
    return -1;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    char path[PATH_MAX];
    if (!opens_store(fd, path))
        return syscall(SYS_write, fd, buf, n);
    bool struck = enter("write", path);
    long result = syscall(SYS_write, fd, buf, struck ? n / 2 : n);
    return leave(struck ? strike() : result);
}

int rename(const char *old, const char *new)
{
    if (!in_store(new))
        return renameat(AT_FDCWD, old, AT_FDCWD, new);
    return (int)leave(enter("rename", new) ? strike() : renameat(AT_FDCWD, old, AT_FDCWD, new));
}

int link(const char *from, const char *to)
{
    if (!in_store(to))
        return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
    return (int)leave(enter("link", to) ? strike() : linkat(AT_FDCWD, from, AT_FDCWD, to, 0));
}

/* Gives the inode's number, or 0 if the file has gone. */
static uintmax_t keep(int directory, const char *name, struct stat *status)
{
    char number[32];
    if (fstatat(directory, name, status, 0) != 0)
        return 0;
    (void)snprintf(number, sizeof number, "%ju", (uintmax_t)status->st_ino);
    if (S_ISREG(status->st_mode) && linkat(directory, name, inodes, number, 0) != 0 &&
        errno != EEXIST)
        return 0;
    return status->st_ino;
}

static void note_names(const char *path)
{
    DIR *listing = opendir(path);
    dprintf(journal, "names %s", path + strlen(store) - strlen("store"));
    struct stat status;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_SOCK &&
            keep(dirfd(listing), entry->d_name, &status))
            dprintf(journal, " %s=%ju", entry->d_name,
                    S_ISDIR(status.st_mode) ? 0 : (uintmax_t)status.st_ino);
    dprintf(journal, " end\n");
    if (listing)
        closedir(listing);
}

/* As on Linux, what a failed sync should have written is not written by a later one. */
static int note_sync(int fd)
{
    char path[PATH_MAX];
    struct stat status;
    if (!opens_store(fd, path))
        return (int)syscall(SYS_fsync, fd);
    bool struck = enter("sync", path);
    if (struck && !control->error) { /* a sync takes a while, and other threads go on meanwhile */
        leave(0);
        usleep(SYNC_MICROSECONDS);
    }
    int result = struck ? strike() : 0;
    uintmax_t inode = keep(AT_FDCWD, path, &status);
    if (inode && S_ISREG(status.st_mode))
        dprintf(journal, "%s %ju %jd end\n", struck ? "failed" : "synced", inode,
                (intmax_t)status.st_size);
    else if (inode && !struck)
        note_names(path);
    errno = control->error;
    return (int)leave(result);
}

int fsync(int fd)
{
    return note_sync(fd);
}

int fdatasync(int fildes)
{
    return note_sync(fildes);
}
