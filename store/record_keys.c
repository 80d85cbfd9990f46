/* The keys of the records. */
#include "store/records.h"

#include <blake2.h>

uint64_t name_cookie(uint64_t salt, const char *name)
{
    WRITER(salted, KEY_MAX);
    put_u64(&salted, salt);
    put_bytes(&salted, bytes_of_text(name));

    uint8_t digest[sizeof(uint64_t)];
    blake2b(digest, salted.start, NULL, sizeof digest, written(&salted).size, 0);
    struct reader in = reader_of(bytes_of(digest, sizeof digest));
    return (get_u64(&in) >> 2) + TREE_FIRST_COOKIE;
}

struct bytes key_of_kind(struct writer *out, uint8_t kind)
{
    out->at = out->start;
    put_u8(out, kind);
    return written(out);
}

struct bytes key_of_id(struct writer *out, uint8_t kind, uint64_t id)
{
    key_of_kind(out, kind);
    put_u64(out, id);
    return written(out);
}

struct bytes key_of_time(struct writer *out, uint8_t kind, uint64_t id, int64_t time)
{
    key_of_id(out, kind, id);
    put_time(out, time);
    return written(out);
}

struct bytes key_of_open_entry(struct writer *out, uint64_t dir, uint64_t cookie, const char *name)
{
    key_of_id(out, KEY_OPEN_ENTRY, dir);
    put_u64(out, cookie);
    put_bytes(out, bytes_of_text(name));
    return written(out);
}

struct bytes key_of_ended_entries(struct writer *out, uint64_t dir, const char *name)
{
    key_of_id(out, KEY_ENDED_ENTRY, dir);
    put_bytes(out, bytes_of(name, strlen(name) + 1));
    return written(out);
}

struct bytes key_of_ended_entry(struct writer *out, uint64_t dir, const char *name, int64_t end)
{
    key_of_ended_entries(out, dir, name);
    put_time(out, end);
    return written(out);
}

struct bytes key_of_place(struct writer *out, const struct place *place)
{
    key_of_time(out, KEY_PLACE, place->inode, place->end);
    put_u64(out, place->dir);
    put_bytes(out, bytes_of_text(place->name));
    return written(out);
}

struct bytes key_of_note(struct writer *out, const char *name)
{
    key_of_kind(out, KEY_NOTE);
    put_bytes(out, bytes_of_text(name));
    return written(out);
}
