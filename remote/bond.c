#include "remote/bond.h"

#include <inttypes.h>

#define PREFIX LOCAL_NOTE "remote/"

struct bond *bond_new(const struct remote *remote, uint64_t id)
{
    const struct address *address = remote->transport->address;
    struct bond *bond = g_new(struct bond, 1);
    *bond = (struct bond){id,
                          g_strdup(address->name),
                          g_strdup(address->endpoint),
                          g_strdup(address->region),
                          ROLE_CLONE,
                          g_array_new(false, false, sizeof(uint64_t)),
                          .mark = {TIME_DAWN}};
    return bond;
}

void bond_free(struct bond *bond)
{
    g_free(bond->name);
    g_free(bond->endpoint);
    g_free(bond->region);
    g_array_unref(bond->stamps);
    g_free(bond);
}

static void replace(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

void bond_follow(struct bond *bond, const struct remote *remote)
{
    const struct address *address = remote->transport->address;
    replace(&bond->name, address->name);
    replace(&bond->endpoint, address->endpoint);
    replace(&bond->region, address->region);
    bond->sequence = remote->head->sequence;
    bond->mark = remote->head->mark;
    bond->shared = remote->head->next_id;
    g_array_set_size(bond->stamps, 0);
    if (bond->role == ROLE_WRITER)
        g_array_append_val(bond->stamps, remote->head->stamp);
}

uint64_t bond_add_stamp(struct bond *bond)
{
    uint64_t stamp = random_id();
    if (bond->stamps->len >= STAMPS_MAX)
        g_array_remove_index(bond->stamps, 1);
    g_array_append_val(bond->stamps, stamp);
    return stamp;
}

bool bond_has_stamp(const struct bond *bond, uint64_t stamp)
{
    for (unsigned i = 0; i < bond->stamps->len; i++)
        if (g_array_index(bond->stamps, uint64_t, i) == stamp)
            return true;
    return false;
}

static char *get_copy(struct reader *in)
{
    struct bytes text = get_string(in);
    return g_strndup((const char *)text.data, text.size);
}

static int add_bond(void *bonds, const char *name, struct bytes value)
{
    struct reader in = reader_of(value);
    struct bond *bond = g_new0(struct bond, 1);
    g_ptr_array_add(bonds, bond);
    bond->id = get_varint(&in);
    bond->name = get_copy(&in);
    bond->endpoint = get_copy(&in);
    bond->region = get_copy(&in);
    bond->role = get_varint(&in);
    bond->sequence = get_varint(&in);
    bond->mark.until = (int64_t)get_varint(&in);
    bond->mark.revision = get_varint(&in);
    bond->mark.notes = get_varint(&in);
    bond->shared = get_varint(&in);
    bond->evicted = get_varint(&in);
    bond->displaced = get_varint(&in);
    bond->stamps = g_array_new(false, false, sizeof(uint64_t));
    while (!in.bad && reader_left(&in) > 0)
        g_array_append_vals(bond->stamps, &(uint64_t){get_varint(&in)}, 1);
    return in.bad || bond->role >= ROLES ? fail(-EIO, "the note %s is damaged", name) : 0;
}

int bonds_list(struct store *store, GPtrArray **out)
{
    g_autoptr(GPtrArray) bonds = g_ptr_array_new_with_free_func((GDestroyNotify)bond_free);
    TRY(store_visit_notes(store, PREFIX, add_bond, bonds));
    *out = g_steal_pointer(&bonds);
    return 0;
}

bool bonds_tell_of_eviction(const GPtrArray *bonds)
{
    for (unsigned i = 0; i < bonds->len; i++)
        if (((const struct bond *)bonds->pdata[i])->evicted)
            return true;
    return false;
}

static int take_match(struct store *store, GEqualFunc matches, const void *sought,
                      struct bond **out)
{
    g_autoptr(GPtrArray) bonds = NULL;
    unsigned index;
    TRY(bonds_list(store, &bonds));
    if (!g_ptr_array_find_with_equal_func(bonds, sought, matches, &index))
        return -ENOENT;
    *out = g_ptr_array_steal_index(bonds, index);
    return 0;
}

static gboolean is_at(const void *candidate, const void *sought)
{
    const struct bond *bond = candidate;
    const struct address *address = sought;
    return !bond->displaced && g_str_equal(bond->name, address->name) &&
           g_str_equal(bond->endpoint, address->endpoint);
}

int bond_find(struct store *store, uint64_t id, struct bond **out)
{
    return take_match(store, g_int64_equal, &id, out);
}

int bond_find_at(struct store *store, const struct address *address, struct bond **out)
{
    return take_match(store, is_at, address, out);
}

static char *note_name(const struct bond *bond)
{
    return g_strdup_printf(PREFIX "%016" PRIx64, bond->id);
}

int bond_delete(struct store *store, const struct bond *bond)
{
    g_autofree char *name = note_name(bond);
    return store_delete_note(store, name);
}

static int write_bond(struct store *store, const struct bond *bond, bool displaced)
{
    g_autoptr(GByteArray) value = g_byte_array_new();
    append_varint(value, bond->id);
    append_string(value, bytes_of_text(bond->name));
    append_string(value, bytes_of_text(bond->endpoint));
    append_string(value, bytes_of_text(bond->region));
    append_varint(value, bond->role);
    append_varint(value, bond->sequence);
    append_varint(value, (uint64_t)bond->mark.until);
    append_varint(value, bond->mark.revision);
    append_varint(value, bond->mark.notes);
    append_varint(value, bond->shared);
    append_varint(value, bond->evicted);
    append_varint(value, displaced);
    for (unsigned i = 0; i < bond->stamps->len; i++)
        append_varint(value, g_array_index(bond->stamps, uint64_t, i));

    g_autofree char *name = note_name(bond);
    return store_set_note(store, name, bytes_of_array(value));
}

int bond_save(struct store *store, const struct bond *bond)
{
    g_autoptr(GPtrArray) bonds = NULL;
    TRY(write_bond(store, bond, false));
    TRY(bonds_list(store, &bonds));
    for (unsigned i = 0; i < bonds->len; i++) {
        const struct bond *other = bonds->pdata[i];
        if (other->id == bond->id || !is_at(other, &(struct address){bond->name, bond->endpoint}))
            continue;
        bool of_use = other->evicted || (other->role == ROLE_WRITER && other->mark.revision);
        TRY(of_use ? write_bond(store, other, true) : bond_delete(store, other));
    }
    return 0;
}

int bonds_heed_repair(struct store *store)
{
    g_autoptr(GPtrArray) bonds = NULL;
    g_autoptr(GBytes) broken = NULL;
    TRY(bonds_list(store, &bonds));
    int found = store_get_note(store, BROKEN_NOTE, &broken);
    TRY(found == -ENOENT ? 0 : found);
    for (unsigned i = 0; i < bonds->len; i++) {
        struct bond *bond = bonds->pdata[i];
        if (bond->role != ROLE_REPLICA)
            TRY(objects_raise_floor(store_objects(store), bond->shared));
        if (!broken || bond->role != ROLE_WRITER)
            continue;
        bond->role = ROLE_FENCED;
        g_array_set_size(bond->stamps, 0);
        TRY(bond_save(store, bond));
    }
    return broken ? store_delete_note(store, BROKEN_NOTE) : 0;
}
