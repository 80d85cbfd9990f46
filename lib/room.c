#include "lib/room.h"

#include "lib/db_logs.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESERVE_FILE "reserve"

enum {
    MARGIN_SHARE = 8, /* of the disk */
    MARGIN_MAX = 128 << 20,
    RESERVE_SHARE = 16, /* of the database, beside a copy of its log */
    RESERVE_MIN = 512 << 10,
    RESERVE_MAX = 128 << 20,
    RESERVE_STEP = 64 << 10,
    FLOOR = 96 << 10,          /* for the small files that RocksDB writes as it opens */
    UNFLUSHED_MAX = 96 << 20,  /* what RocksDB holds in memory at the most */
    UNFLUSHED_MIN = 128 << 10, /* less is not worth a flush */
    LOOK_INTERVAL = SECOND / 100,
};

struct room {
    char *path;
    int directory;
    _Atomic int64_t looked; /* on the steady clock */
    _Atomic int64_t free;   /* as seen then, less what was taken since */
    _Atomic int64_t margin;
    _Atomic int64_t logged;
    atomic_uint freeing;

    pthread_mutex_t lock; /* held to change these */
    _Atomic int64_t reserve, reserve_wanted;
    _Atomic int64_t for_freeing; /* half of the reserve, as it was before it was given up */
};

static int full(const struct room *room)
{
    return fail(-ENOSPC, "the disk that holds %s is full; free some room, or run 'pastfs prune'",
                room->path);
}

/* A disk that does not tell its size is taken to have room. */
static int look(struct room *room, struct statvfs *disk)
{
    room->looked = clock_steady();
    int result = fstatvfs(room->directory, disk) ? fail_errno("cannot examine %s", room->path) : 0;
    if (result != 0 || disk->f_blocks == 0) {
        room->free = INT64_MAX / 2;
        return result;
    }
    uint64_t blocks = geteuid() == 0 ? disk->f_bfree : disk->f_bavail;
    uint64_t withheld = (blocks - MIN(blocks, disk->f_bavail)) * disk->f_frsize;
    uint64_t margin = MIN(disk->f_blocks / MARGIN_SHARE * disk->f_frsize, MARGIN_MAX);
    room->margin = (int64_t)MIN(margin + withheld, INT64_MAX / 4);
    room->free = (int64_t)MIN(blocks * disk->f_frsize, INT64_MAX / 2);
    return 0;
}

static bool has_free(struct room *room, int64_t size)
{
    if (room->free < size || clock_steady() - room->looked > LOOK_INTERVAL)
        look(room, &(struct statvfs){0});
    return room->free >= size;
}

/* What new work must leave free. */
static int64_t kept_back(struct room *room)
{
    return room->margin + MAX(room->reserve_wanted - room->reserve, 0);
}

int room_admit(struct room *room, uint64_t size)
{
    return has_free(room, kept_back(room) + (int64_t)size) ? 0 : full(room);
}

int room_take(struct room *room, uint64_t size)
{
    int64_t needed = (int64_t)size + FLOOR + (room->freeing ? 0 : room->for_freeing);
    if (!has_free(room, needed) && room->free + room->reserve >= needed)
        room_give_up_reserve(room);
    if (room->free < needed)
        return full(room);
    room->free -= (int64_t)size;
    return 0;
}

void room_give_up_reserve(struct room *room)
{
    LOCKED(&room->lock);
    /* Some file systems hand freed blocks out only once that is on disk. */
    if (unlinkat(room->directory, RESERVE_FILE, 0) == 0)
        fsync(room->directory);
    room->reserve = 0;
    look(room, &(struct statvfs){0});
}

void room_begin_freeing(struct room *room)
{
    room->freeing++;
    if (room_admit(room, 0) != 0)
        room_give_up_reserve(room);
    failure_clear();
}

void room_end_freeing(struct room *room)
{
    room->freeing--;
    room_tend(room);
}

static int64_t size_of(const struct room *room, const char *name)
{
    struct stat status;
    return fstatat(room->directory, name, &status, 0) == 0 ? status.st_size : 0;
}

static void measure(struct room *room)
{
    int64_t logged = 0, others = 0;
    g_autoptr(GDir) listing = g_dir_open(room->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (g_str_has_suffix(name, LOG_SUFFIX))
            logged += size_of(room, name);
        else if (others / RESERVE_SHARE < RESERVE_MAX && strcmp(name, RESERVE_FILE) != 0)
            others += size_of(room, name);
    }
    int64_t wanted = RESERVE_MIN + logged + others / RESERVE_SHARE;
    room->logged = logged;
    room->reserve_wanted = MIN(wanted - wanted % RESERVE_STEP, RESERVE_MAX);
}

/* A reserve that cannot be had is no failure: the margin grows by what is missing. */
static void resize_reserve(struct room *room, int64_t size)
{
    AUTO_FD file =
        openat(room->directory, RESERVE_FILE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
    if (file >= 0 &&
        (size < room->reserve ? ftruncate(file, size) : fallocate(file, 0, 0, size)) == 0) {
        room->reserve = size;
        room->for_freeing = size / 2;
    }
}

void room_tend(struct room *room)
{
    LOCKED(&room->lock);
    measure(room);
    look(room, &(struct statvfs){0});
    int64_t missing = room->reserve_wanted - room->reserve;
    if (missing < 0 || (missing > 0 && !room->freeing && room->free - missing > room->margin / 2))
        resize_reserve(room, room->reserve_wanted);
}

void room_note_logged(struct room *room, uint64_t size)
{
    room->logged += (int64_t)size;
}

uint64_t room_logged(struct room *room)
{
    return (uint64_t)room->logged;
}

enum room_level room_level(struct room *room)
{
    int64_t unflushed = MIN(room->logged, UNFLUSHED_MAX);
    if (unflushed < UNFLUSHED_MIN)
        return has_free(room, FLOOR) ? ROOM_AMPLE : ROOM_NONE;
    if (has_free(room, kept_back(room) + 2 * unflushed))
        return ROOM_AMPLE;
    if (room->free >= FLOOR + unflushed)
        return ROOM_SHORT;
    return room->free >= FLOOR ? ROOM_SCANT : ROOM_NONE;
}

int room_describe(struct room *room, uint64_t owed, struct statvfs *out)
{
    TRY(look(room, out));
    if (out->f_blocks == 0 || out->f_frsize == 0)
        return 0;
    int64_t available = room->free - kept_back(room) - (int64_t)owed;
    /* The reserve will grow with what is written. */
    available -= MIN(available / (RESERVE_SHARE + 1), RESERVE_MAX - room->reserve_wanted);
    out->f_bavail = (uint64_t)MAX(available, 0) / out->f_frsize;
    return 0;
}

int room_open(const char *directory, struct room **out)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail(-EIO, "cannot open %s: %s", directory, g_strerror(errno));
    struct room *room = *out = g_new(struct room, 1);
    *room = (struct room){g_strdup(directory), fd, .lock = PTHREAD_MUTEX_INITIALIZER};

    /* A copy of a store may have a hole for its reserve. */
    struct stat status;
    if (fstatat(fd, RESERVE_FILE, &status, 0) == 0)
        room->reserve = MIN(status.st_size, status.st_blocks * S_BLKSIZE);
    room->for_freeing = room->reserve / 2;
    measure(room);
    look(room, &(struct statvfs){0});
    return 0;
}

void room_free(struct room *room)
{
    close(room->directory);
    g_free(room->path);
    g_free(room);
}
