#include "utils/cursor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define MAGIC "pastfs-cursor"

enum {
    CURSOR_SIZE_MAX = 128
};

static int open_locked(const char *path, int flags)
{
    for (;;) {
        AUTO_FD fd = open(path, flags | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        struct stat opened, named;
        if (fd < 0 || fstat(fd, &opened) != 0)
            return fail_errno("cannot open the cursor %s", path);
        if (!S_ISREG(opened.st_mode))
            return fail(-EINVAL, "the cursor %s is not a regular file", path);
        if (flock(fd, LOCK_EX | LOCK_NB) != 0)
            return errno == EWOULDBLOCK ? fail(-EBUSY, "another watch is using the cursor %s", path)
                                        : fail_errno("cannot lock the cursor %s", path);

        /* Whoever had the lock may have replaced the file meanwhile. */
        if (stat(path, &named) == 0 && named.st_ino == opened.st_ino)
            return g_steal_fd(&fd);
    }
}

static int cursor_read(struct cursor *cursor, const struct extent *store)
{
    char text[CURSOR_SIZE_MAX] = "";
    ssize_t size = read(cursor->fd, text, sizeof text - 1);
    if (size <= 0)
        return size ? fail_errno("cannot read the cursor %s", cursor->path) : 0;

    g_auto(GStrv) words = g_strsplit(g_strstrip(text), " ", 0);
    guint64 source;
    struct time_reading reading;
    if (g_strv_length(words) != 3 || !g_str_equal(words[0], MAGIC) ||
        !g_ascii_string_to_unsigned(words[1], 16, 0, UINT64_MAX, &source, NULL) ||
        time_parse(words[2], &(struct time_context){.now = clock_now()}, &reading) != 0)
        return fail(-EINVAL, "%s is not a cursor; name a new file to start one", cursor->path);
    if (source != store->source)
        return fail(-EINVAL, "%s is the cursor of another store; name a new file to start one",
                    cursor->path);
    if (reading.window.first > store->last_save)
        return fail(-ERANGE,
                    "%s is ahead of this store, which may be an older copy; name a new "
                    "file to start again",
                    cursor->path);
    cursor->position = reading.window.first;
    return 0;
}

int cursor_open(const char *path, const struct extent *store, struct cursor **out)
{
    AUTO(cursor) cursor = g_new(struct cursor, 1);
    *cursor = (struct cursor){NULL, -1, store->source, TIME_DAWN};
    TRY(path_resolve(path, &cursor->path));
    cursor->fd = open_locked(cursor->path, O_RDWR);
    TRY(MIN(cursor->fd, 0));
    TRY(cursor_read(cursor, store));
    *out = g_steal_pointer(&cursor);
    return 0;
}

void cursor_close(struct cursor *cursor)
{
    fd_cleanup(&cursor->fd);
    g_free(cursor->path);
    g_free(cursor);
}

int cursor_advance(struct cursor *cursor, int64_t position)
{
    if (position <= cursor->position)
        return 0;
    char time[TIME_TEXT_MAX];
    time_format(position, TIME_ISO, time);
    g_autofree char *draft = g_strconcat(cursor->path, CURSOR_DRAFT, NULL);
    AUTO_FD fd = open_locked(draft, O_WRONLY | O_TRUNC | O_NOFOLLOW);
    TRY(MIN(fd, 0));
    if (dprintf(fd, MAGIC " %016" PRIx64 " %s\n", cursor->source, time) < 0 || fsync(fd) != 0 ||
        rename(draft, cursor->path) != 0)
        return fail_errno("cannot advance the cursor %s", cursor->path);

    close(cursor->fd);
    cursor->fd = g_steal_fd(&fd);
    cursor->position = position;
    return 0;
}
