/*
 * All that a daemon does with remotes: it pushes or follows in the background, answers the commands
 * about them, and fetches what the store cannot read. Saves never wait for any of it. With no
 * remote, it has no thread and makes no request.
 */
#pragma once

#include "remote/bond.h"
#include "remote/push.h"

/* The mount options. */
struct agent_settings {
    char *remote; /* to push to or follow, or NULL */
    bool replica;
    uint64_t local_size; /* or 0 */
};

/* The mount, as the agent sees it. */
struct agent_hooks {
    struct journal_watcher watcher;
    void (*changed_past)(void *context);
    void (*settle)(void *context);
};

struct agent;

/*
 * A new replica fetches its history before this returns; `caller` says when to give that up. Close
 * `*out` also after a failure.
 */
int agent_open(struct store *store, const struct agent_settings *settings, struct patience caller,
               struct agent **out);

/* Starts the work in the background, which uses the hooks until agent_stop(). */
void agent_start(struct agent *agent, const struct agent_hooks *hooks);

/* Abandons the work in the background. Reads get a few more seconds at the most. */
void agent_stop(struct agent *agent);

/* Spends a few seconds at the most on a last push, and frees. Nothing may be reading the store. */
void agent_close(struct agent *agent);

/* Who asks for something, and how to tell them of progress and learn that they have left. */
struct errand {
    const struct address *address;
    int (*check)(void *context);
    void *context;
    const struct progress *progress;
};

/* Every save that has returned by `limit` must be in the store. */
int agent_push(struct agent *agent, const struct errand *errand, int64_t limit, struct pushed *out);
int agent_clone(struct agent *agent, const struct errand *errand, bool take_over);

/* As forget_remote(), but never for the mount's own. The address needs no keys. */
int agent_forget_remote(struct agent *agent, const struct errand *errand);

/* Has reads and repairs use this address for its remote. */
void agent_offer(struct agent *agent, const struct address *address);

/* Forgets the bytes that were fetched ahead of reads. */
void agent_forget(struct agent *agent);

struct verified {
    uint64_t pieces, damaged;
};

/* Hears of a damaged piece, in a line for a person. */
typedef int damage_visitor(void *context, const char *message);

/*
 * Downloads and verifies all of a remote. If the store is its writer, it then sends again what was
 * damaged, or fails. Otherwise it fails if there was damage.
 */
int agent_verify(struct agent *agent, const struct errand *errand, int64_t limit,
                 damage_visitor *hear, struct verified *out);

struct remote_status {
    const char *name, *endpoint, *region;
    enum role role;
    bool continuous;
    int64_t until;  /* the last instant that both have, or TIME_DAWN */
    int64_t behind; /* the age of the oldest change that a writer's remote lacks; or 0, if none */
    const char *error; /* of the last try, or NULL */
};

typedef int remote_status_visitor(void *context, const struct remote_status *status);
int agent_status(struct agent *agent, remote_status_visitor *visit, void *context);
