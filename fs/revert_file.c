/*
 * Brings back anything but a directory, and chooses which inode it is to be. Where it can, that is
 * the one that it was, so that hard links hold and a rename is reversed by a rename.
 */
#include "fs/revert_private.h"

enum {
    DONE_ALREADY = VISIT_STOP,
    UNSUITED, /* this way does not apply; try the next */
};

/* The live inode that stands for a file which had several names. */
struct family {
    uint64_t serial, inode;
};

static int give_name(struct revert *revert, const struct site *site, const struct inode *inode)
{
    return site->old.id == inode->id ? DONE_ALREADY : site_link(revert, site, inode);
}

static int join_family(struct revert *revert, const struct site *site, uint64_t id)
{
    struct inode inode;
    TRY(tree_inode(revert->store, id, &inode));
    return give_name(revert, site, &inode);
}

/* What has become of the names of the wanted inode. */
struct census {
    struct history *history;
    const struct task *task;
    uint32_t kept;      /* how many of its names it also had at the wanted time */
    struct save latest; /* as history shows it now */
};

static int count_name(void *context, const char *path)
{
    struct census *census = context;
    struct version version;
    TRY(version_or_none(census->history, path, census->task->time, &version));
    if (version.inode != census->task->wanted.inode)
        return 0;
    census->kept++;
    TRY(history_at(census->history, path, history_until(census->history), &version));
    census->latest = (struct save){version.inode, version.serial, version.state};
    return 0;
}

static int use_same_inode(struct revert *revert, const struct site *site)
{
    const struct task *task = site->task;
    struct inode inode = site->old;
    bool here = inode.id == task->wanted.inode, alike;
    int found = here ? 0 : tree_inode(revert->store, task->wanted.inode, &inode);
    if (found != 0)
        return found == -ENOENT ? UNSUITED : found;
    TRY(states_alike(revert->store, &inode.state, &task->wanted.state, &alike));
    if (here && (alike || inode.links == 1))
        return alike ? DONE_ALREADY : UNSUITED;

    bool leaving = id_set_has(revert->leaving, inode.id);
    if (alike && leaving && inode.links == 1 && !S_ISDIR(site->old.state.mode))
        return site_move(revert, site, &inode);

    int64_t now = history_until(revert->history);
    struct census census = {revert->history, task};
    TRY(history_paths(revert->history, inode.id, (struct window){now, now}, count_name, &census));
    if (alike)
        return census.kept || leaving ? site_link(revert, site, &inode) : UNSUITED;

    /* A name that the file has gained since is not to go back with it. */
    if (census.kept < inode.links || leaving || !id_set_has(revert->planned, inode.id))
        return UNSUITED;
    TRY(revert_rewrite(revert, task, &census.latest, false));
    return here ? 0 : site_link(revert, site, &inode);
}

static bool is_unclaimed_family(const struct revert *revert, const struct site *site)
{
    return id_set_has(revert->shared, site->task->wanted.serial) &&
           !id_set_has(revert->claimed, site->old.id);
}

static int use_present_inode(struct revert *revert, const struct site *site)
{
    const struct task *task = site->task;
    const struct inode *old = &site->old;
    bool alike;
    TRY(states_alike(revert->store, &old->state, &task->wanted.state, &alike));
    uint32_t links = 1;
    if (alike && old->links > 1 && !id_set_has(revert->claimed, old->id))
        TRY(history_links(revert->history, task->wanted.inode, task->time, &links));
    if (alike && (old->links == 1 || links > 1 || is_unclaimed_family(revert, site)))
        return DONE_ALREADY;
    if (old->id != task->present.inode || old->links != 1 || !S_ISREG(old->state.mode) ||
        !S_ISREG(task->wanted.state.mode) || !rights_own(revert->rights, &old->state))
        return UNSUITED;

    /* A reader, such as a running program, keeps the file that it has opened. */
    int result = revert_rewrite(revert, task, &task->present, true);
    return result == -ETXTBSY ? UNSUITED : result;
}

static int choose_inode(struct revert *revert, const struct site *site, uint64_t *id)
{
    *id = site->task->wanted.inode;
    int result = use_same_inode(revert, site);
    if (result != UNSUITED && result != -ETXTBSY)
        return result;

    *id = site->old.id;
    result = use_present_inode(revert, site);
    if (result != UNSUITED)
        return result;

    struct inode made;
    TRY(site_create(revert, site, &site->task->wanted.state, &made));
    *id = made.id;
    return 0;
}

int revert_file(struct revert *revert, const struct site *site)
{
    const struct task *task = site->task;
    const struct family *known = g_hash_table_lookup(revert->families, &task->wanted.serial);
    if (known)
        return join_family(revert, site, known->inode);

    struct family family = {task->wanted.serial};
    int result = choose_inode(revert, site, &family.inode);
    if (result >= 0 && id_set_has(revert->shared, family.serial)) {
        g_hash_table_add(revert->families, g_memdup2(&family, sizeof family));
        id_set_add(revert->claimed, family.inode);
    }
    return result;
}
