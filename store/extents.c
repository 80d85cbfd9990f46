#include "store/extents.h"

#include "store/chunker.h"
#include "store/content_builder.h"
#include "store/content_walk.h"

enum {
    JOB_SIZE = 16 << 20,
    BUFFER_SIZE_MAX = JOB_SIZE + WRITE_SIZE_MAX,
    EXTENT_OVERHEAD = 160, /* with its node in the tree */
};

struct extent {
    uint64_t start, size;
    uint8_t *data; /* new bytes, or else NULL and the bytes are `skip` into `root` */
    size_t capacity;
    struct ref root;
    uint64_t skip;
};

struct extents {
    struct objects *objects;
    atomic_size_t *held;
    GTree *tree; /* by start */
    GQueue jobs;
    uint64_t jobs_end; /* no job's extent reaches past this */
};

/* Until it is joined, the thread owns all of its extent but `start` and `size`. */
struct job {
    struct extents *extents;
    struct extent *extent;
    GArray *chunks;
    pthread_t thread;
};

static void charge(const struct extents *extents, ptrdiff_t size)
{
    *extents->held += (size_t)size;
    extents->objects->unsaved += (size_t)size;
}

static void set_capacity(const struct extents *extents, struct extent *extent, size_t capacity)
{
    charge(extents, (ptrdiff_t)(capacity - extent->capacity));
    extent->data = g_realloc(extent->data, capacity);
    extent->capacity = capacity;
}

static uint64_t end_of(const struct extent *extent)
{
    return extent->start + extent->size;
}

static struct extent *extent_at(GTreeNode *node)
{
    return node ? g_tree_node_value(node) : NULL;
}

/* The node of the first extent that ends after `offset`. */
static GTreeNode *first_after(const struct extents *extents, uint64_t offset)
{
    GTreeNode *next = g_tree_upper_bound(extents->tree, &offset);
    GTreeNode *previous = next ? g_tree_node_previous(next) : g_tree_node_last(extents->tree);
    return previous && end_of(extent_at(previous)) > offset ? previous : next;
}

static struct extent *insert(struct extents *extents, struct extent model)
{
    struct extent *extent = g_memdup2(&model, sizeof model);
    g_tree_insert(extents->tree, &extent->start, extent);
    charge(extents, EXTENT_OVERHEAD);
    return extent;
}

