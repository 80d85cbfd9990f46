/*
 * A remote in a directory. An object is a file, written under another name and then renamed. A tag
 * is a checksum of it, and a conditional put holds a lock on the directory.
 */
#include "remote/transport.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static char *path_of(const struct transport *transport, const char *name)
{
    return g_build_filename(transport->address->name, name, NULL);
}

static char *tag_of(struct bytes bytes)
{
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes.data, bytes.size);
}

static int read_range(int file, uint64_t offset, GByteArray *into)
{
    for (size_t done = 0; done < into->len;) {
        ssize_t count = pread(file, into->data + done, into->len - done, (off_t)(offset + done));
        if (count < 0)
            return -1;
        if (count == 0)
            g_byte_array_set_size(into, done);
        done += (size_t)count;
    }
    return 0;
}

static int get(struct transport *transport, const struct download *download)
{
    g_autofree char *path = path_of(transport, download->name);
    AUTO_FD file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return fail_errno("cannot read %s", path);
    if (!download->part && (uint64_t)status.st_size > download->size)
        return fail(-EBADMSG, "%s is larger than it should be", path);
    g_byte_array_set_size(download->into, MIN(download->size, (uint64_t)status.st_size));
    if (read_range(file, download->offset, download->into) != 0)
        return fail_errno("cannot read %s", path);
    if (!download->tag)
        return 0;
    g_autofree char *tag = tag_of(bytes_of_array(download->into));
    if (g_strcmp0(tag, download->unless) == 0)
        return -EALREADY;
    *download->tag = g_steal_pointer(&tag);
    return 0;
}

/* Its parent has to be there: a disk that is not mounted must not be made up for. */
static int open_directory(const char *path, int *out)
{
    bool made = mkdir(path, S_IRWXU) == 0;
    if (!made && errno != EEXIST)
        return fail(errno == ENOENT ? -ENXIO : -errno, "cannot create %s: %s", path,
                    strerror(errno));
    *out = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*out < 0)
        return fail_errno("cannot open %s", path);
    AUTO_FD parent = made ? openat(*out, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    return parent < 0 || fsync(parent) == 0 ? 0 : fail_errno("cannot sync %s/..", path);
}

static int check_tag(struct transport *transport, const struct upload *upload)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autofree char *tag = NULL;
    int found = get(transport,
                    &(struct download){upload->name, .size = G_MAXINT, .into = bytes, .tag = &tag});
    if (found != -ENOENT)
        TRY(found);
    return g_str_equal(tag ?: TAG_ABSENT, upload->replaces) ? 0 : -ESTALE;
}

static int write_file(const char *path, struct bytes body)
{
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    int file = mkostemp(draft, O_CLOEXEC);
    FILE *stream = file < 0 ? NULL : fdopen(file, "w");
    if (!stream)
        return fail_errno("cannot create %s", path);
    bool sound = fwrite(body.data, 1, body.size, stream) == body.size && fflush(stream) == 0 &&
                 fsync(file) == 0 && rename(draft, path) == 0;
    int error = sound ? 0 : fail_errno("cannot write %s", path);
    fclose(stream);
    if (error)
        unlink(draft);
    return error;
}

static int put(struct transport *transport, const struct upload *upload)
{
    g_autofree char *path = path_of(transport, upload->name);
    g_autofree char *parent = g_path_get_dirname(path);
    AUTO_FD directory = -1;
    TRY(open_directory(parent, &directory));
    if (upload->replaces) {
        if (flock(directory, LOCK_EX | LOCK_NB) != 0)
            return fail_errno("cannot lock %s", parent);
        TRY(check_tag(transport, upload));
    }
    TRY(write_file(path, upload->body));
    if (fsync(directory) != 0)
        return fail_errno("cannot sync %s", parent);
    if (upload->tag)
        *upload->tag = tag_of(upload->body);
    return 0;
}

static int remove_file(struct transport *transport, const char *name)
{
    g_autofree char *path = path_of(transport, name);
    return unlink(path) == 0 ? 0 : fail_errno("cannot remove %s", path);
}

static int list(struct transport *transport, char **cursor G_GNUC_UNUSED, name_visitor *visit,
                void *context)
{
    char *roots[] = {transport->address->name, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return fail_errno("cannot read %s", roots[0]);
    int result = 0;
    for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));)
        if (entry->fts_level > 0 && (entry->fts_info == FTS_F || entry->fts_info == FTS_SL))
            result = visit(context, entry->fts_path + strlen(roots[0]) + (roots[0][1] != '\0'));
    fts_close(walk);
    return result;
}

const struct transport_functions DIRECTORY_TRANSPORT = {
    sizeof(struct transport), .get = get, .put = put, .remove = remove_file, .list = list};
