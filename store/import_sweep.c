/*
 * Ends a whole instant: removes the names that no step gave, and then, as nothing will disturb them
 * any more, sets the directories' mtimes.
 *
 * A directory may hold more names than memory does, so both sides are sorted and merged. Records
 * sort by their directory's id. Each directory has a heading, which starts with a NUL and so comes
 * first, and a record for each name to spare.
 */
#include "store/import_private.h"

enum {
    SWEEP_MEMORY = 8 << 20
};

struct sweep {
    struct import *import;
    int more; /* whether a record is at hand */
    int64_t dir;
    struct bytes record;
};

struct sorter *sweep_sorter(struct import *import)
{
    return sorter_new(store_path(import->store), SWEEP_MEMORY);
}

int sweep_note_directory(struct import *import, const struct import_level *level,
                         struct timespec mtime)
{
    WRITER(heading, 2 + 2 * VARINT_MAX);
    put_u8(&heading, 0);
    put_u8(&heading, level->fresh);
    put_timespec(&heading, mtime);
    return sorter_add(import->named, (int64_t)level->dir, written(&heading));
}

static int add_name(struct sorter *sorter, uint64_t dir, const char *name)
{
    return sorter_add(sorter, (int64_t)dir, bytes_of(name, strlen(name) + 1));
}

int sweep_spare(struct import *import, struct spot spot)
{
    return add_name(import->named, spot.dir, spot.name);
}

static int advance(struct sweep *sweep)
{
    sweep->more = sorter_next(sweep->import->named, &sweep->dir, &sweep->record);
    return MIN(sweep->more, 0);
}

static bool at_name(const struct sweep *sweep)
{
    return sweep->more && sweep->record.data[0] != 0;
}

static int add_present(void *sorter, const struct tree_name *name)
{
    return add_name(sorter, 0, name->name);
}

static int remove_unnamed(struct sweep *sweep, uint64_t dir)
{
    AUTO(sorter) present = sweep_sorter(sweep->import);
    TRY(tree_list(sweep->import->store, dir, 0, add_present, present));
    TRY(sorter_rewind(present));

    int more;
    int64_t unused;
    struct bytes name;
    while ((more = sorter_next(present, &unused, &name)) > 0) {
        while (at_name(sweep) && bytes_compare(sweep->record, name) < 0)
            TRY(advance(sweep));
        if (!at_name(sweep) || bytes_compare(sweep->record, name) != 0)
            TRY(import_remove(sweep->import, (struct spot){dir, (const char *)name.data}));
    }
    return more;
}

static int set_mtime(struct import *import, uint64_t dir, struct timespec mtime)
{
    struct inode inode;
    TRY(tree_inode(import->store, dir, &inode));
    if (timespec_equal(inode.state.mtime, mtime))
        return 0;
    inode.state.mtime = mtime;
    return import_save(import, &inode);
}

static int sweep_directory(struct sweep *sweep)
{
    uint64_t dir = (uint64_t)sweep->dir;
    struct reader heading = reader_of(sweep->record);
    get_u8(&heading);
    bool fresh = get_u8(&heading);
    struct timespec mtime = get_timespec(&heading);

    TRY(advance(sweep));
    if (!fresh)
        TRY(remove_unnamed(sweep, dir));
    while (at_name(sweep))
        TRY(advance(sweep));
    return sweep->import->style == IMPORT_GIT ? 0 : set_mtime(sweep->import, dir, mtime);
}

int sweep_run(struct import *import)
{
    struct sweep sweep = {import};
    TRY(sorter_rewind(import->named));
    TRY(advance(&sweep));
    while (sweep.more)
        TRY(sweep_directory(&sweep));
    return 0;
}
