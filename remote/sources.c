#include "remote/sources.h"

#include "remote/pack.h"

#include <unistd.h>

/* After a remote could not be reached, reads fail at once for this long, and do not queue up. */
static const int64_t RESPITE = 2 * SECOND;

enum {
    FETCH_TRIES = 4, /* each with a newer head */
    STRETCHES = 8,
    STRETCH_SIZE_MIN = 256 << 10,
    STRETCH_SIZE_MAX = 8 << 20,
};

/* A part of a pack. Objects that were saved together lie together, and are often read so. */
struct stretch {
    struct piece_name pack;
    uint64_t offset;
    GByteArray *bytes;
};

struct source {
    uint64_t id;
    struct remote *remote;
    int64_t down_until;
    char *why_down;
};

struct sources {
    struct store *store;
    struct patience patience;
    pthread_mutex_t lock; /* guards the rest, and is held during a fetch */
    GPtrArray *offered;   /* addresses, the latest first */
    GHashTable *open;     /* each `struct source`, by id */
    struct stretch stretches[STRETCHES];
    unsigned oldest;
    uint64_t helpful; /* the id of the remote that gave the last object */
};

static void source_free(void *pointer)
{
    struct source *source = pointer;
    remote_close(source->remote);
    g_free(source->why_down);
    g_free(source);
}

struct sources *sources_new(struct store *store, struct patience patience)
{
    struct sources *sources = g_new(struct sources, 1);
    *sources =
        (struct sources){store, patience, PTHREAD_MUTEX_INITIALIZER,
                         g_ptr_array_new_with_free_func((GDestroyNotify)address_free),
                         g_hash_table_new_full(g_int64_hash, g_int64_equal, source_free, NULL)};
    return sources;
}

void sources_forget(struct sources *sources)
{
    LOCKED(&sources->lock);
    for (unsigned i = 0; i < STRETCHES; i++)
        g_clear_pointer(&sources->stretches[i].bytes, g_byte_array_unref);
}

void sources_free(struct sources *sources)
{
    sources_forget(sources);
    g_ptr_array_unref(sources->offered);
    g_hash_table_unref(sources->open);
    g_free(sources);
}

/* One name may be on two servers. With `or_moved`, another server will do if that one is not. */
static struct address *find_offered(const struct sources *sources, const char *name,
                                    const char *endpoint, bool or_moved)
{
    struct address *moved = NULL;
    for (unsigned i = 0; i < sources->offered->len; i++) {
        struct address *address = sources->offered->pdata[i];
        if (!g_str_equal(address->name, name))
            continue;
        if (g_str_equal(address->endpoint, endpoint))
            return address;
        moved = moved ?: address;
    }
    return or_moved ? moved : NULL;
}

void sources_offer(struct sources *sources, const struct address *address)
{
    LOCKED(&sources->lock);
    g_ptr_array_remove(sources->offered,
                       find_offered(sources, address->name, address->endpoint, false));
    g_ptr_array_insert(sources->offered, 0, address_copy(address));
    g_hash_table_remove_all(sources->open);
}

static int reach(const struct sources *sources, const struct bond *bond, struct patience patience,
                 struct remote **out)
{
    const struct address *offered = find_offered(sources, bond->name, bond->endpoint, true);
    AUTO(address) remembered = NULL;
    if (!offered && geteuid() != store_owner(sources->store))
        return fail(-EACCES, "root reaches another user's remote only if given -o remote=%s",
                    bond->name);
    if (!offered)
        TRY(address_resolve(bond->name, bond->endpoint, bond->region, &remembered));
    return remote_open(offered ?: remembered, patience, out);
}

int sources_reach(struct sources *sources, const struct bond *bond, struct patience patience,
                  struct remote **out)
{
    LOCKED(&sources->lock);
    return reach(sources, bond, patience, out);
}

static int open_source(struct sources *sources, const struct bond *bond, struct source **out)
{
    if ((*out = g_hash_table_lookup(sources->open, &bond->id)))
        return 0;
    struct remote *remote;
    TRY(reach(sources, bond, sources->patience, &remote));
    *out = g_new(struct source, 1);
    **out = (struct source){bond->id, remote};
    g_hash_table_add(sources->open, *out);
    return 0;
}

