/* Making, removing and moving names in the live tree. */
#include "store/change.h"
#include "store/promises.h"

#include <stdio.h>

/* A name in a directory, and what has it, if anything does. */
struct slot {
    const char *name;
    struct inode *directory;
    bool taken;
    struct entry entry;
    struct inode inode;
};

static int check_name(const char *name)
{
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return fail(-EINVAL, "'%s' is not a file name", name);
    if (strcmp(name, PAST_NAME) == 0)
        return fail(-EPERM, "the name " PAST_NAME " is reserved for history");
    return 0;
}

/* Reads a directory whose entries are about to change, and gives it the times of that change. */
static int open_directory(const struct change *change, uint64_t id, struct inode *directory)
{
    TRY(tree_inode(change->store, id, directory));
    directory->state.mtime = directory->ctime = timespec_of(change->time);
    return S_ISDIR(directory->state.mode) ? 0 : -ENOTDIR;
}

static int open_slot(const struct change *change, struct inode *directory, const char *name,
                     struct slot *slot)
{
    TRY(check_name(name));
    slot->name = name;
    slot->directory = directory;
    int found = lookup_entry(change->store, NULL, directory->id, name, TIME_NEVER, &slot->entry);
    slot->taken = found == 0;
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    return must_exist(tree_inode(change->store, slot->entry.inode, &slot->inode), "an inode");
}

/* Gives the name to an inode, and writes the inode. */
static void fill_slot(struct change *change, const struct slot *slot, struct inode *inode,
                      bool moved)
{
    inode->dir = slot->directory->id;
    g_strlcpy(inode->name, slot->name, sizeof inode->name);
    inode->ctime = timespec_of(change->time);
    inode_put(change->batch, inode);
    change_begin_name(change, inode->dir, slot->name, inode, moved);
    slot->directory->links += S_ISDIR(inode->state.mode);
}

static int vacate_slot(struct change *change, const struct slot *slot, enum ending ending)
{
    slot->directory->links -= S_ISDIR(slot->inode.state.mode);
    return change_end_name(change, &slot->entry, ending);
}

static int refuse_any(void *context G_GNUC_UNUSED, const struct tree_name *name G_GNUC_UNUSED)
{
    return -ENOTEMPTY;
}

static int take_other_name(void *context, const struct place *place)
{
    struct slot *slot = context;
    if (place->dir == slot->entry.dir && strcmp(place->name, slot->name) == 0)
        return 0;
    slot->inode.dir = place->dir;
    g_strlcpy(slot->inode.name, place->name, sizeof slot->inode.name);
    return VISIT_STOP;
}

/* Writes an inode that loses the slot's name but keeps others. */
static int keep_inode(struct change *change, struct slot *slot)
{
    AUTO(db_cursor) cursor = db_cursor_new(change->store->db, NULL, DB_HISTORY, bytes_of("", 0));
    int found = lookup_places(cursor, slot->inode.id, TIME_NEVER - 1, take_other_name, slot);
    if (found != VISIT_STOP)
        return must_exist(found ? found : -ENOENT, "a hard link");
    inode_put(change->batch, &slot->inode);
    return 0;
}

/* Takes the name away for good. */
static int unlink_slot(struct change *change, struct slot *slot, enum ending ending)
{
    struct inode *inode = &slot->inode;
    if (change->act->displaces && change->act->displaces != inode->id)
        return -ESTALE;
    if (!inode->serial && change->act->when == ACT_AT)
        return fail(-EBUSY, "'%s' is being written", slot->name);
    if (S_ISDIR(inode->state.mode))
        TRY(tree_list(change->store, inode->id, 0, refuse_any, NULL));
    TRY(vacate_slot(change, slot, ending));

    inode->ctime = timespec_of(change->time);
    inode->links = S_ISDIR(inode->state.mode) ? 0 : inode->links - 1;
    if (inode->links > 0)
        return keep_inode(change, slot);

    WRITER(key, KEY_MAX);
    db_delete(change->batch, DB_TREE, key_of_id(&key, KEY_INODE, inode->id));
    change_drop_promise(change, inode->id);
    return 0;
}

static int clear_slot(struct change *change, struct slot *slot, unsigned flags)
{
    if (!slot->taken)
        return 0;
    return flags & TREE_REPLACE ? unlink_slot(change, slot, ENDING_REPLACED) : -EEXIST;
}

uint64_t tree_reserve(struct store *store)
{
    LOCKED(&store->lock);
    return ++store->totals.last_inode;
}

int tree_create(struct store *store, const struct act *act, uint64_t dir, const char *name,
                unsigned flags, struct inode *inode)
{
    AUTO(change) change = NULL;
    struct inode directory;
    struct slot slot;
    TRY(change_start(store, act, &change));
    TRY(open_directory(change, dir, &directory));
    TRY(open_slot(change, &directory, name, &slot));
    TRY(clear_slot(change, &slot, flags));
    TRY(objects_admit(store->objects, 0));

    inode->id = flags & TREE_RESERVED ? inode->id : ++change->totals.last_inode;
    inode->serial = flags & TREE_UNSAVED ? 0 : ++change->totals.last_serial;
    inode->links = S_ISDIR(inode->state.mode) ? 2 : 1;
    fill_slot(change, &slot, inode, false);
    change_put_directory(change, &directory);
    if (flags & TREE_UNSAVED)
        return promise_commit(change, &(struct promise){.inode = inode->id, .time = TIME_NEVER});
    return change_commit(change);
}

