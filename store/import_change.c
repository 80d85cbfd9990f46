/* An import's changes to the tree. Each is told to the watcher, or else fails a verification. */
#include "store/import_private.h"

int import_find(struct import *import, struct spot spot, struct inode *out)
{
    int error = tree_lookup(import->store, spot.dir, spot.name, out);
    if (error == -ENOENT)
        *out = (struct inode){0};
    return error == -ENOENT ? 0 : error;
}

int import_differs(struct import *import, struct spot spot)
{
    g_autofree char *above = NULL;
    TRY(tree_path(import->store, spot.dir, &above));
    g_autofree char *path = g_build_filename(".", above, spot.name, NULL);
    return fail(-EBUSY, "%s is not as it was stored; stop whatever is changing it, and try again",
                path);
}

static int may_change(struct import *import, struct spot spot)
{
    return import->style == IMPORT_VERIFY ? import_differs(import, spot) : 0;
}

static void tell_inode(struct import *import, uint64_t id)
{
    if (id && import->watcher.changed_inode)
        import->watcher.changed_inode(import->watcher.context, id);
}

static void tell_name(struct import *import, struct spot spot, const struct inode *old)
{
    if (import->watcher.changed_name)
        import->watcher.changed_name(import->watcher.context, spot.dir, spot.name);
    tell_inode(import, spot.dir);
    tell_inode(import, old->id);
}

static int make_way(struct import *import, struct spot spot, const struct inode *old)
{
    TRY(may_change(import, spot));
    return S_ISDIR(old->state.mode) ? import_clear(import, old->id) : 0;
}

int import_create(struct import *import, struct spot spot, const struct inode *old,
                  struct inode *inode)
{
    TRY(make_way(import, spot, old));
    inode->atime = inode->state.mtime;
    TRY(tree_create(import->store, &import->act, spot.dir, spot.name, TREE_REPLACE, inode));
    tell_name(import, spot, old);
    return 0;
}

int import_link(struct import *import, struct spot spot, const struct inode *old, uint64_t id)
{
    struct inode linked;
    TRY(make_way(import, spot, old));
    TRY(tree_link(import->store, &import->act, id, spot.dir, spot.name, TREE_REPLACE, &linked));
    tell_name(import, spot, old);
    tell_inode(import, id);
    return 0;
}

int import_save(struct import *import, struct inode *inode)
{
    TRY(may_change(import, (struct spot){inode->id, ""}));
    TRY(tree_save(import->store, &import->act, inode));
    tell_inode(import, inode->id);
    return 0;
}

int import_unlink(struct import *import, struct spot spot)
{
    struct inode old;
    TRY(may_change(import, spot));
    TRY(tree_remove(import->store, &import->act, spot.dir, spot.name, &old));
    tell_name(import, spot, &old);
    return 0;
}

/* A directory that is being emptied. They form a stack, so that depth costs no recursion. */
struct clearing {
    struct import *import;
    uint64_t dir, cookie;
    uint64_t child; /* the subdirectory that was met last, or 0 */
    char child_name[NAME_MAX + 1];
};

static int clear_name(void *context, const struct tree_name *name)
{
    struct clearing *clearing = context;
    if (!S_ISDIR(name->mode))
        return import_unlink(clearing->import, (struct spot){clearing->dir, name->name});

    clearing->cookie = name->cookie;
    clearing->child = name->inode;
    g_strlcpy(clearing->child_name, name->name, sizeof clearing->child_name);
    return VISIT_STOP;
}

int import_clear(struct import *import, uint64_t dir)
{
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct clearing));
    g_array_append_vals(stack, &(struct clearing){import, dir}, 1);
    while (stack->len) {
        struct clearing *last = &g_array_index(stack, struct clearing, stack->len - 1);
        if (last->child)
            TRY(import_unlink(import, (struct spot){last->dir, last->child_name}));

        int result = tree_list(import->store, last->dir, last->cookie, clear_name, last);
        if (result < 0)
            return result;
        if (result == VISIT_STOP)
            g_array_append_vals(stack, &(struct clearing){import, last->child}, 1);
        else
            g_array_set_size(stack, stack->len - 1);
    }
    return 0;
}

int import_remove(struct import *import, struct spot spot)
{
    struct inode old;
    TRY(import_find(import, spot, &old));
    if (!old.id)
        return 0;
    TRY(make_way(import, spot, &old));
    return import_unlink(import, spot);
}
