/*
 * A log is blocks of 32 KiB. A block holds fragments, each after a header of a checksum, a length
 * and a type, and then up to six bytes of padding. A record is a batch, and starts with its first
 * sequence number and its count of keys.
 */
#include "lib/db_logs.h"

#include "lib/files.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    BATCH_HEAD_SIZE = 12,
};

struct span {
    uint64_t first, next; /* sequence numbers; 0 without a whole record */
    size_t size;          /* of its fragments */
    bool is_torn; /* after them comes something other than zeros, which RocksDB sees for itself */
};

static uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

static struct span span_of(struct bytes log)
{
    struct span span = {0};
    uint8_t head[BATCH_HEAD_SIZE];
    size_t at = 0, head_size = 0;
    while (at + LOG_HEADER_SIZE <= log.size) {
        size_t left = LOG_BLOCK_SIZE - at % LOG_BLOCK_SIZE;
        if (left < LOG_HEADER_SIZE) {
            at += left;
            continue;
        }
        size_t size = little_endian(log.data + at + 4, 2);
        uint8_t type = log.data[at + 6];
        if (type < FRAGMENT_WHOLE || type > FRAGMENT_LAST || size > log.size - at - LOG_HEADER_SIZE)
            break;
        size_t taken = MIN(size, sizeof head - head_size);
        memcpy(head + head_size, log.data + at + LOG_HEADER_SIZE, taken);
        head_size += taken;
        at += LOG_HEADER_SIZE + size;
        if ((type == FRAGMENT_WHOLE || type == FRAGMENT_LAST) && head_size == sizeof head) {
            span.first = span.first ? span.first : little_endian(head, 8);
            span.next = little_endian(head, 8) + little_endian(head + 8, 4);
            head_size = 0;
        }
    }
    span.size = at;
    span.is_torn = at < log.size && (log.size - at < LOG_HEADER_SIZE ||
                                     little_endian(log.data + at, LOG_HEADER_SIZE));
    return span;
}

static int read_span(const char *path, struct span *out)
{
    g_autofree char *data = NULL;
    g_autoptr(GError) error = NULL;
    size_t size;
    if (!g_file_get_contents(path, &data, &size, &error))
        return fail(-EIO, "%s", error->message);
    *out = span_of(bytes_of(data, size));
    return 0;
}

static int compare_numbered(const void *a, const void *b)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    return strlen(left) == strlen(right) ? strcmp(left, right)
                                         : (int)(strlen(left) - strlen(right));
}

/* Their paths, oldest first. */
static int list_logs(const char *directory, GPtrArray **out)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    if (!listing)
        return fail_errno("cannot read %s", directory);
    *out = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, LOG_SUFFIX))
            g_ptr_array_add(*out, g_build_filename(directory, name, NULL));
    g_ptr_array_sort(*out, compare_numbered);
    return 0;
}

/* RocksDB goes on past a torn log only if the next one follows it exactly. */
static int tear(const char *path, size_t size)
{
    size_t longer = size + 1 + ((size + 1) % LOG_BLOCK_SIZE == 0);
    return truncate(path, (off_t)longer) == 0 ? 0 : fail_errno("cannot repair %s", path);
}

int logs_mark_holes(const char *directory)
{
    g_autofree char *kept = g_build_filename(directory, LOGS_KEPT_FILE, NULL);
    g_autoptr(GPtrArray) logs = NULL;
    TRY(list_logs(directory, &logs));
    if (logs->len < 2 || access(kept, F_OK) == 0)
        return 0;

    uint64_t following = 0; /* the first number in the later logs */
    for (guint i = logs->len; i-- > 0;) {
        struct span span = {0};
        TRY(read_span(logs->pdata[i], &span));
        if (!span.is_torn && following && (!span.next || following >= span.next + BATCH_KEYS_MIN))
            TRY(tear(logs->pdata[i], span.size));
        following = span.first ? span.first : following;
    }
    return 0;
}

int logs_sync(const char *directory)
{
    g_autoptr(GPtrArray) logs = NULL;
    TRY(list_logs(directory, &logs));
    for (guint i = 0; i < logs->len; i++)
        TRY(sync_path(logs->pdata[i]));
    return sync_path(directory);
}

/* RocksDB never syncs a log that it inherits. */
int logs_keep(const char *directory)
{
    g_autofree char *kept = g_build_filename(directory, LOGS_KEPT_FILE, NULL);
    AUTO_FD file = open(kept, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);
    return file < 0 ? fail_errno("cannot create %s", kept) : logs_sync(directory);
}

/* If it found nothing in them to flush, RocksDB loses track of them, and a purge would wait. */
void logs_drop_inherited(const char *directory)
{
    g_autoptr(GPtrArray) logs = NULL;
    if (list_logs(directory, &logs) != 0)
        failure_clear();
    for (guint i = 0; logs && i + 1 < logs->len; i++)
        unlink(logs->pdata[i]);
    g_autofree char *kept = g_build_filename(directory, LOGS_KEPT_FILE, NULL);
    unlink(kept);
}
