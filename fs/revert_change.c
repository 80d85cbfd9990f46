/* A revert's changes to the tree. Each is made under the lock of the node whose state it ends. */
#include "fs/revert_private.h"
#include "lib/times.h"

#include <stdio.h>

int changed_meanwhile(void)
{
    return fail(-ESTALE, "it changed while this command ran");
}

int revert_check_kept(struct revert *revert, const struct task *task)
{
    bool dropped = false;
    if (task->present.inode)
        TRY(rules_judge_keeps_none(revert->rules, task->path, S_ISDIR(task->present.state.mode),
                                   &dropped));
    return dropped ? fail(-EACCES, "a rule of pastfs keep would drop what it holds now") : 0;
}

static struct act act_at(const struct revert *revert, const struct site *site)
{
    return (struct act){revert->call->who, ACT_NOW, .displaces = site->old.id};
}

static int take_unchanged(struct revert *revert, const struct save *save, struct node **out)
{
    TRY(node_take(revert->nodes, save->inode, out));
    const struct inode *inode = &(*out)->inode;
    if ((*out)->unsaved || (*out)->removed ||
        (inode->serial != save->serial && !S_ISDIR(inode->state.mode)))
        return changed_meanwhile();
    return 0;
}

/* Checks that the site's name may be taken, and locks what has it, if anything does. */
static int take_old(struct revert *revert, const struct site *site, struct node **out)
{
    TRY(rights_to_name(revert->rights, site->directory, &site->old));
    if (!site->old.id)
        return 0;
    if (site->old.id != site->task->present.inode)
        return changed_meanwhile();
    TRY(revert_check_kept(revert, site->task));
    TRY(take_unchanged(revert, &site->task->present, out));
    if ((*out)->writable && site->old.links == 1)
        return fail(-ETXTBSY, "it is open for writing; close it, and run this again");
    return 0;
}

/* Brings a node up to date after its inode has gained or lost a name. */
static void refresh(struct revert *revert, struct node *node)
{
    struct inode inode = {.ctime = timespec_of(store_now(revert->store))};
    if (!node->handles)
        return;
    int found = tree_inode(revert->store, node->id, &inode);
    node->displaced = found == -ENOENT;
    if (found == 0 || found == -ENOENT)
        node_renamed(node, &inode);
}

static void tell_inode(struct revert *revert, uint64_t id)
{
    revert->changed = true;
    if (revert->call->mount)
        mount_changed_inode(revert->call->mount, id);
}

static void tell_name(struct revert *revert, uint64_t dir, const char *name)
{
    revert->changed = true;
    if (revert->call->mount)
        mount_changed_name(revert->call->mount, dir, name);
}

/* Lets go of what take_old() locked, and tells the kernel of the change. */
static void finish_site(struct revert *revert, const struct site *site, struct node **old)
{
    if (*old) {
        refresh(revert, *old);
        g_clear_pointer(old, node_put);
        tell_inode(revert, site->old.id);
    }
    tell_name(revert, site->directory->id, site->name);
}

static void finish_inode(struct revert *revert, uint64_t id)
{
    AUTO(node) node = NULL;
    if (node_take(revert->nodes, id, &node) == 0)
        refresh(revert, node);
    g_clear_pointer(&node, node_put);
    tell_inode(revert, id);
}

static int copy_into(struct revert *revert, struct draft *draft, const struct content *content)
{
    AUTO(draft) source = draft_new(store_objects(revert->store), content);
    int64_t copied = draft_copy(draft, 0, source, 0, content->size);
    return (int)MIN(copied, 0);
}

/* Makes content from the past safe to record, for as long as `holder` lasts. */
static int share(struct revert *revert, struct content *content, struct draft **holder)
{
    if (!content->root)
        return 0;
    *holder = draft_new(store_objects(revert->store), NULL);
    TRY(copy_into(revert, *holder, content));
    return draft_save(*holder, content);
}

int site_create(struct revert *revert, const struct site *site, const struct state *state,
                struct inode *out)
{
    const struct state *above = &site->directory->state;
    TRY(rights_to_make(revert->rights, state, above->mode & S_ISGID ? above->gid : NO_USER));

    AUTO(draft) content = NULL;
    AUTO(draft) xattrs = NULL;
    *out = (struct inode){.state = *state, .atime = timespec_of(store_now(revert->store))};
    TRY(share(revert, &out->state.content, &content));
    TRY(share(revert, &out->state.xattrs, &xattrs));

