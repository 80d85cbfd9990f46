/*
 * Bytes gather in a run, which is cut into chunks. Chunks queue, in order with the refs between
 * them, until there are enough to store together, which a thread does while more gather. Then all
 * go into the levels, where the refs of each height wait to be made into a list of the next.
 */
#include "store/content_builder.h"

#include "store/chunker.h"
#include "store/content_walk.h"

enum {
    GROUP_SIZE = 8 << 20,
    QUEUE_LENGTH_MAX = 1 << 16,

    /* Less than this joins its neighbours. More stays apart, so that a page that is rewritten again
     * and again comes to be a chunk of its own. */
    TINY_SIZE = 4096,
};

#define UNSTORED UINT64_MAX /* the id of a chunk in the queue */

/* A queue whose chunks are being stored. */
struct group {
    struct objects *objects;
    GArray *queue;
    GArray *chunks;    /* of struct bytes */
    GByteArray *bytes; /* that those point into, or NULL if they are the caller's */
    uint64_t *ids;
    bool stored, has_thread; /* the thread owns the rest until it is joined */
    pthread_t thread;
};

struct builder {
    struct objects *objects;
    bool begun;
    GByteArray *bytes; /* of the queued chunks, and then of the run */
    size_t run_start;
    GArray *queue;
    struct group *group; /* comes before the queue; or NULL */
    GArray *levels[HEIGHT_MAX + 1];
    unsigned heights; /* how many of the levels exist */
};

static int group_store(struct group *group)
{
    const GArray *chunks = group->chunks;
    TRY(objects_put(group->objects, false, (const void *)chunks->data, chunks->len, group->ids));
    group->stored = true;
    return 0;
}

/* After a failure, land() tries again and reports why not. */
static void *run_group(void *group)
{
    group_store(group);
    return NULL;
}

static void group_wait(struct group *group)
{
    if (group->has_thread)
        pthread_join(group->thread, NULL);
    group->has_thread = false;
}

static void group_free(struct group *group)
{
    group_wait(group);
    g_array_unref(group->queue);
    g_array_unref(group->chunks);
    g_clear_pointer(&group->bytes, g_byte_array_unref);
    g_free(group->ids);
    g_free(group);
}

DEFINE_AUTO(group, group_free)

struct builder *builder_new(struct objects *objects)
{
    struct builder *builder = g_new(struct builder, 1);
    *builder = (struct builder){objects, .bytes = g_byte_array_new(), .queue = refs_new()};
    return builder;
}

void builder_free(struct builder *builder)
{
    for (unsigned height = 0; height < builder->heights; height++)
        g_array_unref(builder->levels[height]);
    g_clear_pointer(&builder->group, group_free);
    g_array_unref(builder->queue);
    g_byte_array_unref(builder->bytes);
    g_free(builder);
}

static int push(struct builder *builder, struct ref ref);

/* Replaces the first refs of a level by a list in the level above. */
static int make_list(struct builder *builder, unsigned height, unsigned length)
{
    if (height == HEIGHT_MAX)
        return -EFBIG;
    GArray *level = builder->levels[height];
    const struct ref *refs = &g_array_index(level, struct ref, 0);
    struct ref list = {.height = height + 1};
    for (unsigned i = 0; i < length; i++) {
        list.size += refs[i].size;
        list.filled += refs[i].filled;
    }
    if (list.filled > 0) {
        WRITER(out, LIST_SIZE_MAX);
        list_encode(&out, refs, length);
        struct bytes bytes = written(&out);
        TRY(objects_put(builder->objects, true, &bytes, 1, &list.id));
    }
    g_array_remove_range(level, 0, length);
    return push(builder, list);
}

/* A level that overflows splits in half, so that both lists have room to grow. */
static int push(struct builder *builder, struct ref ref)
{
    while (builder->heights <= ref.height)
        builder->levels[builder->heights++] = refs_new();
    GArray *level = builder->levels[ref.height];
    struct ref *last = level->len ? &g_array_index(level, struct ref, level->len - 1) : NULL;
    if (ref.id == 0 && last && last->id == 0)
        last->size += ref.size;
    else
        g_array_append_val(level, ref);
    return level->len > LIST_LENGTH_MAX ? make_list(builder, ref.height, LIST_LENGTH_MAX / 2) : 0;
}

static int close_level(struct builder *builder, unsigned height)
{
    unsigned length = builder->levels[height]->len;
    return length ? make_list(builder, height, length) : 0;
}

static int append(struct builder *builder, struct ref ref)
{
    for (unsigned height = 0; height < MIN(ref.height, builder->heights); height++)
        TRY(close_level(builder, height));
    return push(builder, ref);
}

/* Sees a group stored, and empties it into the levels. */
static int land(struct builder *builder, struct group *group)
{
    group_wait(group);
    if (!group->stored)
        TRY(group_store(group));
    for (unsigned i = 0, stored = 0; i < group->queue->len; i++) {
        struct ref ref = g_array_index(group->queue, struct ref, i);
        if (ref.id == UNSTORED)
            ref.id = group->ids[stored++];
        TRY(append(builder, ref));
    }
    return 0;
}

/* `chunks` are the bytes that the queue stands for. */
static struct group *take_queue(struct builder *builder, GArray *chunks)
{
    struct group group = {builder->objects, builder->queue, g_array_ref(chunks),
                          .ids = g_new(uint64_t, chunks->len + 1)};
    builder->queue = refs_new();
    return g_memdup2(&group, sizeof group);
}

