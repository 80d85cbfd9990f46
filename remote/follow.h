/* Bringing a follower up to a remote's head: what a replica does all the time, and a clone once. */
#pragma once

#include "remote/remote.h"

/* Takes the history and the notes, but no content. Sets `*changed` if there was any to take. */
int follow(struct store *store, struct remote *remote, const struct journal_watcher *watcher,
           const struct progress *progress, bool *changed);

/* Makes an empty store, or a clone that was cut short, an ordinary one with all of a remote. */
int follow_as_clone(struct store *store, struct remote *remote, bool take_over,
                    const struct progress *progress);
