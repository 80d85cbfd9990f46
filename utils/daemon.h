/* Starting pastfsd. */
#pragma once

#include "lib/channel.h"

struct daemon_job {
    const char *store;     /* absolute */
    bool create;           /* the store, if it is missing or empty */
    const char *directory; /* absolute, made if missing; or NULL to serve without mounting */
    const char *options;   /* as after -o, or NULL */
    const char *mending; /* "--repair" or "--reindex", to open a damaged store for that; or NULL */
};

/* Starts a daemon in the background. The channel is its first client's: a greeting comes next. */
int daemon_start(const struct daemon_job *job, struct channel **out);

/* Starts a daemon in the background, and returns once its mount is usable. */
int daemon_mount(const struct daemon_job *job);

/* Turns this process into the daemon. Returns only if that fails. */
int daemon_become(const struct daemon_job *job);

/* Refuses, as wrong usage, the options that a mount would refuse. */
int daemon_check_options(const char *options);

/* Waits for a daemon's greeting, and fails as the daemon did. `mounted` may be NULL. */
int daemon_greeting(struct channel *channel, bool *mounted);
