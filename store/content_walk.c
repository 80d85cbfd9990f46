#include "store/content_walk.h"

#include "store/chunker.h"
#include "store/draft.h"

struct walk {
    struct objects *objects;
    uint64_t from, to;
    ref_visitor *visit;
    void *context;
};

static int walk_ref(const struct walk *walk, struct ref ref, uint64_t at)
{
    int result = walk->visit(walk->context, ref, at);
    if (result != WALK_ENTER)
        return result;
    if (ref.id == 0 || ref.height == 0)
        return 0;

    AUTO(object) list = NULL;
    TRY(objects_load(walk->objects, ref, &list));
    for (size_t i = 0; i < list->length && at < walk->to; at += list->refs[i++].size)
        if (at + list->refs[i].size > walk->from)
            TRY(walk_ref(walk, list->refs[i], at));
    return 0;
}

int content_walk(struct objects *objects, struct ref root, uint64_t from, uint64_t to,
                 ref_visitor *visit, void *context)
{
    if (from >= to)
        return 0;
    if (root.id && root.height == HEIGHT_UNKNOWN && objects_away(objects, root.id)) {
        root.height = 0;
    } else if (root.id && root.height == HEIGHT_UNKNOWN) {
        AUTO(object) object = NULL;
        TRY(objects_load(objects, root, &object));
        root = object->ref;
    }
    return walk_ref(&(struct walk){objects, from, to, visit, context}, root, 0);
}

struct reading {
    struct objects *objects;
    uint64_t from, to;
    uint8_t *buffer;
};

static int read_ref(void *context, struct ref ref, uint64_t at)
{
    const struct reading *reading = context;
    uint64_t from = MAX(at, reading->from), size = MIN(at + ref.size, reading->to) - from;
    uint8_t *into = reading->buffer + (from - reading->from);
    if (ref.id == 0)
        memset(into, 0, size);
    else if (ref.height == 0)
        TRY(objects_read(reading->objects, ref, from - at, into, size));
    return WALK_ENTER;
}

int content_read(struct objects *objects, struct ref root, uint64_t offset, void *buffer,
                 size_t size)
{
    if (size > 2 * (size_t)QUICK_SIZE)
        expect_delay();
    struct reading reading = {objects, offset, offset + size, buffer};
    return content_walk(objects, root, reading.from, reading.to, read_ref, &reading);
}

struct cut {
    struct objects *objects;
    uint64_t offset;
};

static int fetch_if_cut(void *context, struct ref ref, uint64_t at)
{
    const struct cut *cut = context;
    if (ref.id == 0 || at == cut->offset)
        return 0;
    if (ref.height > 0)
        return WALK_ENTER;
    AUTO(object) chunk = NULL;
    return objects_load(cut->objects, ref, &chunk);
}

int content_prepare_cut(struct objects *objects, struct ref root, uint64_t offset)
{
    if (!objects->evicting || offset >= root.size)
        return 0;
    return content_walk(objects, root, offset, offset + 1, fetch_if_cut,
                        &(struct cut){objects, offset});
}

struct search {
    bool hole;
    uint64_t found;
};

static int seek_ref(void *context, struct ref ref, uint64_t at)
{
    struct search *search = context;
    uint64_t wanted = search->hole ? ref.size - ref.filled : ref.filled;
    if (wanted < ref.size)
        return wanted ? WALK_ENTER : 0;
    search->found = at;
    return VISIT_STOP;
}

int content_seek(struct objects *objects, struct ref root, uint64_t from, uint64_t to, bool hole,
                 uint64_t *out)
{
    struct search search = {hole, to};
    int result = content_walk(objects, root, from, to, seek_ref, &search);
    *out = MAX(search.found, from);
    return MIN(result, 0);
}

int content_load(struct objects *objects, const struct content *content, GBytes **out)
{
    g_autofree char *data = content->size < G_MAXINT ? g_try_malloc(content->size + 1) : NULL;
    if (!data)
        return -EFBIG;
    TRY(content_read(objects, ref_of(content), 0, data, content->size));
    data[content->size] = '\0';
    *out = g_bytes_new_take(g_steal_pointer(&data), content->size);
    return 0;
}

struct comparison {
    struct objects *objects;
    struct ref other;
    struct ref sought; /* a ref of the first content, */
    uint64_t at;       /* and where it is */
    bool shared;
    uint8_t *zeros, *theirs;
};

static int find_shared(void *context, struct ref ref, uint64_t at)
{
    struct comparison *comparison = context;
    comparison->shared = ref.id == comparison->sought.id && at == comparison->at;
    return comparison->shared || ref.size < comparison->sought.size ? VISIT_STOP : WALK_ENTER;
}

/* Compares a hole with the data that the other content has there, which may be zeros. */
static int compare_hole(const struct comparison *comparison, uint64_t at, uint64_t end)
{
    for (;; at += CHUNK_SIZE_MAX) {
        TRY(content_seek(comparison->objects, comparison->other, at, end, false, &at));
        if (at >= end)
            return 0;
        size_t size = MIN(end - at, CHUNK_SIZE_MAX);
        TRY(content_read(comparison->objects, comparison->other, at, comparison->theirs, size));
        if (memcmp(comparison->zeros, comparison->theirs, size) != 0)
            return VISIT_STOP;
    }
}

static int compare_ref(void *context, struct ref ref, uint64_t at)
{
    struct comparison *comparison = context;
    struct objects *objects = comparison->objects;
    if (ref.id == 0)
        return compare_hole(comparison, at, at + ref.size);

    comparison->sought = ref;
    comparison->at = at;
    int result = content_walk(objects, comparison->other, at, at + 1, find_shared, comparison);
    if (result < 0 || comparison->shared)
        return MIN(result, 0);
    if (ref.height > 0)
        return WALK_ENTER;

    AUTO(object) chunk = NULL;
    TRY(objects_load(objects, ref, &chunk));
    TRY(content_read(objects, comparison->other, at, comparison->theirs, ref.size));
    return memcmp(chunk->data, comparison->theirs, ref.size) == 0 ? 0 : VISIT_STOP;
}

int content_equal(struct objects *objects, const struct content *a, const struct content *b,
                  bool *equal)
{
    *equal = a->size == b->size;
    if (!*equal || a->root == b->root)
        return 0;
    g_autofree uint8_t *zeros = g_malloc0(CHUNK_SIZE_MAX);
    g_autofree uint8_t *theirs = g_malloc(MIN(a->size, OBJECT_SIZE_MAX));
    struct comparison comparison = {objects, ref_of(b), .zeros = zeros, .theirs = theirs};
    int result = content_walk(objects, ref_of(a), 0, a->size, compare_ref, &comparison);
    *equal = result == 0;
    return MIN(result, 0);
}
