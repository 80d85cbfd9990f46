/*
 * Brings back a directory. One that was renamed is renamed back, if all that it holds is to go back
 * with it unchanged. Otherwise it is made anew, and its entries follow one by one.
 */
#include "fs/revert_private.h"

enum {
    STAYS = VISIT_STOP /* something in the directory is not to go back as it is */
};

struct survey {
    struct revert *revert;
    int64_t time;
    struct holder holder; /* of the directory in hand, at that time */
    GArray *pending;      /* of struct holder */
};

static int survey_name(void *context, const struct tree_name *name)
{
    struct survey *survey = context;
    struct revert *revert = survey->revert;
    struct version then;
    struct holder holder;
    struct inode now;
    int found =
        history_child(revert->history, &survey->holder, name->name, survey->time, &then, &holder);
    if (found != 0)
        return found == -ENOENT ? STAYS : found;
    if (then.inode != name->inode || !id_set_has(revert->leaving, then.inode) ||
        !id_set_has(revert->wanted, then.serial))
        return STAYS;

    if (S_ISDIR(name->mode)) {
        g_array_append_val(survey->pending, holder);
        return 0;
    }
    TRY(tree_inode(revert->store, name->inode, &now));
    return now.serial == then.serial ? 0 : STAYS;
}

static int survey_directory(struct revert *revert, const struct task *task)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct holder));
    struct survey survey = {revert, task->time, .pending = pending};
    TRY(history_holder(revert->history, task->path, task->time, &survey.holder));
    for (;;) {
        TRY(tree_list(revert->store, survey.holder.inode, 0, survey_name, &survey));
        if (!pending->len)
            return 0;
        survey.holder = g_array_index(pending, struct holder, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
    }
}

static int move_back(struct revert *revert, const struct site *site)
{
    uint64_t id = site->task->wanted.inode;
    if (site->old.id || !id_set_has(revert->leaving, id))
        return STAYS;

    struct inode inode;
    TRY(tree_inode(revert->store, id, &inode));
    TRY(survey_directory(revert, site->task));

    /* Moving a directory rewrites its "..". */
    if (inode.dir != site->directory->id)
        TRY(rights_to_name(revert->rights, &inode, &(struct inode){0}));
    return site_move(revert, site, &inode);
}

int revert_directory(struct revert *revert, const struct site *site)
{
    int result = move_back(revert, site);
    if (result != STAYS && result != -EINVAL) /* it would have gone into itself */
        return result;
    return site_create(revert, site, &site->task->wanted.state, &(struct inode){0});
}