/* Finds or downloads a stretch with the item. A reader that goes on in order gets longer ones. */
static int find_stretch(struct sources *sources, struct remote *remote, const struct piece *pack,
                        const struct item *item, struct stretch **out)
{
    struct piece_name name = piece_name(pack);
    uint64_t size = STRETCH_SIZE_MIN;
    for (*out = sources->stretches; *out < sources->stretches + STRETCHES; ++*out) {
        const struct stretch *stretch = *out;
        if (!stretch->bytes || !g_str_equal(stretch->pack.text, name.text) ||
            item->offset < stretch->offset)
            continue;
        uint64_t end = stretch->offset + stretch->bytes->len;
        if (item->offset + item->size <= end)
            return 0;
        if (item->offset <= end + STRETCH_SIZE_MIN)
            size = CLAMP(4 * (uint64_t)stretch->bytes->len, size, STRETCH_SIZE_MAX);
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    size = MIN(MAX(size, item->size), pack->size - pack->covered - item->offset);
    TRY(remote_get_part(remote, pack, item->offset, size, bytes));

    *out = &sources->stretches[sources->oldest++ % STRETCHES];
    g_clear_pointer(&(*out)->bytes, g_byte_array_unref);
    **out = (struct stretch){name, item->offset, g_steal_pointer(&bytes)};
    return 0;
}

static int fetch_listed(struct sources *sources, const struct source *source, uint64_t id,
                        GBytes **record)
{
    struct remote *remote = source->remote;
    const struct table *table;
    const struct item *item;
    struct stretch *stretch;
    struct parcel parcel;
    if (remote->head->id != source->id)
        return fail(-ENXIO, "%s now holds the history of another store", remote->name);
    int result = catalog_find(remote->catalog, id, &table, &item);
    TRY(result == -ENOENT ? fail(-EBADMSG, "%s does not hold it", remote->name) : result);
    TRY(find_stretch(sources, remote, &table->pack, item, &stretch));
    result = pack_take(remote, table, item, stretch->bytes, stretch->offset, &parcel);
    if (result == 0)
        *record = g_bytes_new(parcel.record.data, parcel.record.size);
    else
        g_clear_pointer(&stretch->bytes, g_byte_array_unref);
    return result;
}

static int fetch_from(struct sources *sources, const struct bond *bond, uint64_t id,
                      GBytes **record)
{
    struct source *source;
    TRY(open_source(sources, bond, &source));
    if (clock_steady() < source->down_until)
        return fail(-EHOSTUNREACH, "%s", source->why_down);

    struct remote *remote = source->remote;
    int result = remote->head && remote->head->id == bond->id ? 0 : remote_refresh(remote);
    for (unsigned tries = result == 0 ? FETCH_TRIES : 0; tries > 0; tries--)
        if (!remote_moved_on(remote, result = fetch_listed(sources, source, id, record)))
            break;
    if (result == -EHOSTUNREACH) {
        g_free(source->why_down);
        source->why_down = g_strdup(failure(result));
        source->down_until = clock_steady() + RESPITE;
    } else if (result == -EACCES) {
        g_ptr_array_remove(sources->offered,
                           find_offered(sources, bond->name, bond->endpoint, true));
        g_hash_table_remove(sources->open, source);
    }
    return result;
}

/* A remote that is gone for good must not hold up each read that another one can serve. */
static int likeliest_first(const void *a, const void *b, void *context)
{
    const struct bond *first = *(struct bond *const *)a, *second = *(struct bond *const *)b;
    uint64_t helpful = ((const struct sources *)context)->helpful;
    return (second->id == helpful) - (first->id == helpful) ?: second->evicted - first->evicted;
}

int sources_fetch(void *context, uint64_t id, GBytes **record)
{
    struct sources *sources = context;
    g_autoptr(GPtrArray) bonds = NULL;
    TRY(bonds_list(sources->store, &bonds));

    LOCKED(&sources->lock);
    g_ptr_array_sort_with_data(bonds, likeliest_first, sources);
    int result = -ENOTCONN;
    for (unsigned i = 0; i < bonds->len && result != 0; i++) {
        const struct bond *bond = bonds->pdata[i];
        if (id < bond->shared && (bond->evicted || !bond->displaced))
            result = fetch_from(sources, bond, id, record);
        if (result == 0)
            sources->helpful = bond->id;
    }
    return result;
}
