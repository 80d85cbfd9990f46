/*
 * What `restore` and `undo` have to do, path by path. Nothing here changes the tree. "Now" is the
 * last instant of the history that is given.
 */
#pragma once

#include "store/history.h"

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_PRUNED,  /* what the path held is not known any more */
    OBSTACLE_CHANGED, /* by something that is not being undone */
};

/* One path is to become what it was. It may be that already. */
struct reversal {
    const char *path;
    int64_t time;                           /* when it was as wanted */
    const struct version *wanted, *present; /* with details; NULL for absent */
    enum obstacle obstacle;                 /* why it must be left alone instead */
};

/* Paths come in no order, and a directory may come twice. */
typedef int reversal_visitor(void *context, const struct reversal *reversal);

/* The paths of `query`, but for its `excludes`, are to be as they were at `time`. */
int restore_visit(struct history *history, const struct query *asked, int64_t time,
                  reversal_visitor *visit, void *context);

/*
 * The instant to restore a path to when none is given: the last one before its deletion started, or
 * the last at which a file had other, complete content. It may lie in a gap. Fails, with a message,
 * with -EISDIR for a live directory and -ENODATA if there is no such instant.
 */
int restore_instant(struct history *history, const char *path, int64_t *time);

/*
 * Each change in the query's window that began or ended a matching version is to be reversed.
 * Directories count unless `types` says otherwise, and a rename is taken whole if either name
 * matches. history_gaps() grows if some of those changes may have been pruned.
 */
int undo_visit(struct history *history, const struct query *query, reversal_visitor *visit,
               void *context);

/* Whether a user could not tell two states apart. The mtimes of directories do not count. */
int states_alike(struct store *store, const struct state *a, const struct state *b, bool *alike);

/* history_at(), but `out->inode` is 0 if the path was absent. */
int version_or_none(struct history *history, const char *path, int64_t time, struct version *out);
