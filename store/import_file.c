/* Imports what is not a directory: takes in its bytes, and keeps the inode there if it can. */
#include "store/import_private.h"

#include "lib/xattrs.h"

/* A file with several names. */
struct family {
    uint64_t number;
    uint64_t inode;

    /*
     * While the inode is one that this instant made: its names, as struct spot. If a later name
     * turns out to hold the file already, these join that one, so that it gets no version.
     */
    GArray *spots;
};

static void spot_clear(void *spot)
{
    g_free((char *)((struct spot *)spot)->name);
}

void family_free(void *pointer)
{
    struct family *family = pointer;
    g_clear_pointer(&family->spots, g_array_unref);
    g_free(family);
}

static void family_add(struct family *family, struct spot spot)
{
    if (family->spots)
        g_array_append_vals(family->spots, &(struct spot){spot.dir, g_strdup(spot.name)}, 1);
}

static void found_family(struct import *import, uint64_t number, struct spot spot, uint64_t inode,
                         bool fresh)
{
    struct family *family = g_new(struct family, 1);
    *family = (struct family){number, inode};
    if (fresh) {
        family->spots = g_array_new(false, false, sizeof spot);
        g_array_set_clear_func(family->spots, spot_clear);
    }
    family_add(family, spot);
    g_hash_table_replace(import->families, &family->number, family);
}

static int accept_xattr(void *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                        struct bytes value G_GNUC_UNUSED)
{
    return 0;
}

int import_take_xattrs(struct import *import, struct bytes packed, struct state *state,
                       struct draft **holder)
{
    state->xattrs = (struct content){0};
    if (packed.size == 0)
        return 0;
    if (packed.size > XATTRS_SIZE_MAX)
        return -EPROTO;
    TRY(xattrs_visit(packed, accept_xattr, NULL));
    return draft_of_bytes(store_objects(import->store), packed, &state->xattrs, holder);
}

int import_same_metadata(struct import *import, const struct state *a, const struct state *b,
                         bool *same)
{
    *same = a->mode == b->mode && a->partial == b->partial;
    if (import->style == IMPORT_GIT)
        return 0;
    *same = *same && a->uid == b->uid && a->gid == b->gid && a->device == b->device;
    return *same ? content_equal(store_objects(import->store), &a->xattrs, &b->xattrs, same) : 0;
}

/* Decides whether `old` can stay as the file with that state. No inode can be two files. */
static int claim(struct import *import, const struct inode *old, const struct state *state,
                 bool *kept)
{
    bool exact = import->style != IMPORT_GIT;
    *kept = old->id && old->state.content.size == state->content.size &&
            (!exact || timespec_equal(old->state.mtime, state->mtime)) &&
            !g_hash_table_contains(import->claimed, &old->id);
    if (*kept)
        TRY(import_same_metadata(import, &old->state, state, kept));
    if (*kept)
        TRY(content_equal(store_objects(import->store), &old->state.content, &state->content,
                          kept));
    if (*kept && exact && old->links > 1)
        g_hash_table_add(import->claimed, g_memdup2(&old->id, sizeof old->id));
    return 0;
}

int import_file_open(struct import *import, struct spot spot)
{
    struct inode old = {0};
    if (import->style == IMPORT_VERIFY)
        TRY(import_find(import, spot, &old));
    g_clear_pointer(&import->draft, draft_free);
    import->draft = draft_new(store_objects(import->store), &old.state.content);
    import->offset = 0;
    g_strlcpy(import->name, spot.name, sizeof import->name);
    return 0;
}

/* Checks that the stored file has `size` bytes at `offset`: those in `expected`, or else zeros. */
static int verify_bytes(struct import *import, struct spot spot, uint64_t offset, size_t size,
                        const uint8_t *expected)
{
    g_autofree uint8_t *zeros = expected ? NULL : g_malloc0(size);
    g_autofree uint8_t *stored = g_malloc(size);
    ssize_t got = draft_read(import->draft, offset, stored, size);
    if (got < 0)
        return (int)got;
    if (bytes_compare(bytes_of(stored, (size_t)got), bytes_of(expected ? expected : zeros, size)))
        return import_differs(import, spot);
    return 0;
}

