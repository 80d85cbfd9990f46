/* A manifest is framed as a log is (see lib/db_logs.c). Each record is a list of tagged fields. */
#include "lib/db_manifest.h"

#include "lib/codec.h"
#include "lib/db_logs.h"
#include "lib/db_witness.h"
#include "lib/files.h"

#include <sys/stat.h>
#include <unistd.h>

enum tag {
    TAG_COMPARATOR = 1,
    TAG_LOG_NUMBER = 2,
    TAG_NEXT_FILE = 3,
    TAG_LAST_SEQUENCE = 4,
    TAG_DELETED_FILE = 6,
    TAG_NEW_FILE = 100,
    TAG_FAMILY = 200,
};

enum {
    RECORD_MAX = 256
};

/* As a table's highest number, this has RocksDB take the table's own word for its numbers. */
static const uint64_t SEQUENCE_UNKNOWN = (UINT64_C(1) << 56) - 1;

static uint32_t masked_crc32c(struct bytes bytes)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < bytes.size; i++) {
        crc ^= bytes.data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
    }
    return (~crc >> 15 | ~crc << 17) + 0xa282ead8;
}

static void append_fragment(GByteArray *log, enum fragment type, struct bytes payload)
{
    WRITER(summed, 1 + RECORD_MAX);
    put_u8(&summed, type);
    put_bytes(&summed, payload);
    uint32_t crc = GUINT32_TO_LE(masked_crc32c(written(&summed)));
    uint16_t size = GUINT16_TO_LE(payload.size);
    append_bytes(log, bytes_of(&crc, sizeof crc));
    append_bytes(log, bytes_of(&size, sizeof size));
    append_bytes(log, written(&summed));
}

static void append_record(GByteArray *log, struct bytes record)
{
    while (LOG_BLOCK_SIZE - log->len % LOG_BLOCK_SIZE < LOG_HEADER_SIZE)
        append_bytes(log, bytes_of("", 1));
    size_t room = LOG_BLOCK_SIZE - log->len % LOG_BLOCK_SIZE - LOG_HEADER_SIZE;
    if (record.size <= room) {
        append_fragment(log, FRAGMENT_WHOLE, record);
        return;
    }
    append_fragment(log, FRAGMENT_FIRST, bytes_of(record.data, room));
    append_fragment(log, FRAGMENT_LAST, bytes_of(record.data + room, record.size - room));
}

static void put_field(struct writer *out, enum tag tag, uint64_t value)
{
    put_varint(out, tag);
    put_varint(out, value);
}

int manifest_install(const char *directory, const char *name, struct bytes content)
{
    g_autofree char *line = g_strconcat(name, "\n", NULL);
    TRY(write_file_in(directory, name, content));
    return write_file_in(directory, "CURRENT", bytes_of_text(line));
}

int manifest_drop_table(const char *directory, uint32_t family_id, unsigned level, uint64_t number)
{
    g_autofree char *name = manifest_name(directory);
    GBytes *manifest = name ? read_file_in(directory, name) : NULL;
    if (!manifest)
        return fail(-EIO, "cannot read the manifest in %s", directory);
    g_autoptr(GByteArray) log = g_bytes_unref_to_array(manifest);

    WRITER(record, RECORD_MAX);
    put_field(&record, TAG_FAMILY, family_id);
    put_field(&record, TAG_DELETED_FILE, level);
    put_varint(&record, number);
    append_record(log, written(&record));
    return write_file_in(directory, name, bytes_of_array(log));
}

int manifest_for_table(const char *directory, const char *table)
{
    g_autofree char *alias = g_build_filename(directory, "000002.sst", NULL);
    struct stat status;
    unlink(alias);
    if (symlink(table, alias) != 0 || stat(table, &status) != 0)
        return fail_errno("cannot examine %s", table);

    WRITER(record, RECORD_MAX);
    put_varint(&record, TAG_COMPARATOR);
    put_string(&record, bytes_of_text("leveldb.BytewiseComparator"));
    put_field(&record, TAG_LOG_NUMBER, 0);
    put_field(&record, TAG_NEXT_FILE, 3);
    put_field(&record, TAG_LAST_SEQUENCE, SEQUENCE_UNKNOWN - 1);
    put_field(&record, TAG_NEW_FILE, 0);
    put_varint(&record, 2);
    put_varint(&record, (uint64_t)status.st_size);

    /* Bounds on its keys, each with a type and a sequence number after it, and on its numbers. */
    put_string(&record, bytes_of("\1\xff\xff\xff\xff\xff\xff\xff", 8));
    put_string(&record, bytes_of("\xff\xff\xff\xff\xff\xff\xff\xff\xff\1\0\0\0\0\0\0\0", 17));
    put_varint(&record, 0);
    put_varint(&record, SEQUENCE_UNKNOWN);

    g_autoptr(GByteArray) log = g_byte_array_new();
    append_record(log, written(&record));
    return manifest_install(directory, "MANIFEST-000001", bytes_of_array(log));
}
