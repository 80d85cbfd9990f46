/* An agent's insides. */
#pragma once

#include "remote/agent.h"
#include "remote/sources.h"

#include <stdatomic.h>

struct agent {
    struct store *store;
    struct sources *sources;
    _Atomic int64_t deadline; /* on the steady clock; work is abandoned from then on */

    /* The work in the background. What changes is its thread's alone. */
    struct address *address; /* or NULL */
    bool replica;
    uint64_t local_size, left_by_eviction;
    struct agent_hooks hooks;
    struct chore *chore;
    struct remote *remote; /* or NULL, until it is next needed */
    int64_t pause, resume; /* after the last failure, and when that is over */
    bool started;

    _Atomic int64_t shown; /* the instant that a replica has reached, in the kernel's caches too */

    pthread_mutex_t turn; /* held by whatever writes to a remote, or changes a bond */

    pthread_mutex_t lock;
    GHashTable *errors; /* under `lock`; the message of each remote's last try, by name */
};

/* Notes how a try went, and passes `result` on. `logged` also logs what differs from the last. */
int agent_note(struct agent *agent, const char *name, int result, bool logged);
