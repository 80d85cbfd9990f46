/* A consistent look at a store's past, for one thread. However long, it holds up no save. */
#pragma once

#include "store/store.h"

struct history;

/*
 * Looks at history up to `until` or now, whichever is earlier: no save will begin at or before that
 * from here on, and windows end there.
 */
int history_open(struct store *store, int64_t until, struct history **out);
void history_close(struct history *history);
DEFINE_AUTO(history, history_close)

struct store *history_store(const struct history *history);

/* The store's now when this was opened. */
int64_t history_now(const struct history *history);

/* The last instant that it looks at. */
int64_t history_until(const struct history *history);

/* What has been read so far. */
const struct cost *history_cost(const struct history *history);

/*
 * Where versions were pruned or purged there is a gap, in which the path is absent. This count
 * grows whenever a query or a lookup would have had more to say but for a gap. A gap may stand for
 * many versions and be counted more than once, so only ask whether the count has grown.
 */
uint64_t history_gaps(const struct history *history);

/* Spares the work of an exact count, for a caller that will not ask for it. */
void history_ignore_gaps(struct history *history);

/* Whether `path` is absent at `time` because it, or a directory above it, has a gap there. */
int history_pruned(struct history *history, const char *path, int64_t time, bool *pruned);

/* The version of `path` at `time`, with details, or -ENOENT. `out->path` is `path`. */
int history_at(struct history *history, const char *path, int64_t time, struct version *out);

/* Whether anything ever had that path, or may have had it in a gap. */
int history_knows(struct history *history, const char *path, bool *known);

/* Which directory had some path, from `from` through `until` at the least. */
struct holder {
    uint64_t inode;
    int64_t from, until;
};

/* The directory that had `path` at `time`, or -ENOENT. */
int history_holder(struct history *history, const char *path, int64_t time, struct holder *out);

/*
 * Like history_at() for a name in a directory, at a cost that does not depend on its depth. Gives
 * only `begin`, `state`, `inode` and `serial`; and, if it is a directory, `holder`.
 */
int history_child(struct history *history, const struct holder *parent, const char *name,
                  int64_t time, struct version *out, struct holder *holder);

/* How many names a file had at `time`. */
int history_links(struct history *history, uint64_t inode, int64_t time, uint32_t *out);

typedef int path_visitor(void *context, const char *path);

/* Visits the paths that an inode had during a window; one that it had twice, twice. */
int history_paths(struct history *history, uint64_t inode, struct window window,
                  path_visitor *visit, void *context);

/* Given the instant of a change, returns the latest instant that is still of interest before it. */
typedef int64_t change_stepper(void *context, int64_t time);

/*
 * Steps back through the changes under a directory's path, from the latest one. The steps start
 * anew for each directory beneath it, and stop at TIME_DAWN.
 */
int history_step_back(struct history *history, const char *path, change_stepper *step,
                      void *context);
