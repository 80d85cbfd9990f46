/*
 * Waking those who wait for changes under some paths.
 *
 * 1. A save only asks a chore to run. That reads what has changed since it last looked, once for
 * all watchers, and looks each path and its ancestors up in one table of the paths that they watch.
 * 2. A watcher is only woken, and then reads history for itself. So nothing is queued for it, and
 *    it holds up nobody if it stalls.
 * 3. A change that a watcher's look does not show, if that look began after lookout_join(), wakes
 * it.
 */
#pragma once

#include "store/history.h"

/* How to wait until each save that has returned to its writer is in the store. */
struct settler {
    void (*settle)(void *context); /* or NULL */
    void *context;
};

/* A look at history as far as it is complete: no endpoint can still be added to it. */
int lookout_history(struct store *store, const struct settler *settler, struct history **out);

struct watcher;

/* `paths` must outlast the watcher. All watchers of a store pass the same settler. */
int lookout_join(struct store *store, const struct settler *settler, char *const *paths,
                 struct watcher **out);
void lookout_leave(struct watcher *watcher);
DEFINE_AUTO(watcher, lookout_leave)

/* An eventfd that is signalled after changes at or under the watcher's paths. */
int watcher_fd(const struct watcher *watcher);

/* Brackets an import, which makes many changes at each of its instants. */
void lookout_begin_import(struct store *store);
void lookout_end_import(struct store *store);

/* Says that history has grown. Needs the store's lock. */
void lookout_notice(struct store *store);