static GArray *find_queued_chunks(const struct builder *builder)
{
    GArray *chunks = g_array_new(false, false, sizeof(struct bytes));
    size_t start = 0;
    for (unsigned i = 0; i < builder->queue->len; i++) {
        struct ref ref = g_array_index(builder->queue, struct ref, i);
        if (ref.id != UNSTORED)
            continue;
        struct bytes chunk = bytes_of(builder->bytes->data + start, ref.size);
        g_array_append_val(chunks, chunk);
        start += ref.size;
    }
    return chunks;
}

/* Hands the group the builder's bytes, all but the run, and a thread. */
static void send_off(struct builder *builder, struct group *group)
{
    group->bytes = builder->bytes;
    builder->bytes = g_byte_array_sized_new(GROUP_SIZE);
    append_bytes(builder->bytes, bytes_of(group->bytes->data + builder->run_start,
                                          group->bytes->len - builder->run_start));
    builder->run_start = 0;
    expect_delay();
    group->has_thread = pthread_create(&group->thread, NULL, run_group, group) == 0;
}

/* Stores the queue: in the background, if `more` is to follow. */
static int drain(struct builder *builder, bool more)
{
    AUTO(group) previous = builder->group;
    g_autoptr(GArray) chunks = find_queued_chunks(builder);
    builder->group = take_queue(builder, chunks);
    if (more || previous)
        send_off(builder, builder->group);
    if (previous)
        TRY(land(builder, previous));
    return more ? 0 : land(builder, builder->group);
}

static void queue_chunks(struct builder *builder, const GArray *chunks)
{
    for (unsigned i = 0; i < chunks->len; i++) {
        size_t size = g_array_index(chunks, struct bytes, i).size;
        struct ref ref = chunk_ref(UNSTORED, size);
        g_array_append_val(builder->queue, ref);
    }
}

static void cut_run(struct builder *builder, bool more)
{
    size_t size = builder->bytes->len - builder->run_start;
    if (size == 0)
        return;
    g_autoptr(GArray) chunks = g_array_new(false, false, sizeof(struct bytes));
    builder->run_start +=
        chunker_cut(bytes_of(builder->bytes->data + builder->run_start, size), more, chunks);
    queue_chunks(builder, chunks);
}

int builder_add_bytes(struct builder *builder, struct bytes bytes)
{
    builder->begun = true;
    for (size_t done = 0, size; done < bytes.size; done += size) {
        size = MIN(bytes.size - done, GROUP_SIZE - builder->bytes->len);
        g_byte_array_append(builder->bytes, bytes.data + done, size);
        if (builder->bytes->len == GROUP_SIZE) {
            cut_run(builder, true);
            TRY(drain(builder, true));
        }
    }
    return 0;
}

static int add_ref(struct builder *builder, struct ref ref)
{
    builder->begun = true;
    cut_run(builder, false);
    g_array_append_val(builder->queue, ref);
    return builder->queue->len >= QUEUE_LENGTH_MAX ? drain(builder, true) : 0;
}

int builder_add_hole(struct builder *builder, uint64_t size)
{
    return size ? add_ref(builder, (struct ref){.size = size}) : 0;
}

static int add_part(struct builder *builder, struct ref ref, size_t offset, size_t size)
{
    AUTO(object) chunk = NULL;
    TRY(objects_load(builder->objects, ref, &chunk));
    if (size >= TINY_SIZE)
        cut_run(builder, false);
    TRY(builder_add_bytes(builder, bytes_of(chunk->data + offset, size)));
    if (size >= TINY_SIZE)
        cut_run(builder, false);
    return 0;
}

struct range {
    struct builder *builder;
    uint64_t from, to;
    bool first, last;
};

static int add_from_range(void *context, struct ref ref, uint64_t at)
{
    const struct range *range = context;
    uint64_t from = MAX(at, range->from), to = MIN(at + ref.size, range->to);
    if (ref.id == 0)
        return builder_add_hole(range->builder, to - from);

    bool at_seam = (from == range->from && !range->first) || (to == range->to && !range->last);
    bool joins = at_seam && (ref.height > 0 || (ref.size < TINY_SIZE &&
                                                !objects_away(range->builder->objects, ref.id)));
    if (to - from == ref.size && !joins)
        return add_ref(range->builder, ref);
    return ref.height > 0 ? WALK_ENTER : add_part(range->builder, ref, from - at, to - from);
}

int builder_add_range(struct builder *builder, struct ref root, uint64_t from, uint64_t to,
                      bool last)
{
    struct range range = {builder, from, to, !builder->begun, last};
    return content_walk(builder->objects, root, from, to, add_from_range, &range);
}

static int make_root(struct builder *builder, struct ref *out)
{
    *out = (struct ref){0};
    for (unsigned height = 0; height < builder->heights; height++) {
        const GArray *level = builder->levels[height];
        if (height + 1 == builder->heights && level->len == 1)
            *out = g_array_index(level, struct ref, 0);
        else
            TRY(close_level(builder, height));
    }
    return 0;
}

int builder_finish(struct builder *builder, struct ref *out)
{
    size_t size = builder->bytes->len;
    if (!builder->group && builder->queue->len == 0 && size > 0 && size <= OBJECT_SIZE_MAX)
        return content_of_chunk(builder->objects, bytes_of(builder->bytes->data, size), out);
    cut_run(builder, false);
    TRY(drain(builder, false));
    return make_root(builder, out);
}

int content_of_chunks(struct objects *objects, GArray *chunks, struct ref *out)
{
    AUTO(builder) builder = builder_new(objects);
    queue_chunks(builder, chunks);
    AUTO(group) group = take_queue(builder, chunks);
    TRY(land(builder, group));
    return make_root(builder, out);
}

int content_of_chunk(struct objects *objects, struct bytes chunk, struct ref *out)
{
    *out = chunk_ref(0, chunk.size);
    return objects_put(objects, false, &chunk, 1, &out->id);
}
