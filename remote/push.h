/* Sending a remote what it lacks. One push of a store runs at a time. */
#pragma once

#include "remote/claim.h"
#include "store/id_set.h"

struct push_job {
    enum claim_mode mode;
    int64_t limit;       /* every save that has returned by this instant is in the store */
    GHashTable *damaged; /* the names of the pieces to send again, or NULL */
    const struct progress *progress;
};

struct pushed {
    int64_t until; /* the last instant that the remote has */
    uint64_t events, objects, bytes;
};

int push(struct store *store, struct remote *remote, const struct push_job *job,
         struct pushed *out);

/* Whether a push to that address would find nothing to do. Makes no request. */
bool push_is_done(struct store *store, const struct address *address);

/* The rest is for the files that make up a push. */
struct push {
    struct store *store;
    struct remote *remote;
    const struct push_job *job;
    struct head *draft;
    struct extract *extract;
    struct id_set *reached; /* the objects that the extract's roots lead to, as far as was looked */
    struct pushed *pushed;
    uint64_t first_sequence; /* of the pieces that this push uploads */
};

/* Adds to the draft the content that the extract needs. May commit the draft on the way. */
int push_content(struct push *push);

/* Joins the small pieces that many small pushes leave. */
int push_join_small(struct push *push);

/* After a whole extract: rewrites the packs that hold objects which nothing needs. */
int push_drop_garbage(struct push *push);

static inline bool push_distrusts(const struct push *push, const struct piece *piece)
{
    return push->job->damaged && g_hash_table_contains(push->job->damaged, piece_name(piece).text);
}
