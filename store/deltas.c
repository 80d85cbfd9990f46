#include "store/deltas.h"

#include "store/chains.h"

enum {
    CHANGE_SIZE_MAX = 64 << 20,
    FRONTIER_MAX = 1 << 16,
    TRIAL_LEVEL = 3,
    WORTHWHILE_SIZE = 100, /* a smaller record is mostly its digest */
    MISSES_MAX = 64,       /* in a row; then the rest is taken to be no better */
};

static struct ref ref_at(const GArray *refs, unsigned index)
{
    return g_array_index(refs, struct ref, index);
}

static int add_root(struct objects *objects, const struct content *content, GArray *refs)
{
    if (!content || !content->root)
        return 0;
    AUTO(object) root = NULL;
    if (objects_evicted(objects, content->root))
        return 0;
    TRY(objects_load(objects, ref_of(content), &root));
    g_array_append_val(refs, root->ref);
    return 0;
}

static struct id_set *ids_of(const GArray *refs)
{
    struct id_set *ids = id_set_new();
    for (unsigned i = 0; i < refs->len; i++)
        id_set_add(ids, ref_at(refs, i).id);
    return ids;
}

/* Drops holes and what is in `shared`, and replaces the lists of one height by their refs. */
static int descend(struct objects *objects, GArray **refs, const struct id_set *shared,
                   unsigned height)
{
    g_autoptr(GArray) above = *refs;
    *refs = refs_new();
    for (unsigned i = 0; i < above->len && (*refs)->len <= FRONTIER_MAX; i++) {
        struct ref ref = ref_at(above, i);
        if (ref.id == 0 || id_set_has(shared, ref.id))
            continue;
        AUTO(object) list = NULL;
        if (height > 0 && ref.height == height)
            TRY(objects_load(objects, ref, &list));
        g_array_append_vals(*refs, list ? list->refs : &ref, list ? list->length : 1);
    }
    return (*refs)->len <= FRONTIER_MAX ? 0 : VISIT_STOP;
}

/* Narrows two roots down to the chunks that only one of them has, without opening shared lists. */
static int find_changes(struct objects *objects, GArray **old, GArray **new)
{
    unsigned top =
        MAX((*old)->len ? ref_at(*old, 0).height : 0, (*new)->len ? ref_at(*new, 0).height : 0);
    for (unsigned height = top + 1; height-- > 0;) {
        AUTO(id_set) old_ids = ids_of(*old);
        AUTO(id_set) new_ids = ids_of(*new);
        TRY(descend(objects, old, new_ids, height));
        TRY(descend(objects, new, old_ids, height));
    }
    return 0;
}

static uint64_t size_of(const GArray *refs)
{
    uint64_t size = 0;
    for (unsigned i = 0; i < refs->len; i++)
        size += ref_at(refs, i).size;
    return size;
}

/* A whole chunk, and the best base that has been tried for it. */
struct trial {
    struct objects *objects;
    struct object *chunk;
    struct link link;
    size_t size; /* of the record that this base gives, roughly */
    unsigned index;
};

static int try_base(struct trial *trial, const GArray *bases, unsigned index)
{
    struct ref ref = ref_at(bases, index);
    uint64_t id = trial->chunk->ref.id, end;
    unsigned length;
    TRY(chain_end(trial->objects, ref.id, &end, &length));
    if (ref.id <= id || trial->link.below + 1 + length > CHAIN_MAX ||
        objects_evicted(trial->objects, ref.id))
        return 0;

    AUTO(object) base = NULL;
    TRY(objects_load(trial->objects, ref, &base));
    g_autofree uint8_t *buffer = g_malloc(RECORD_HEAD_MAX + trial->chunk->ref.size);
    struct bytes value =
        record_encode(id, &(struct record){RECORD_DELTA, .base = ref.id},
                      object_bytes(trial->chunk), object_bytes(base), TRIAL_LEVEL, buffer);
    if (value.size < trial->size) {
        trial->size = value.size;
        trial->link.base = ref.id;
        trial->index = index;
    }
    return 0;
}

/* The new chunks, and how far the old ones have come through them. */
struct pairing {
    struct objects *objects;
    const GArray *bases;
    unsigned next;   /* after the last base that was taken */
    unsigned misses; /* in a row */
};

/* Tries the bases around the last one taken, and around `guess`. */
static int try_bases(struct trial *trial, const struct pairing *pairing, unsigned guess)
{
    for (unsigned i = MAX(MIN(guess, pairing->next), 1) - 1;
         i < pairing->bases->len && i <= MAX(guess, pairing->next) + 1; i++) {
        if (i > MIN(guess, pairing->next) + 1)
            i = MAX(i, MAX(guess, pairing->next) - 1);
        TRY(try_base(trial, pairing->bases, i));
    }
    return 0;
}

static int tighten(struct pairing *pairing, uint64_t id, unsigned guess)
{
    struct objects *objects = pairing->objects;

    /* A chunk that came back by a revert is a delta already. What it displaced is not. */
    unsigned length;
    TRY(chain_end(objects, id, &id, &length));

    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(objects, id, &value, &record));
    size_t size = db_value_bytes(value).size;
    if (size < WORTHWHILE_SIZE)
        return 0;

    AUTO(object) chunk = NULL;
    TRY(objects_load(objects, chunk_ref(id, record.size), &chunk));
    struct trial trial = {objects, chunk, .size = size - size / 4};
    TRY(link_get(objects, id, &trial.link));
    TRY(try_bases(&trial, pairing, guess));
    if (trial.link.base) {
        pairing->next = trial.index + 1;
    } else if (record.kind == RECORD_PLAIN || length > 0) {
        pairing->misses++;
        return 0;
    }
    pairing->misses = 0;
    return chunk_rewrite(objects, id, trial.link, size);
}

int deltas_store(struct objects *objects, const struct content *older, const struct content *newer)
{
    expect_delay();
    g_autoptr(GArray) old = refs_new();
    g_autoptr(GArray) new = refs_new();
    TRY(add_root(objects, older, old));
    TRY(add_root(objects, newer, new));
    int result = find_changes(objects, &old, &new);
    if (result != 0 || size_of(old) > CHANGE_SIZE_MAX)
        return MIN(result, 0);

    struct pairing pairing = {objects, new};
    for (unsigned i = 0; i < old->len && pairing.misses < MISSES_MAX; i++) {
        LOCKED(&objects->upkeep);
        TRY(tighten(&pairing, ref_at(old, i).id, (unsigned)((uint64_t)i * new->len / old->len)));
    }
    return 0;
}
