/*
 * A draft is stored content and, once it is changed, the extents that take its place. To settle it
 * is to store those, which a save does, and so does a writer that needs their memory.
 */
#include "store/draft.h"

#include "store/content_walk.h"
#include "store/extents.h"

#include <unistd.h>

enum {
    UNSAVED_MAX = 72 << 20,
    SEEK_BLOCK = 4096, /* programs expect holes to be whole blocks */
};

struct draft {
    struct objects *objects;
    GList member;     /* of objects->drafts, under their lock */
    unsigned holders; /* under the objects' lock */
    bool loose;
    atomic_size_t held; /* memory, in `changes` */

    pthread_rwlock_t lock;         /* guards all below */
    _Atomic uint64_t size, filled; /* may be read without it */
    struct ref saved;              /* what the caller has been told, and may be about to record */
    struct ref stored;
    struct extents *changes; /* NULL if the draft is just `stored` */
};

#define HELD __attribute__((cleanup(unlock))) struct draft *

static void unlock(struct draft **draft)
{
    pthread_rwlock_unlock(&(*draft)->lock);
}

static struct draft *lock_to_change(struct draft *draft)
{
    if (pthread_rwlock_trywrlock(&draft->lock) != 0) {
        expect_delay();
        pthread_rwlock_wrlock(&draft->lock);
    }
    return draft;
}

static struct draft *lock_to_read(struct draft *draft)
{
    if (pthread_rwlock_tryrdlock(&draft->lock) != 0) {
        expect_delay();
        pthread_rwlock_rdlock(&draft->lock);
    }
    if (draft->changes && extents_busy(draft->changes)) {
        unlock(&draft);
        if (lock_to_change(draft)->changes)
            extents_wait(draft->changes);
    }
    return draft;
}

static struct draft *open_ref(struct objects *objects, struct ref root, bool loose)
{
    struct draft *draft = g_new(struct draft, 1);
    *draft = (struct draft){.objects = objects,
                            .member.data = draft,
                            .holders = 1,
                            .loose = loose,
                            .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                            .size = root.size,
                            .filled = root.filled,
                            .saved = root,
                            .stored = root};
    {
        LOCKED(&objects->lock);
        g_queue_push_tail_link(&objects->drafts, &draft->member);
    }
    if (!loose || !objects->purging)
        objects_keep(objects, root);
    return draft;
}

struct draft *draft_new(struct objects *objects, const struct content *content)
{
    return open_ref(objects, content ? ref_of(content) : (struct ref){0}, false);
}

struct draft *draft_new_loose(struct objects *objects, const struct content *content)
{
    return open_ref(objects, ref_of(content), true);
}

void draft_reopen(struct draft *draft, const struct content *content)
{
    HELD held = lock_to_change(draft);
    g_assert(!held->changes);
    held->saved = held->stored = ref_of(content);
    held->size = content->size;
    held->filled = content->filled;
    objects_keep(held->objects, held->saved);
}

void draft_free(struct draft *draft)
{
    {
        LOCKED(&draft->objects->lock);
        if (--draft->holders > 0)
            return;
        g_queue_unlink(&draft->objects->drafts, &draft->member);
    }
    g_clear_pointer(&draft->changes, extents_free);
    pthread_rwlock_destroy(&draft->lock);
    g_free(draft);
}

void drafts_keep(struct objects *objects)
{
    g_autoptr(GPtrArray) drafts = g_ptr_array_new();
    {
        LOCKED(&objects->lock);
        for (GList *member = objects->drafts.head; member; member = member->next) {
            ((struct draft *)member->data)->holders++;
            g_ptr_array_add(drafts, member->data);
        }
    }
    for (unsigned i = 0; i < drafts->len; i++) {
        AUTO(draft) open = drafts->pdata[i];
        if (open->loose && objects->purging)
            continue;
        HELD draft = lock_to_read(open);
        objects_keep(objects, draft->saved);
        if (draft->changes)
            extents_keep(draft->changes);
        else
            objects_keep(objects, draft->stored);
    }
}

uint64_t draft_size(struct draft *draft)
{
    return draft->size;
}

