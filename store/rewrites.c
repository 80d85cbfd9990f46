#include "store/rewrites.h"

#include "store/private.h"

#define NOTE LOCAL_NOTE "rewrites"

static int decode(struct bytes value, struct rewritten *out)
{
    struct reader in = reader_of(value);
    out->entries = get_signed(&in);
    out->until = get_time(&in);
    return reader_done(&in) ? 0
                            : fail(-EIO, "the record of removals is damaged; run `pastfs check`");
}

int rewrites_check_note(const char *note, struct bytes value)
{
    return g_str_equal(note, NOTE) ? decode(value, &(struct rewritten){0}) : 0;
}

int rewrites_sum(struct store *store, const struct db_snapshot *snapshot, struct rewritten *out)
{
    *out = (struct rewritten){0, TIME_DAWN};
    WRITER(key, KEY_MAX);
    AUTO(db_value) value = NULL;
    int found = db_get(store->db, snapshot, DB_TREE, key_of_note(&key, NOTE), &value);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    return decode(db_value_bytes(value), out);
}

int rewrites_put(struct store *store, struct db_batch *batch, int64_t until, int64_t entries)
{
    struct rewritten before;
    TRY(rewrites_sum(store, NULL, &before));
    WRITER(key, KEY_MAX);
    WRITER(value, 2 * VARINT_MAX);
    put_signed(&value, before.entries + entries);
    put_time(&value, MAX(before.until, until));
    db_put(batch, DB_TREE, key_of_note(&key, NOTE), written(&value));
    return 0;
}
