/*
 * Answers to the requests of commands. Each is a function in an fs/answer_*.c, declared here and
 * listed in fs/answers.c with the type of its arguments.
 *
 * An answer runs on its connection's thread, and its result becomes the request's status. It may
 * block on its client, so it holds no lock while it sends or receives. It trusts nothing that it
 * is sent, and never opens a path for a client.
 */
#pragma once

#include "fs/mount.h"
#include "lib/channel.h"
#include "store/history.h"

/* What a daemon serves. */
struct service {
    struct store *store;
    struct mount *mount; /* NULL if the store is not mounted */
    struct agent *agent; /* NULL if no request may reach a remote */
};

/* One request, while it is being answered. */
struct call {
    struct store *store;
    struct mount *mount; /* or NULL */
    struct agent *agent;
    struct who who;           /* the client, as the kernel reports it */
    struct progress progress; /* reaches the client; abandons the work once it has left */
    struct channel *channel;

    /* For the functions below. */
    GByteArray *rows;
    int64_t last_progress;
};

/* Answers requests on a connection until its client leaves or breaks the protocol. */
void answer_requests(const struct service *service, struct channel *channel, const struct who *who);

/* Fails with -ECANCELED once the client has left or the daemon is stopping. So does each send. */
int call_check(struct call *call);

/* Sends a VALUE, which is consumed if floating; any other frame; a line for standard error. */
int call_reply(struct call *call, GVariant *value);
int call_send(struct call *call, enum frame_type type, struct bytes body);
int call_note(struct call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct row_sink {
    struct call *call;
    bool details;
};

/*
 * A version_visitor, whose context is a row_sink. It gathers rows into large frames, which leave
 * before any other frame, or with call_flush().
 */
int call_row(void *context, const struct version *version);
int call_flush(struct call *call);

/* The next VALUE, DATA or END that the client streams. If it left instead, that is an error. */
int call_receive(struct call *call, struct frame *out);

/* Returns once each save that has returned to its writer is in the store. */
void call_settle(struct call *call);

/* history_open(), after call_settle(). */
int call_open_history(struct call *call, int64_t until, struct history **out);

/* Says on standard error that the answer has gaps, if history_gaps() has counted any. */
int call_note_gaps(struct call *call, uint64_t gaps);

/* Fails with -ENOENT, naming it, for a path that nothing ever had. `paths` ends with NULL. */
int call_require_paths(struct call *call, struct history *history, char *const *paths);

/* Both of those, for a query's window and paths. Close `out` also after a failure. */
int call_open_query(struct call *call, const struct query *query, struct history **out);

typedef int answer_function(struct call *call, GVariant *arguments);

/* The requests. The list ends with a NULL name. */
extern const struct answer {
    const char *name;
    const char *arguments; /* their GVariant type */
    answer_function *function;
} answers[];

answer_function answer_check;
answer_function answer_clone;
answer_function answer_compact;
answer_function answer_diff;
answer_function answer_du;
answer_function answer_extent;
answer_function answer_export;
answer_function answer_import;
answer_function answer_import_facts;
answer_function answer_log;
answer_function answer_now;
answer_function answer_prune;
answer_function answer_purge;
answer_function answer_push;
answer_function answer_query;
answer_function answer_reindex;
answer_function answer_remote_forget;
answer_function answer_remote_offer;
answer_function answer_remote_verify;
answer_function answer_remotes;
answer_function answer_rule_set;
answer_function answer_rule_toll;
answer_function answer_rules;
answer_function answer_restore;
answer_function answer_status;
answer_function answer_tag_delete;
answer_function answer_tag_set;
answer_function answer_tag_time;
answer_function answer_tags;
answer_function answer_timeline;
answer_function answer_watch;
answer_function answer_undo;