    AUTO(node) old = NULL;
    struct act act = act_at(revert, site);
    TRY(take_old(revert, site, &old));
    TRY(tree_create(revert->store, &act, site->directory->id, site->name, old ? TREE_REPLACE : 0,
                    out));
    finish_site(revert, site, &old);
    return 0;
}

int site_link(struct revert *revert, const struct site *site, const struct inode *inode)
{
    if (!rights_own(revert->rights, &inode->state))
        return fail(-EACCES, "it was a link to another user's file");

    AUTO(node) old = NULL;
    struct act act = act_at(revert, site);
    TRY(take_old(revert, site, &old));
    TRY(tree_link(revert->store, &act, inode->id, site->directory->id, site->name,
                  old ? TREE_REPLACE : 0, &(struct inode){0}));
    finish_site(revert, site, &old);
    finish_inode(revert, inode->id);
    return 0;
}

/* Checks that an inode's name may be taken from it, and that the way to it is open. */
static int check_source(struct revert *revert, const struct inode *inode)
{
    struct inode directory;
    TRY(tree_inode(revert->store, inode->dir, &directory));
    TRY(rights_to_name(revert->rights, &directory, inode));
    while (directory.id != TOP_INODE && revert->call->who.uid != 0) {
        TRY(tree_inode(revert->store, directory.dir, &directory));
        TRY(rights_to_search(revert->rights, &directory));
    }
    return 0;
}

int site_move(struct revert *revert, const struct site *site, const struct inode *inode)
{
    AUTO(node) old = NULL;
    struct act act = act_at(revert, site);
    TRY(check_source(revert, inode));
    TRY(take_old(revert, site, &old));

    act.moves = inode->id;
    struct tree_move move = {inode->dir, site->directory->id, inode->name, site->name,
                             old ? 0 : RENAME_NOREPLACE};
    TRY(tree_rename(revert->store, &act, &move, &(struct inode){0}, &(struct inode){0}));
    finish_site(revert, site, &old);
    tell_name(revert, inode->dir, inode->name);
    finish_inode(revert, inode->id);
    return 0;
}

int site_remove(struct revert *revert, const struct site *site)
{
    AUTO(node) old = NULL;
    struct act act = act_at(revert, site);
    TRY(take_old(revert, site, &old));
    TRY(tree_remove(revert->store, &act, site->directory->id, site->name, &(struct inode){0}));
    finish_site(revert, site, &old);
    return 0;
}

static int rewrite_closed(struct revert *revert, struct node *node, struct state state)
{
    AUTO(draft) content = NULL;
    AUTO(draft) xattrs = NULL;
    TRY(share(revert, &state.content, &content));
    TRY(share(revert, &state.xattrs, &xattrs));
    struct inode inode = node->inode;
    inode.state = state;
    inode.ctime = timespec_of(store_now(revert->store));
    return tree_save(revert->store, &(struct act){revert->call->who, ACT_NOW}, &inode);
}

/* The file's handles all use its draft, so that is what has to change. */
static int rewrite_open(struct revert *revert, struct node *node, struct state state)
{
    AUTO(draft) xattrs = NULL;
    TRY(share(revert, &state.xattrs, &xattrs));
    TRY(node_start_change(node, &revert->call->who));
    TRY(copy_into(revert, node->draft, &state.content));
    TRY(draft_resize(node->draft, state.content.size));

    g_clear_pointer(&node->xattrs, draft_free);
    node->xattrs = g_steal_pointer(&xattrs);
    node->inode.state = state;
    node->inode.ctime = timespec_of(node->last.time);
    return node_save(node);
}

int revert_rewrite(struct revert *revert, const struct task *task, const struct save *from,
                   bool spare_readers)
{
    if (!rights_own(revert->rights, &from->state))
        return fail(-EACCES, "it belongs to another user");
    TRY(revert_check_kept(revert, task));
    TRY(rights_to_make(revert->rights, &task->wanted.state, from->state.gid));

    AUTO(node) node = NULL;
    TRY(take_unchanged(revert, from, &node));
    bool is_open = node->handles, has_writer = node->writable;
    if (is_open && !has_writer && spare_readers)
        return -ETXTBSY;
    TRY((is_open ? rewrite_open : rewrite_closed)(revert, node, task->wanted.state));
    g_clear_pointer(&node, node_put);
    tell_inode(revert, from->inode);
    return has_writer ? revert_report(revert, REVERT_OPEN, task->path, 0, 0) : 0;
}
