/*
 * Hashing and compressing are most of an import's work, so the small files of a run of steps are
 * stored on all processors before the steps are applied in order. A file that fails here is left to
 * its step, which then meets the error itself.
 *
 * Files of one name share a lane, which one thread takes: successive versions have most chunks in
 * common, and two threads would each store them.
 */
#include "store/import_private.h"

#include <stdatomic.h>

enum {
    LANES = 64,
    THREADS_MAX = 8,
    WORTHWHILE_SIZE = 1024, /* which also bounds how many drafts are held */
};

struct early_file {
    struct bytes bytes;
    unsigned lane;
    struct draft *draft; /* saved; or NULL */
};

struct ahead {
    struct objects *objects;
    GArray *files; /* in the order of their steps */
    guint taken;
    atomic_uint next_lane;
};

static struct early_file *file_at(const struct ahead *ahead, guint index)
{
    return &g_array_index(ahead->files, struct early_file, index);
}

/* Finds the files that are one DATA. */
static int find_files(struct bytes steps, GArray *files)
{
    struct early_file file = {0};
    for (struct reader in = reader_of(steps); reader_left(&in);) {
        struct step step;
        char name[NAME_MAX + 1];
        TRY(step_unpack(&in, &step, name));
        if (step.kind == STEP_OPEN)
            file.lane = g_str_hash(name) % LANES;
        if (step.kind == STEP_PUT && file.bytes.size >= WORTHWHILE_SIZE)
            g_array_append_val(files, file);
        file.bytes = step.kind == STEP_DATA && step.number == 0 ? step.data : bytes_of(NULL, 0);
    }
    return 0;
}

static void *store_lanes(void *context)
{
    struct ahead *ahead = context;
    for (unsigned lane; (lane = atomic_fetch_add(&ahead->next_lane, 1)) < LANES;)
        for (guint i = 0; i < ahead->files->len; i++) {
            struct early_file *file = file_at(ahead, i);
            if (file->lane == lane)
                draft_of_bytes(ahead->objects, file->bytes, &(struct content){0}, &file->draft);
        }
    return NULL;
}

int ahead_store(struct objects *objects, struct bytes steps, struct ahead **out)
{
    AUTO(ahead) ahead = g_new0(struct ahead, 1);
    ahead->objects = objects;
    ahead->files = g_array_new(false, false, sizeof(struct early_file));
    TRY(find_files(steps, ahead->files));

    pthread_t others[THREADS_MAX];
    guint wanted = MIN(MIN(g_get_num_processors(), THREADS_MAX), ahead->files->len);
    guint started = 0;
    while (started + 1 < wanted && pthread_create(&others[started], NULL, store_lanes, ahead) == 0)
        started++;
    store_lanes(ahead);
    while (started)
        pthread_join(others[--started], NULL);
    *out = g_steal_pointer(&ahead);
    return 0;
}

void ahead_free(struct ahead *ahead)
{
    for (guint i = 0; i < ahead->files->len; i++)
        g_clear_pointer(&file_at(ahead, i)->draft, draft_free);
    g_array_unref(ahead->files);
    g_free(ahead);
}

struct draft *ahead_take(struct ahead *ahead, struct bytes data)
{
    if (ahead->taken == ahead->files->len || file_at(ahead, ahead->taken)->bytes.data != data.data)
        return NULL;
    return g_steal_pointer(&file_at(ahead, ahead->taken++)->draft);
}
