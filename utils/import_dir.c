/*
 * Walks a directory twice: to find whatever would stop the import, and then to send it.
 *
 * In a shelf of snapshots every file has links that lie elsewhere. So the first walk sorts the
 * linked files, and only those with two names inside the directory are kept in memory.
 */
#include "utils/import_dir.h"

#include "lib/paths.h"
#include "lib/sorter.h"
#include "lib/xattrs.h"
#include "utils/import_walk.h"
#include "utils/terminal.h"

#include <unistd.h>

enum {
    LINKED_MEMORY = 16 << 20,
    READ_ATTEMPTS = 3,
};

/* A file with several names. */
struct twin {
    uint64_t inode, device;
    uint64_t number; /* in the steps; 0 until it has been sent */
};

static guint twin_hash(const void *twin)
{
    return g_int64_hash(&((const struct twin *)twin)->inode);
}

static gboolean twin_equal(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct twin, number)) == 0;
}

static bool is_linked(const struct stat *status)
{
    return status->st_nlink > 1 && !S_ISDIR(status->st_mode);
}

struct surveyor {
    struct survey *survey;
    const struct target *target;
    struct stat store; /* zeros if it is missing */
    struct sorter *linked;
    GByteArray *xattrs;
};

static int holds_store(const char *path, const struct target *target)
{
    return fail(-EINVAL, "the store %s is inside %s; keep it somewhere else", target->store, path);
}

static int survey_found(void *context, const struct found *found)
{
    struct surveyor *surveyor = context;
    struct survey *survey = surveyor->survey;
    if (!found)
        return 0;

    const struct stat *status = &found->status;
    if (status->st_dev == surveyor->store.st_dev && status->st_ino == surveyor->store.st_ino)
        return holds_store(survey->path, surveyor->target);
    TRY(target_check_source(surveyor->target, found->path, status->st_dev));
    if (S_ISREG(status->st_mode)) {
        AUTO_FD fd = found_open(found);
        TRY(MIN(fd, 0));
        survey->bytes += (uint64_t)MIN(status->st_size, status->st_blocks * S_BLKSIZE);
    }
    TRY(found_xattrs(found, surveyor->xattrs));
    if (is_linked(status)) {
        struct twin twin = {status->st_ino, status->st_dev};
        TRY(sorter_add(surveyor->linked, 0, bytes_of(&twin, sizeof twin)));
    }
    if (found->mount_point && !survey->mount_point)
        survey->mount_point = g_strdup(found->path);
    return progress_report(&terminal_progress, "looking", ++survey->names, 0);
}

static int find_twins(struct sorter *linked, GHashTable *twins)
{
    struct twin before = {0};
    struct bytes record;
    int64_t unused;
    int more;
    TRY(sorter_rewind(linked));
    while ((more = sorter_next(linked, &unused, &record)) > 0) {
        if (twin_equal(&before, record.data))
            g_hash_table_add(twins, g_memdup2(&before, sizeof before));
        memcpy(&before, record.data, sizeof before);
    }
    return more;
}

static int check_apart(const struct target *target, const char *path)
{
    g_autofree char *resolved = NULL;
    TRY(path_resolve(path, &resolved));
    if (path_below(resolved, target->store))
        return holds_store(path, target);
    if (path_below(target->store, resolved))
        return fail(-EINVAL, "%s is a part of the store itself", path);
    return 0;
}

int survey_take(const struct target *target, const char *path, struct survey **out)
{
    AUTO(survey) survey = g_new0(struct survey, 1);
    survey->path = g_strdup(path);
    survey->twins = g_hash_table_new_full(twin_hash, twin_equal, g_free, NULL);

    AUTO(sorter) linked = sorter_new(g_get_tmp_dir(), LINKED_MEMORY);
    g_autoptr(GByteArray) xattrs = g_byte_array_new();
    struct surveyor surveyor = {survey, target, .linked = linked, .xattrs = xattrs};
    if (target->client && stat(target->store, &surveyor.store) != 0)
        return fail_errno("cannot read %s", target->store);
    TRY(check_apart(target, path));
    TRY(walk_directory(path, survey_found, &surveyor));
    TRY(find_twins(linked, survey->twins));
    *out = g_steal_pointer(&survey);
    return 0;
}

void survey_free(struct survey *survey)
{
    g_hash_table_unref(survey->twins);
    g_free(survey->mount_point);
    g_free(survey->path);
    g_free(survey);
}

struct sender {
    const struct survey *survey;
    struct target *target;
    const char *stage;
    uint64_t names, bytes; /* sent so far */
    GByteArray *xattrs;
    uint8_t *buffer; /* of IMPORT_DATA_MAX */
};

static int send_data(struct sender *sender, off_t offset, ssize_t size)
{
    struct step step = {STEP_DATA, .number = (uint64_t)offset,
                        .data = bytes_of(sender->buffer, (size_t)size)};
    sender->bytes += step.data.size;
    TRY(target_send(sender->target, &step));
    return progress_report(&terminal_progress, sender->stage,
                           MIN(sender->bytes, sender->survey->bytes), sender->survey->bytes);
}

