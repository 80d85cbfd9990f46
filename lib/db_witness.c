#include "lib/db_witness.h"

#include "lib/codec.h"
#include "lib/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYNCED_FILE "synced"
#define COPY_FILE "manifest.copy"
#define MANIFEST_PREFIX "MANIFEST-"

enum {
    SEAL_SIZE = 16 /* an MD5 digest, which is against accidents only */
};

struct witness {
    char *directory;
    int synced;
    char *copied; /* the name of the manifest that the copy is of, and its size */
    off_t copied_size;
};

static struct bytes bytes_in(GBytes *bytes)
{
    return bytes ? bytes_of_block(bytes) : bytes_of_text("");
}

/* It may belong to another user, so it is not just emptied. */
static int create_anew(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    unlink(path);
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
}

static void put_seal(struct writer *out, struct bytes text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, text.data, (gssize)text.size);
    uint8_t seal[SEAL_SIZE];
    g_checksum_get_digest(checksum, seal, &(gsize){sizeof seal});
    put_bytes(out, bytes_of(seal, sizeof seal));
}

static bool write_sealed(int file, struct writer *out)
{
    put_seal(out, written(out));
    return pwrite(file, out->start, written(out).size, 0) == (ssize_t)written(out).size;
}

/* Reads what comes before the seal, or nothing if that is broken. */
static struct reader unseal(GBytes *file)
{
    struct bytes all = bytes_in(file);
    if (all.size < SEAL_SIZE)
        return reader_of(bytes_of_text(""));
    struct bytes text = bytes_of(all.data, all.size - SEAL_SIZE);
    WRITER(seal, SEAL_SIZE);
    put_seal(&seal, text);
    return reader_of(memcmp(seal.start, all.data + text.size, SEAL_SIZE) ? bytes_of_text("")
                                                                         : text);
}

struct witness *witness_new(const char *directory)
{
    struct witness *witness = g_new0(struct witness, 1);
    witness->directory = g_strdup(directory);
    g_autofree char *path = g_build_filename(directory, SYNCED_FILE, NULL);
    witness->synced = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (witness->synced < 0 || ftruncate(witness->synced, sizeof(uint64_t) + SEAL_SIZE) != 0) {
        fd_cleanup(&witness->synced);
        witness->synced = create_anew(directory, SYNCED_FILE);
    }
    return witness;
}

void witness_free(struct witness *witness)
{
    fd_cleanup(&witness->synced);
    g_free(witness->directory);
    g_free(witness->copied);
    g_free(witness);
}

void witness_note_synced(struct witness *witness, uint64_t sequence)
{
    WRITER(out, sizeof sequence + SEAL_SIZE);
    put_u64(&out, sequence);
    write_sealed(witness->synced, &out);
}

uint64_t witness_synced(const char *directory)
{
    g_autoptr(GBytes) file = read_file_in(directory, SYNCED_FILE);
    struct reader in = unseal(file);
    return get_u64(&in);
}

static uint64_t manifest_number(const char *name)
{
    guint64 number = 0;
    if (name && g_str_has_prefix(name, MANIFEST_PREFIX))
        g_ascii_string_to_unsigned(name + strlen(MANIFEST_PREFIX), 10, 1, G_MAXUINT64, &number,
                                   NULL);
    return number;
}

char *manifest_name(const char *directory)
{
    g_autoptr(GBytes) current = read_file_in(directory, "CURRENT");
    struct bytes line = bytes_in(current);
    if (line.size == 0 || line.data[line.size - 1] != '\n')
        return NULL;
    g_autofree char *name = g_strndup((const char *)line.data, line.size - 1);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return manifest_number(name) && access(path, F_OK) == 0 ? g_steal_pointer(&name) : NULL;
}

/* RocksDB may be between a write and its sync, so what was read is synced before it counts. */
void witness_note_manifest(struct witness *witness)
{
    g_autofree char *name = manifest_name(witness->directory);
    g_autofree char *path = g_build_filename(witness->directory, name, NULL);
    AUTO_FD manifest = name ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct stat status;
    if (manifest < 0 || fstat(manifest, &status) != 0 ||
        (g_strcmp0(name, witness->copied) == 0 && status.st_size == witness->copied_size))
        return;
    g_autoptr(GBytes) text = read_file_in(witness->directory, name);
    if (!text || fdatasync(manifest) != 0)
        return;

    size_t size = VARINT_MAX + strlen(name) + g_bytes_get_size(text) + SEAL_SIZE;
    g_autofree uint8_t *buffer = g_malloc(size);
    struct writer out = writer_of(buffer, size);
    put_string(&out, bytes_of_text(name));
    put_bytes(&out, bytes_in(text));
    AUTO_FD copy = create_anew(witness->directory, COPY_FILE);
    if (!write_sealed(copy, &out))
        return;
    g_free(witness->copied);
    witness->copied = g_steal_pointer(&name);
    witness->copied_size = (off_t)g_bytes_get_size(text);
}

GBytes *witness_mended_manifest(const char *directory, char **name)
{
    g_autoptr(GBytes) file = read_file_in(directory, COPY_FILE);
    struct reader in = unseal(file);
    struct bytes copied_name = get_string(&in), copy = get_bytes(&in, reader_left(&in));
    g_autofree char *copied = g_strndup((const char *)copied_name.data, copied_name.size);
    g_autofree char *current = manifest_name(directory);
    if (!manifest_number(copied) || manifest_number(current) > manifest_number(copied))
        return NULL;

    g_autoptr(GBytes) manifest = read_file_in(directory, copied);
    struct bytes text = bytes_in(manifest);
    if (current && text.size >= copy.size && memcmp(text.data, copy.data, copy.size) == 0)
        return NULL;
    GByteArray *mended = g_byte_array_append(g_byte_array_new(), copy.data, (guint)copy.size);
    if (text.size > copy.size)
        g_byte_array_append(mended, text.data + copy.size, (guint)(text.size - copy.size));
    *name = g_steal_pointer(&copied);
    return g_byte_array_free_to_bytes(mended);
}
