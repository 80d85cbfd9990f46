#include "store/content_check.h"

#include "store/chains.h"

enum {
    REPORT_EVERY = 256
};

struct content_check {
    struct objects *objects;
    bool rehash, healing;
    struct id_set *seen;
    uint64_t count;
    GHashTable *faults; /* messages, by id */
    uint64_t highest;
    const struct progress *progress;
    int abandoned;
};

struct content_check *content_check_new(struct objects *objects, bool rehash)
{
    expect_delay();
    pthread_mutex_lock(&objects->upkeep);
    struct content_check *check = g_new(struct content_check, 1);
    *check = (struct content_check){
        objects, rehash, .seen = id_set_new(),
        .faults = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    return check;
}

void content_check_free(struct content_check *check)
{
    pthread_mutex_unlock(&check->objects->upkeep);
    id_set_free(check->seen);
    g_hash_table_destroy(check->faults);
    g_free(check);
}

/* An object as it was read. */
struct found {
    struct db_value *value; /* NULL until then */
    struct record record;
    struct object *list; /* NULL for a chunk */
};

static void found_clear(struct found *found)
{
    g_clear_pointer(&found->value, db_value_free);
    g_clear_pointer(&found->list, object_release);
}

#define AUTO_FOUND __attribute__((cleanup(found_clear))) struct found

static int check_once(struct content_check *check, uint64_t id, const struct ref *expected,
                      unsigned depth, struct found *known);

static int check_list(struct content_check *check, const struct record *record,
                      const struct object *list)
{
    TRY(digest_check(list->ref.id, &record->digest, record->payload));
    int error = 0;
    for (const struct ref *ref = list->refs; ref < list->refs + list->length; ref++)
        if (ref->id && check_once(check, ref->id, ref, 0, &(struct found){0}) != 0)
            error = -EIO;
    return error;
}

/* The collector goes by the links, so a delta that lacks its own could lose its base. */
static int check_delta(struct content_check *check, uint64_t id, uint64_t base, unsigned depth)
{
    struct link link;
    TRY(link_get(check->objects, id, &link));
    if (link.base != base)
        return object_damaged(id, "is a delta whose link is wrong");
    if (depth >= CHAIN_MAX)
        return object_damaged(id, "is in too long a chain of deltas");
    return check_once(check, base, NULL, depth + 1, &(struct found){0});
}

/* Reads the record, holds it to `expected`, which is NULL for a base, and decodes it if a list. */
static int check_record(struct objects *objects, uint64_t id, const struct ref *expected,
                        struct found *found)
{
    found_clear(found);
    TRY(objects_record(objects, id, &found->value, &found->record));
    if (found->record.kind != RECORD_LIST)
        return expected ? ref_check(*expected, chunk_ref(id, found->record.size)) : 0;
    if (!expected)
        return object_damaged(id, "cannot be the base of a delta");
    TRY(objects_decode(objects, id, &found->record, &found->list));
    return ref_check(*expected, found->list->ref);
}

/* `known` is empty, or has passed check_record() already. It is left empty. */
static int check_object(struct content_check *check, uint64_t id, const struct ref *expected,
                        unsigned depth, struct found *known)
{
    AUTO_FOUND found = *known;
    *known = (struct found){0};
    if (!found.value)
        TRY(check_record(check->objects, id, expected, &found));
    const struct record *record = &found.record;
    if (found.list)
        return check_list(check, record, found.list);
    if (record->base)
        TRY(check_delta(check, id, record->base, depth));
    if (!check->rehash || record->kind == RECORD_EVICTED)
        return 0;
    AUTO(object) chunk = NULL;
    TRY(objects_decode(check->objects, id, record, &chunk));
    return digest_check(id, &record->digest, object_bytes(chunk));
}

/* Returns 0 if the object, which failed with `error`, has been replaced by a remote's copy. */
static int heal(struct content_check *check, uint64_t id, int error)
{
    g_autoptr(GBytes) fetched = NULL;
    TRY(check->healing ? objects_fetch(check->objects, id, error, &fetched) : error);
    object_cache_clear(check->objects->cache);
    return objects_replace(check->objects, (struct parcel){id, bytes_of_block(fetched)});
}

static int check_once(struct content_check *check, uint64_t id, const struct ref *expected,
                      unsigned depth, struct found *known)
{
    TRY(check->abandoned);
    if (!id_set_add(check->seen, id)) {
        const char *fault = g_hash_table_lookup(check->faults, &id);
        return fault ? fail(-EIO, "%s", fault) : 0;
    }
    if (id < OBJECT_ID_MAX)
        check->highest = MAX(check->highest, id);
    if (++check->count % REPORT_EVERY == 0)
        check->abandoned = progress_report(check->progress, "checking content", check->count, 0);
    int error = check_object(check, id, expected, depth, known);
    if (error && (error = heal(check, id, error)) == 0)
        error = check_object(check, id, expected, depth, known);
    if (!error)
        return 0;
    char *fault = g_strdup(failure(error));
    g_hash_table_insert(check->faults, g_memdup2(&id, sizeof id), fault);
    return fail(-EIO, "%s", fault);
}

/* A list's digest vouches for the sizes in it, but each holder of a root has its own to check. */
int content_check(struct content_check *check, const struct content *content)
{
    struct ref root = ref_of(content);
    if (root.id == 0)
        return root.filled ? fail(-EIO, "content that is not all holes has no object") : 0;
    if (check->objects->sparse)
        return 0;

    AUTO_FOUND found = {0};
    int error = check_record(check->objects, root.id, &root, &found);
    if (error && (error = heal(check, root.id, error)) == 0)
        error = check_record(check->objects, root.id, &root, &found);
    if (error && root.id < OBJECT_ID_MAX) {
        check->highest = MAX(check->highest, root.id);
        return error;
    }
    error = error ? error : check_once(check, root.id, &root, 0, &found);
    return check->abandoned ? check->abandoned : error;
}

void content_check_heal(struct content_check *check)
{
    check->healing = true;
}

void content_check_watch(struct content_check *check, const struct progress *progress)
{
    check->progress = progress;
}

bool content_check_has_seen(const struct content_check *check, uint64_t id)
{
    return check->objects->sparse || id_set_has(check->seen, id);
}

uint64_t content_check_floor(const struct content_check *check)
{
    return check->highest >= check->objects->next_id ? check->highest + 1 : 0;
}

uint64_t content_check_objects(const struct content_check *check)
{
    return check->count;
}

uint64_t content_check_damaged(const struct content_check *check)
{
    return g_hash_table_size(check->faults);
}