uint64_t draft_filled(struct draft *draft)
{
    return draft->filled;
}

static struct extents *changes(struct draft *draft)
{
    if (!draft->changes) {
        draft->changes = extents_new(draft->objects, &draft->held);
        extents_share(draft->changes, 0, draft->stored, 0, draft->size);
    }
    return draft->changes;
}

static int settle(struct draft *draft)
{
    if (!draft->changes)
        return 0;
    extents_wait(draft->changes);
    struct ref root;
    TRY(extents_store(draft->changes, draft->size, &root));
    g_clear_pointer(&draft->changes, extents_free);
    draft->stored = root;
    draft->filled = root.filled;
    return 0;
}

/* Waits for memory that is on its way out. If that is too little, gives the draft with the most. */
static struct draft *find_hoarder(struct objects *objects, size_t limit)
{
    LOCKED(&objects->lock);
    while (objects->unsaved > limit && objects->jobs > 0)
        pthread_cond_wait(&objects->job_ended, &objects->lock);
    if (objects->unsaved <= limit)
        return NULL;

    struct draft *hoarder = objects->drafts.head->data;
    for (GList *member = objects->drafts.head; member; member = member->next)
        if (((struct draft *)member->data)->held > hoarder->held)
            hoarder = member->data;
    hoarder->holders++;
    return hoarder;
}

static int settle_down_to(struct objects *objects, size_t limit)
{
    while (objects->unsaved > limit) {
        expect_delay();
        AUTO(draft) hoarder = find_hoarder(objects, limit);
        if (hoarder) {
            HELD draft = lock_to_change(hoarder);
            TRY(settle(draft));
        }
    }
    return 0;
}

/* Comes before each change, with no draft locked. */
static int make_room(struct objects *objects)
{
    return settle_down_to(objects, UNSAVED_MAX);
}

/* Memory is only a bound on the disk that it will take, so it is stored before a refusal. */
static int admit(struct objects *objects, size_t size)
{
    int result = objects_admit(objects, size);
    if (result != -ENOSPC || objects->unsaved <= QUICK_SIZE)
        return result;
    TRY(db_admit(objects->db, size));
    TRY(settle_down_to(objects, QUICK_SIZE));
    return objects_admit(objects, size);
}

static bool fits(uint64_t offset, uint64_t size)
{
    return offset <= CONTENT_SIZE_MAX && size <= CONTENT_SIZE_MAX - offset;
}

/* How many of `size` bytes at `offset` come before `end`. */
static uint64_t clip(uint64_t offset, uint64_t size, uint64_t end)
{
    return offset < end ? MIN(size, end - offset) : 0;
}

static void note_size(struct draft *draft, uint64_t size, uint64_t newly_filled)
{
    draft->size = size;
    draft->filled = MIN(draft->filled + newly_filled, size);
}

ssize_t draft_read(struct draft *draft, uint64_t offset, void *buffer, size_t size)
{
    HELD held = lock_to_read(draft);
    size = clip(offset, size, held->size);
    if (held->changes)
        TRY(extents_read(held->changes, offset, buffer, size));
    else
        TRY(content_read(held->objects, held->stored, offset, buffer, size));
    return (ssize_t)size;
}

int draft_write(struct draft *draft, uint64_t offset, struct bytes data)
{
    if (!fits(offset, data.size))
        return -EFBIG;
    TRY(admit(draft->objects, data.size));
    if (draft->objects->evicting) {
        HELD held = lock_to_change(draft);
        TRY(extents_prepare_cuts(changes(held), offset, offset + data.size));
    }
    int error = 0;
    for (size_t done = 0, size; done < data.size; done += size) {
        /* Once begun, a write is finished, with room or without. */
        error = error ? error : make_room(draft->objects);
        if (error && done == 0)
            return error;
        size = MIN(data.size - done, WRITE_SIZE_MAX);
        if (size > 4 * (size_t)QUICK_SIZE)
            expect_delay();
        HELD held = lock_to_change(draft);
        extents_write(changes(held), offset + done, bytes_of(data.data + done, size));
        note_size(held, MAX(held->size, offset + done + size), size);
    }
    return 0;
}