/* Sends all but the holes. -EAGAIN if the file turns out shorter. */
static int send_extents(struct sender *sender, const struct found *found, int fd, off_t size)
{
    for (off_t at = 0, end = 0; at < size;) {
        if (at == end) {
            at = lseek(fd, at, SEEK_DATA);
            end = at < 0 ? at : lseek(fd, at, SEEK_HOLE);
            if (end < 0)
                return errno == ENXIO ? 0 : found_unreadable(found);
            end = MIN(end, size);
            continue;
        }
        ssize_t got = pread(fd, sender->buffer, (size_t)MIN(end - at, IMPORT_DATA_MAX), at);
        if (got <= 0)
            return got < 0 ? found_unreadable(found) : -EAGAIN;
        TRY(send_data(sender, at, got));
        at += got;
    }
    return 0;
}

/* Sends a file's bytes, and the status that goes with them. -EAGAIN if it changed meanwhile. */
static int send_bytes(struct sender *sender, const struct found *found, struct stat *status)
{
    struct stat after;
    AUTO_FD fd = found_open(found);
    TRY(MIN(fd, 0));
    if (fstat(fd, status) != 0)
        return found_unreadable(found);
    if (!S_ISREG(status->st_mode))
        return -EAGAIN;
    TRY(send_extents(sender, found, fd, status->st_size));
    if (fstat(fd, &after) != 0)
        return found_unreadable(found);
    bool steady = after.st_size == status->st_size &&
                  memcmp(&after.st_mtim, &status->st_mtim, sizeof after.st_mtim) == 0;
    return steady ? 0 : -EAGAIN;
}

static int send_link_text(struct sender *sender, const struct found *found, struct stat *status)
{
    status->st_size = readlinkat(found->dir, found->name, (char *)sender->buffer, PATH_MAX);
    return status->st_size < 0 ? found_unreadable(found) : send_data(sender, 0, status->st_size);
}

static int send_content(struct sender *sender, const struct found *found, struct stat *status)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        *status = found->status;
        TRY(target_send(sender->target, &(struct step){STEP_OPEN, found->name}));
        if (!S_ISREG(status->st_mode))
            return S_ISLNK(status->st_mode) ? send_link_text(sender, found, status) : 0;
        int error = send_bytes(sender, found, status);
        if (error != -EAGAIN)
            return error;
    }
    return fail(-EBUSY, "%s keeps changing while it is read; stop its writer, and try again",
                found->path);
}

static struct state state_of(const struct stat *status)
{
    bool sized = S_ISREG(status->st_mode) || S_ISLNK(status->st_mode);
    return (struct state){
        .mode = status->st_mode,
        .uid = status->st_uid,
        .gid = status->st_gid,
        .device = status->st_rdev,
        .mtime = status->st_mtim,
        .content.size = sized ? (uint64_t)status->st_size : 0,
    };
}

static int send_found(void *context, const struct found *found)
{
    struct sender *sender = context;
    if (!found)
        return target_send(sender->target, &(struct step){STEP_LEAVE});

    struct stat status = found->status;
    struct twin key = {status.st_ino, status.st_dev};
    struct twin *twin =
        is_linked(&status) ? g_hash_table_lookup(sender->survey->twins, &key) : NULL;
    struct step step = {STEP_LINK, found->name, .number = twin ? twin->number : 0};
    if (step.number)
        return target_send(sender->target, &step);

    if (twin)
        step.number = twin->number = ++sender->names;
    step.kind = S_ISDIR(status.st_mode) ? STEP_ENTER : STEP_PUT;
    if (step.kind == STEP_PUT)
        TRY(send_content(sender, found, &status));
    TRY(found_xattrs(found, sender->xattrs));
    step.state = state_of(&status);
    step.data = bytes_of_array(sender->xattrs);
    return target_send(sender->target, &step);
}

static void forget_number(void *twin, void *value G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    ((struct twin *)twin)->number = 0;
}

int survey_import(const struct survey *survey, struct target *target, enum import_style style,
                  int64_t time, const char *bookmark)
{
    g_autoptr(GByteArray) xattrs = g_byte_array_new();
    g_autofree uint8_t *buffer = g_malloc(IMPORT_DATA_MAX);
    struct sender sender = {survey, target, style == IMPORT_VERIFY ? "verifying" : "importing",
                            .xattrs = xattrs, .buffer = buffer};
    g_hash_table_foreach(survey->twins, forget_number, NULL);

    TRY(target_begin(target, style));
    TRY(target_send(target, &(struct step){STEP_WHOLE, .time = time}));
    TRY(walk_directory(survey->path, send_found, &sender));
    TRY(target_send(target, &(struct step){STEP_FINISH, .data = bytes_of_text(bookmark)}));
    return target_end(target);
}