static void discard(struct extents *extents, struct extent *extent)
{
    g_tree_remove(extents->tree, &extent->start);
    set_capacity(extents, extent, 0);
    charge(extents, -EXTENT_OVERHEAD);
    g_free(extent);
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

struct extents *extents_new(struct objects *objects, atomic_size_t *held)
{
    struct extents *extents = g_new(struct extents, 1);
    *extents = (struct extents){objects, held, g_tree_new(compare_starts)};
    return extents;
}

void extents_free(struct extents *extents)
{
    extents_punch(extents, 0, UINT64_MAX);
    g_tree_destroy(extents->tree);
    g_free(extents);
}

static void count_job(struct objects *objects, int change)
{
    LOCKED(&objects->lock);
    objects->jobs += change;
    pthread_cond_broadcast(&objects->job_ended);
}

static void *run_job(void *context)
{
    struct job *job = context;
    struct objects *objects = job->extents->objects;
    if (content_of_chunks(objects, job->chunks, &job->extent->root) == 0)
        set_capacity(job->extents, job->extent, 0);
    count_job(objects, -1);
    return NULL;
}

static void job_free(struct job *job)
{
    g_array_unref(job->chunks);
    g_free(job);
}

static void join_oldest(struct extents *extents)
{
    struct job *job = g_queue_pop_head(&extents->jobs);
    expect_delay();
    pthread_join(job->thread, NULL);
    job_free(job);
}

bool extents_busy(const struct extents *extents)
{
    return extents->jobs.length > 0;
}

void extents_wait(struct extents *extents)
{
    while (extents_busy(extents))
        join_oldest(extents);
    extents->jobs_end = 0;
}

/* Makes the part of an extent from `offset` on into a new one. */
static struct extent *split(struct extents *extents, struct extent *extent, uint64_t offset)
{
    uint64_t kept = offset - extent->start;
    struct extent *tail =
        insert(extents, (struct extent){offset, extent->size - kept, .root = extent->root,
                                        .skip = extent->skip + kept});
    if (extent->data) {
        set_capacity(extents, tail, tail->size);
        memcpy(tail->data, extent->data + kept, tail->size);
        tail->skip = 0;
    }
    extent->size = kept;
    return tail;
}

static void start_job(struct extents *extents, struct extent *extent)
{
    enum {
        UNJOINED_MAX = 8
    };
    expect_delay();
    if (extents->jobs.length == UNJOINED_MAX)
        join_oldest(extents);

    struct job *job = g_new(struct job, 1);
    *job = (struct job){extents, extent, g_array_new(false, false, sizeof(struct bytes))};
    size_t size = chunker_cut(bytes_of(extent->data, extent->size - 1), true, job->chunks);
    set_capacity(extents, split(extents, extent, extent->start + size), BUFFER_SIZE_MAX);

    count_job(extents->objects, 1);
    if (pthread_create(&job->thread, NULL, run_job, job) == 0) {
        g_queue_push_tail(&extents->jobs, job);
        extents->jobs_end = MAX(extents->jobs_end, end_of(extent));
    } else {
        run_job(job);
        job_free(job);
    }
}

void extents_punch(struct extents *extents, uint64_t from, uint64_t to)
{
    if (from < extents->jobs_end)
        extents_wait(extents);
    for (struct extent *extent; from < to && (extent = extent_at(first_after(extents, from)));) {
        if (extent->start >= to)
            break;
        if (end_of(extent) > to)
            split(extents, extent, to);
        if (extent->start < from)
            extent->size = from - extent->start;
        else
            discard(extents, extent);
    }
}

static int prepare_cut(const struct extents *extents, uint64_t offset)
{
    const struct extent *extent = extent_at(first_after(extents, offset));
    if (!extent || extent->start >= offset || extent->data)
        return 0;
    return content_prepare_cut(extents->objects, extent->root,
                               extent->skip + offset - extent->start);
}

int extents_prepare_cuts(struct extents *extents, uint64_t from, uint64_t to)
{
    if (!extents->objects->evicting || from >= to)
        return 0;
    if (from < extents->jobs_end)
        extents_wait(extents);
    TRY(prepare_cut(extents, from));
    return prepare_cut(extents, to);
}

void extents_share(struct extents *extents, uint64_t offset, struct ref root, uint64_t skip,
                   uint64_t size)
{
    extents_punch(extents, offset, offset + size);
    if (root.id && size)
        insert(extents, (struct extent){offset, size, .root = root, .skip = skip});
}

/* Writes into new bytes, or at their end. No other extent may be in the way. */
static void fill(struct extents *extents, struct extent *extent, uint64_t offset, struct bytes data)
{
    size_t end = offset - extent->start + data.size;
    if (end > extent->capacity)
        set_capacity(extents, extent, MAX(end, MIN(2 * extent->capacity, BUFFER_SIZE_MAX)));
    memcpy(extent->data + (offset - extent->start), data.data, data.size);
    extent->size = MAX(extent->size, end);
}

/* The new bytes that hold `offset`, or else those that end there. */
static struct extent *find_writable(const struct extents *extents, uint64_t offset)
{
    struct extent *extent = extent_at(first_after(extents, offset));
    if (extent && extent->start <= offset && extent->data)
        return extent;
    if (offset <= extents->jobs_end)
        return NULL;
    extent = extent_at(first_after(extents, offset - 1));
    return extent && extent->start < offset && extent->data ? extent : NULL;
}

/* Mends a run that arrived out of order. Only the shorter part is copied, so this stays cheap. */
static void join_next(struct extents *extents, struct extent *extent)
{
    uint64_t end = end_of(extent);
    struct extent *next = g_tree_lookup(extents->tree, &end);
    if (next && next->data && next->size <= extent->size && next->size + extent->size <= JOB_SIZE) {
        fill(extents, extent, end, bytes_of(next->data, next->size));
        discard(extents, next);
    }
}

void extents_write(struct extents *extents, uint64_t offset, struct bytes data)
{
    if (offset < extents->jobs_end)
        extents_wait(extents);
    struct extent *extent = find_writable(extents, offset);
    extents_punch(extents, extent ? end_of(extent) : offset, offset + data.size);
    if (!extent)
        extent = insert(extents, (struct extent){offset});
    fill(extents, extent, offset, data);
    join_next(extents, extent);
    if (extent->size >= JOB_SIZE)
        start_job(extents, extent);
}

int extents_read(const struct extents *extents, uint64_t offset, void *buffer, size_t size)
{
    uint64_t at = offset, end = offset + size;
    for (GTreeNode *node = first_after(extents, at); at < end; node = g_tree_node_next(node)) {
        const struct extent *extent = extent_at(node);
        uint64_t from = extent ? CLAMP(extent->start, at, end) : end;
        memset((uint8_t *)buffer + (at - offset), 0, from - at);
        if (from == end)
            break;
        at = MIN(end_of(extent), end);
        uint8_t *into = (uint8_t *)buffer + (from - offset);
        if (extent->data)
            memcpy(into, extent->data + (from - extent->start), at - from);
        else
            TRY(content_read(extents->objects, extent->root, extent->skip + from - extent->start,
                             into, at - from));
    }
    return 0;
}

int extents_seek(const struct extents *extents, uint64_t from, uint64_t to, bool hole,
                 uint64_t *out)
{
    uint64_t at = from;
    for (GTreeNode *node = first_after(extents, at); node; node = g_tree_node_next(node)) {
        const struct extent *extent = extent_at(node);
        if (at >= to || (hole && extent->start > at))
            break;
        uint64_t inside = MAX(at, extent->start) - extent->start;
        uint64_t found = hole ? extent->size : inside;
        if (!extent->data)
            TRY(content_seek(extents->objects, extent->root, extent->skip + inside,
                             extent->skip + extent->size, hole, &found));
        at = extent->start + found - extent->skip;
        if (at < end_of(extent)) {
            *out = MIN(at, to);
            return 0;
        }
    }
    *out = hole ? MIN(at, to) : to;
    return 0;
}

int extents_store(const struct extents *extents, uint64_t size, struct ref *out)
{
    GTreeNode *node = g_tree_node_first(extents->tree);
    const struct extent *extent = extent_at(node);
    if (extent && extent->data && extent->size == size && size <= OBJECT_SIZE_MAX)
        return content_of_chunk(extents->objects, bytes_of(extent->data, size), out);
    if (*extents->held > QUICK_SIZE || g_tree_nnodes(extents->tree) > 3)
        expect_delay();

    AUTO(builder) builder = builder_new(extents->objects);
    uint64_t at = 0;
    for (; (extent = extent_at(node)); node = g_tree_node_next(node)) {
        TRY(builder_add_hole(builder, extent->start - at));
        at = end_of(extent);
        if (extent->data)
            TRY(builder_add_bytes(builder, bytes_of(extent->data, extent->size)));
        else
            TRY(builder_add_range(builder, extent->root, extent->skip, extent->skip + extent->size,
                                  at == size));
    }
    TRY(builder_add_hole(builder, size - at));
    return builder_finish(builder, out);
}

void extents_keep(const struct extents *extents)
{
    for (GTreeNode *node = g_tree_node_first(extents->tree); node; node = g_tree_node_next(node))
        if (!extent_at(node)->data)
            objects_keep(extents->objects, extent_at(node)->root);
}
