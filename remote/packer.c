/* Writing packs. */
#include "remote/pack.h"

enum {
    SLOTS = 4 /* one is being filled while the others are on their way */
};

struct slot {
    struct transport *transport;
    struct piece pack;
    GByteArray *bytes;
    bool busy; /* then all of it is the thread's */
    pthread_t thread;
    int result;
    char *message;
};

struct packer {
    struct head *draft;
    GByteArray *table; /* of the pack that is being filled */
    struct slot slots[SLOTS];
    unsigned filling;
};

struct packer *packer_new(struct remote *remote, struct head *draft)
{
    struct packer *packer = g_new(struct packer, 1);
    *packer = (struct packer){draft, g_byte_array_new()};
    for (unsigned i = 0; i < SLOTS; i++)
        packer->slots[i] = (struct slot){remote->transport, .bytes = g_byte_array_new()};
    return packer;
}

void packer_free(struct packer *packer)
{
    for (struct slot *slot = packer->slots; slot < packer->slots + SLOTS; slot++) {
        if (slot->busy)
            pthread_join(slot->thread, NULL);
        g_byte_array_unref(slot->bytes);
        g_free(slot->message);
    }
    g_byte_array_unref(packer->table);
    g_free(packer);
}

static void *upload(void *context)
{
    struct slot *slot = context;
    struct piece_name name = piece_name(&slot->pack);
    slot->result =
        transport_put(slot->transport, &(struct upload){name.text, bytes_of_array(slot->bytes)});
    if (slot->result != 0)
        slot->message = g_strdup(failure(slot->result));
    return NULL;
}

/* Turns to the next slot, which is the one that has been on its way longest, and empties it. */
static int turn(struct packer *packer)
{
    packer->filling = (packer->filling + 1) % SLOTS;
    struct slot *slot = &packer->slots[packer->filling];
    if (!slot->busy)
        return 0;
    pthread_join(slot->thread, NULL);
    slot->busy = false;
    if (slot->result != 0)
        return fail(slot->result, "%s", slot->message);

    struct head *draft = packer->draft;
    g_array_append_val(draft->pieces[PIECE_PACK], slot->pack);
    draft->next_id = MAX(draft->next_id, (uint64_t)slot->pack.last + 1);
    slot->pack = (struct piece){0};
    g_byte_array_set_size(slot->bytes, 0);
    return 0;
}

static int send_off(struct packer *packer)
{
    struct slot *slot = &packer->slots[packer->filling];
    WRITER(size, sizeof(uint64_t));
    put_u64(&size, packer->table->len + sizeof(uint64_t));
    append_bytes(packer->table, written(&size));
    struct bytes table = bytes_of_array(packer->table);
    append_bytes(slot->bytes, table);
    slot->pack.kind = PIECE_PACK;
    slot->pack.sequence = packer->draft->sequence;
    slot->pack.size = slot->bytes->len;
    slot->pack.covered = table.size;
    slot->pack.digest = digest_of(table);
    g_byte_array_set_size(packer->table, 0);

    slot->busy = pthread_create(&slot->thread, NULL, upload, slot) == 0;
    return slot->busy ? turn(packer) : fail(-EUSERS, "cannot start a thread");
}

int packer_add(struct packer *packer, struct parcel parcel)
{
    struct slot *slot = &packer->slots[packer->filling];
    struct record record;
    TRY(record_parse(parcel.id, parcel.record, &record));
    g_assert(parcel.id > (uint64_t)slot->pack.last);

    WRITER(item, 3 * VARINT_MAX);
    put_varint(&item, parcel.id - (uint64_t)slot->pack.last);
    put_varint(&item, parcel.record.size * 2 + (record.kind == RECORD_LIST));
    put_u64(&item, check_of(&record.digest));
    append_bytes(packer->table, written(&item));
    append_bytes(slot->bytes, parcel.record);
    slot->pack.last = (int64_t)parcel.id;
    if (slot->pack.count++ == 0)
        slot->pack.first = slot->pack.last;

    if (slot->bytes->len + packer->table->len < PACK_SIZE)
        return 0;
    TRY(send_off(packer));
    return 1;
}

int packer_flush(struct packer *packer)
{
    if (packer->table->len > 0)
        TRY(send_off(packer));
    for (unsigned i = 0; i < SLOTS; i++)
        TRY(turn(packer));
    return 0;
}
