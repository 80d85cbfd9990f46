/*
 * Decodes any bytes as each kind of stored record. An input is a byte that says how much of the
 * rest is the key, the key, and the value. What decodes must encode to something that reads the
 * same.
 */
#include "store/records.h"

#include "fs/acl.h"
#include "index/updates.h"
#include "store/object_record.h"
#include "store/rewrites.h"
#include "store/rules.h"
#include "store/tags.h"
#include "tests/fuzz/target.h"

enum {
    ID = 1000 /* of the object */
};

static void try_entry(struct bytes key, struct bytes value)
{
    struct entry entry, again;
    if (entry_decode(key, value, &entry) != 0)
        return;
    WRITER(out, VALUE_MAX);
    g_assert_cmpint(entry_decode(key, entry_encode(&out, &entry), &again), ==, 0);
    g_assert_true(again.begin == entry.begin && again.inode == entry.inode &&
                  state_equal(&again.state, &entry.state) && again.ending == entry.ending);
}

static void try_place(struct bytes key, struct bytes value)
{
    struct place place, again;
    if (place_decode(key, value, &place) != 0)
        return;
    WRITER(key_out, KEY_MAX);
    WRITER(out, VALUE_MAX);
    g_assert_cmpint(
        place_decode(key_of_place(&key_out, &place), place_encode(&out, &place), &again), ==, 0);
    g_assert_true(again.begin == place.begin && again.end == place.end &&
                  g_str_equal(again.name, place.name));
}

static void try_object(struct bytes base, struct bytes value)
{
    struct record record;
    if (record_parse(ID, value, &record) != 0)
        return;
    g_autofree uint8_t *bytes = g_malloc(record.size);
    record_decode(ID, &record, base, bytes);
}

static void try_list(struct bytes value)
{
    struct ref refs[LIST_LENGTH_MAX];
    int length = list_decode(ID, value, refs);
    if (length < 0)
        return;
    WRITER(out, LIST_SIZE_MAX);
    list_encode(&out, refs, (size_t)length);
    g_assert_cmpint(list_decode(ID, written(&out), refs), ==, length);
}

static void try_block(struct bytes value, enum endpoint order)
{
    struct interval rows[BLOCK_ROWS], again[BLOCK_ROWS];
    int count = block_unpack(value, order, rows);
    if (count < 0)
        return;
    WRITER(out, BLOCK_SIZE_MAX);
    block_pack(&out, order, rows, (size_t)count);
    g_assert_cmpint(block_unpack(written(&out), order, again), ==, count);
    for (int i = 0; i < count; i++)
        g_assert_true(again[i].begin == rows[i].begin && again[i].end == rows[i].end &&
                      bytes_compare(again[i].name, rows[i].name) == 0);
}

static void try_event(struct bytes value)
{
    struct reader in = reader_of(value);
    struct interval interval;
    WRITER(out, EVENT_SIZE_MAX);
    if (get_interval(&in, &interval) == 0)
        put_interval(&out, &interval);
}

static void try_xattrs(struct bytes value)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    append_bytes(packed, value);
    struct bytes found;
    if (xattrs_set(packed, "user.a", &value) == 0) {
        g_assert_cmpint(xattrs_get(bytes_of_array(packed), "user.a", &found), ==, 0);
        g_assert_cmpint(bytes_compare(found, value), ==, 0);
    }
}

static void try_acl(struct bytes acl)
{
    g_autoptr(GByteArray) xattrs = g_byte_array_new();
    g_autoptr(GByteArray) inherited = g_byte_array_new();
    struct state state = {S_IFDIR | ACCESSPERMS};
    xattrs_set(xattrs, ACL_ACCESS_NAME, &acl);
    xattrs_set(xattrs, ACL_DEFAULT_NAME, &acl);
    acl_spell_mode(acl, &state.mode);
    acl_allows(bytes_of_array(xattrs), &state, &(struct identity){1, &(gid_t){1}, 1}, 1);
    acl_inherit(bytes_of_array(xattrs), 0, &state.mode, inherited);
    acl_follow_mode(xattrs, state.mode);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1 || size - 1 < data[0])
        return 0;
    struct bytes key = bytes_of(data + 1, data[0]);
    struct bytes value = bytes_of(key.data + key.size, size - 1 - key.size);

    try_entry(key, value);
    try_place(key, value);
    inode_decode(key, value, &(struct inode){0});
    promise_decode(key, value, &(struct promise){0});
    mtime_decode(key, value, &(struct timespec){0});
    totals_decode(value, &(struct totals){0});
    tag_check_note("tag/a", value);
    rules_check_note("rules", value);
    rewrites_check_note("local/rewrites", value);

    try_object(key, value);
    try_list(value);
    link_decode(ID, value, &(struct link){0});
    try_xattrs(value);
    try_acl(value);

    try_block(value, ENDPOINT_BEGIN);
    try_block(value, ENDPOINT_END);
    try_event(value);
    return 0;
}