/* Checks that the stored file is blank from the end of the last DATA up to `end`. */
static int verify_hole(struct import *import, struct spot spot, uint64_t end)
{
    for (uint64_t at = import->offset; at < end;) {
        int64_t data = draft_seek(import->draft, at, SEEK_DATA);
        if (data < 0)
            return data == -ENXIO ? 0 : (int)data;
        at = MIN((uint64_t)data, end);
        size_t size = MIN(end - at, IMPORT_DATA_MAX);
        if (size)
            TRY(verify_bytes(import, spot, at, size, NULL));
        at += size;
    }
    return 0;
}

static int write_data(struct import *import, const struct step *step)
{
    struct draft *ready = ahead_take(import->ahead, step->data);
    if (!ready)
        return draft_write(import->draft, step->number, step->data);
    draft_free(import->draft);
    import->draft = ready;
    return 0;
}

int import_file_data(struct import *import, struct spot spot, const struct step *step)
{
    if (step->number < import->offset || step->data.size == 0)
        return -EPROTO;
    if (step->number > CONTENT_SIZE_MAX - step->data.size)
        return -EFBIG;

    if (import->style == IMPORT_VERIFY) {
        TRY(verify_hole(import, spot, step->number));
        TRY(verify_bytes(import, spot, step->number, step->data.size, step->data.data));
    } else {
        TRY(write_data(import, step));
    }
    import->offset = step->number + step->data.size;
    return 0;
}

static bool size_suits_type(uint32_t mode, uint64_t size)
{
    if (S_ISLNK(mode))
        return size > 0 && size < PATH_MAX;
    if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISFIFO(mode) || S_ISSOCK(mode))
        return size == 0;
    return S_ISREG(mode);
}

static int take_content(struct import *import, struct spot spot, const struct inode *old,
                        struct state *state)
{
    uint64_t size = state->content.size;
    if (size < import->offset || !size_suits_type(state->mode, size))
        return -EPROTO;

    if (import->style == IMPORT_VERIFY) {
        state->content = old->state.content;
        return size == state->content.size ? verify_hole(import, spot, size)
                                           : import_differs(import, spot);
    }
    if (size > import->offset)
        TRY(draft_resize(import->draft, size));
    return draft_save(import->draft, &state->content);
}

int import_file_put(struct import *import, struct spot spot, const struct step *step)
{
    AUTO(draft) xattrs = NULL;
    struct inode old;
    struct inode inode = {.state = step->state};
    bool kept;
    TRY(import_find(import, spot, &old));
    TRY(take_content(import, spot, &old, &inode.state));
    TRY(import_take_xattrs(import, step->data, &inode.state, &xattrs));
    TRY(claim(import, &old, &inode.state, &kept));
    if (!kept)
        TRY(import_create(import, spot, &old, &inode));
    if (step->number)
        found_family(import, step->number, spot, kept ? old.id : inode.id, !kept);
    return 0;
}

/* Moves a fresh family over to `old`, if that is the same file. */
static int rejoin(struct import *import, struct family *family, const struct inode *old)
{
    struct inode fresh;
    bool kept;
    TRY(tree_inode(import->store, family->inode, &fresh));
    TRY(claim(import, old, &fresh.state, &kept));
    if (!kept)
        return 0;

    g_autoptr(GArray) spots = g_steal_pointer(&family->spots);
    family->inode = old->id;
    for (guint i = 0; i < spots->len; i++)
        TRY(import_link(import, g_array_index(spots, struct spot, i), &fresh, old->id));
    return 0;
}

int import_file_link(struct import *import, struct spot spot, uint64_t number)
{
    struct family *family = g_hash_table_lookup(import->families, &number);
    struct inode old;
    if (!family)
        return -EPROTO;

    TRY(import_find(import, spot, &old));
    if (old.id && family->spots)
        TRY(rejoin(import, family, &old));
    family_add(family, spot);
    return old.id == family->inode ? 0 : import_link(import, spot, &old, family->inode);
}