int tree_link(struct store *store, const struct act *act, uint64_t id, uint64_t dir,
              const char *name, unsigned flags, struct inode *out)
{
    AUTO(change) change = NULL;
    struct inode directory;
    struct slot slot;
    TRY(change_start(store, act, &change));
    TRY(tree_inode(store, id, out));
    if (S_ISDIR(out->state.mode))
        return -EPERM;
    if (!out->serial)
        return -EBUSY;
    if (out->links >= TREE_LINKS_MAX)
        return -EMLINK;
    TRY(open_directory(change, dir, &directory));
    TRY(open_slot(change, &directory, name, &slot));
    if (slot.taken && slot.inode.id == id && flags & TREE_REPLACE)
        return 0;
    TRY(clear_slot(change, &slot, flags));
    TRY(objects_admit(store->objects, 0));

    out->links++;
    fill_slot(change, &slot, out, false);
    change_put_directory(change, &directory);
    return change_commit(change);
}

int tree_remove(struct store *store, const struct act *act, uint64_t dir, const char *name,
                struct inode *out)
{
    AUTO(change) change = NULL;
    struct inode directory;
    struct slot slot;
    TRY(change_start(store, act, &change));
    TRY(open_directory(change, dir, &directory));
    TRY(open_slot(change, &directory, name, &slot));
    if (!slot.taken)
        return -ENOENT;
    TRY(unlink_slot(change, &slot, ENDING_DELETED));
    change_put_directory(change, &directory);
    *out = slot.inode;
    return change_commit(change);
}

/* Checks that what is in a slot can go to another directory: never to one inside itself. */
static int check_movable(struct store *store, const struct slot *from, const struct inode *to)
{
    if (!from->inode.serial)
        return -EBUSY;
    if (!S_ISDIR(from->inode.state.mode) || from->directory == to)
        return 0;
    for (struct inode above = *to; above.id != TOP_INODE;) {
        if (above.id == from->inode.id)
            return -EINVAL;
        TRY(must_exist(tree_inode(store, above.dir, &above), "a directory"));
    }
    return 0;
}

static int exchange_slots(struct change *change, struct slot *from, struct slot *to)
{
    TRY(check_movable(change->store, to, from->directory));
    TRY(vacate_slot(change, from, ENDING_RENAMED));
    TRY(vacate_slot(change, to, ENDING_RENAMED));
    fill_slot(change, to, &from->inode, true);
    fill_slot(change, from, &to->inode, true);
    return 0;
}

static int move_slot(struct change *change, struct slot *from, struct slot *to)
{
    if (to->taken && S_ISDIR(from->inode.state.mode) != S_ISDIR(to->inode.state.mode))
        return S_ISDIR(to->inode.state.mode) ? -EISDIR : -ENOTDIR;
    TRY(clear_slot(change, to, TREE_REPLACE));
    TRY(vacate_slot(change, from, ENDING_RENAMED));
    fill_slot(change, to, &from->inode, true);
    return 0;
}

static int rename_slots(struct change *change, struct slot *from, struct slot *to, unsigned flags)
{
    if (!from->taken || (flags & RENAME_EXCHANGE && !to->taken))
        return -ENOENT;
    if (change->act->moves && change->act->moves != from->inode.id)
        return -ESTALE;
    if (flags & RENAME_NOREPLACE && to->taken)
        return -EEXIST;
    if (to->taken && to->inode.id == from->inode.id)
        return 0;
    TRY(check_movable(change->store, from, to->directory));
    TRY(flags & RENAME_EXCHANGE ? exchange_slots(change, from, to) : move_slot(change, from, to));

    change_put_directory(change, from->directory);
    if (to->directory != from->directory)
        change_put_directory(change, to->directory);
    return change_commit(change);
}

int tree_rename(struct store *store, const struct act *act, const struct tree_move *move,
                struct inode *moved, struct inode *other)
{
    if (move->flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
        return -EINVAL;

    AUTO(change) change = NULL;
    struct inode directories[2];
    struct inode *to_directory = &directories[move->from_dir != move->to_dir];
    struct slot from;
    struct slot to;
    TRY(change_start(store, act, &change));
    TRY(open_directory(change, move->from_dir, &directories[0]));
    if (to_directory != &directories[0])
        TRY(open_directory(change, move->to_dir, to_directory));
    TRY(open_slot(change, &directories[0], move->from_name, &from));
    TRY(open_slot(change, to_directory, move->to_name, &to));
    TRY(rename_slots(change, &from, &to, move->flags));

    *moved = from.inode;
    *other = to.taken ? to.inode : (struct inode){0};
    return 0;
}