int draft_resize(struct draft *draft, uint64_t size)
{
    if (!fits(0, size))
        return -EFBIG;
    HELD held = lock_to_change(draft);
    if (size != held->size) {
        TRY(extents_prepare_cuts(changes(held), size, held->size));
        extents_punch(changes(held), size, held->size);
        note_size(held, size, 0);
    }
    return 0;
}

int draft_punch(struct draft *draft, uint64_t offset, uint64_t size)
{
    TRY(make_room(draft->objects));
    HELD held = lock_to_change(draft);
    size = clip(offset, size, held->size);
    if (size == 0)
        return 0;
    TRY(extents_prepare_cuts(changes(held), offset, offset + size));
    extents_punch(changes(held), offset, offset + size);
    return 0;
}

/* Opens what a draft holds now as another, which will not change. */
static int freeze(struct draft *draft, struct draft **out)
{
    HELD held = lock_to_change(draft);
    TRY(settle(held));
    *out = open_ref(held->objects, held->stored, false);
    return 0;
}

/* Content that was opened after the collector had given it up must not get into a live file. */
static int claim(struct objects *objects, struct ref root)
{
    if (!objects_keep(objects, root))
        return object_damaged(root.id, "has been removed");
    AUTO(db_value) value = NULL;
    struct record record;
    return root.id ? objects_record(objects, root.id, &value, &record) : 0;
}

int64_t draft_copy(struct draft *to, uint64_t to_offset, struct draft *from, uint64_t from_offset,
                   uint64_t size)
{
    TRY(admit(to->objects, 0));
    TRY(make_room(to->objects));
    AUTO(draft) source = NULL;
    TRY(freeze(from, &source));
    struct ref root = source->stored;
    size = clip(from_offset, size, root.size);
    if (size == 0)
        return 0;
    if (!fits(to_offset, size))
        return -EFBIG;

    HELD held = lock_to_change(to);
    TRY(claim(held->objects, root));
    TRY(content_prepare_cut(held->objects, root, from_offset));
    TRY(content_prepare_cut(held->objects, root, from_offset + size));
    TRY(extents_prepare_cuts(changes(held), to_offset, to_offset + size));
    extents_share(changes(held), to_offset, root, from_offset, size);
    note_size(held, MAX(held->size, to_offset + size), MIN(size, root.filled));
    return (int64_t)size;
}

static int seek(struct draft *draft, uint64_t from, bool hole, uint64_t *out)
{
    if (draft->changes)
        return extents_seek(draft->changes, from, draft->size, hole, out);
    return content_seek(draft->objects, draft->stored, from, draft->size, hole, out);
}

static uint64_t block_start(uint64_t offset)
{
    return offset - offset % SEEK_BLOCK;
}

int64_t draft_seek(struct draft *draft, uint64_t offset, int whence)
{
    HELD held = lock_to_read(draft);
    uint64_t size = held->size, at = block_start(offset), data;
    if (offset >= size)
        return -ENXIO;
    if (whence == SEEK_DATA) {
        TRY(seek(held, at, false, &data));
        return data < size ? (int64_t)MAX(block_start(data), offset) : -ENXIO;
    }
    for (;; at = data) {
        TRY(seek(held, at, true, &at));
        at = block_start(at + SEEK_BLOCK - 1);
        if (at >= size)
            return (int64_t)size;
        TRY(seek(held, at, false, &data));
        if (data >= MIN(at + SEEK_BLOCK, size))
            return (int64_t)MAX(at, offset);
    }
}

int draft_save(struct draft *draft, struct content *out)
{
    HELD held = lock_to_change(draft);
    TRY(settle(held));
    held->saved = held->stored;
    *out = (struct content){held->saved.id, held->saved.size, held->saved.filled};
    return 0;
}

int draft_of_bytes(struct objects *objects, struct bytes bytes, struct content *content,
                   struct draft **out)
{
    AUTO(draft) draft = draft_new(objects, NULL);
    TRY(draft_write(draft, 0, bytes));
    TRY(draft_save(draft, content));
    *out = g_steal_pointer(&draft);
    return 0;
}
