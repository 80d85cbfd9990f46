/*
 * An index of intervals in RocksDB: which were live during a window, which began or ended in it.
 * It knows nothing of files.
 *
 * 1. Each interval belongs to one scope, and is also found in INDEX_ALL. The cost of a question to
 *    a scope does not depend on what other scopes hold.
 * 2. Changes go into the caller's batch, so they commit with whatever they describe. The caller
 *    makes them one batch at a time, and may drop a batch unwritten.
 * 3. Endpoints arrive in nearly the order of time: never before the horizon of an earlier fold.
 *    Any number of them may share an instant.
 * 4. A reader sees exactly what its snapshot holds, whatever is folded or rebuilt meanwhile.
 */
#pragma once

#include "lib/db.h"
#include "lib/version.h"

#define INDEX_ALL UINT64_C(0)

enum {
    INTERVAL_NAME_MAX = 255
};

/* Its scope, begin and name identify an interval. `begin` is less than `end`. */
struct interval {
    int64_t begin, end; /* `end` is TIME_NEVER while it is open */
    uint64_t scope;     /* not INDEX_ALL */
    struct bytes name;
    uint64_t value; /* these two are carried for the caller, and never change */
    uint8_t flags;
};

/* The interval, and its name, last only for the call. A visitor may ask its reader more. */
typedef int interval_visitor(void *context, const struct interval *interval);

struct index;

int index_open(struct db *db, struct index **out);
void index_close(struct index *index);
DEFINE_AUTO(index, index_close)

/* Adds an open interval. */
void index_begin(struct index *index, struct db_batch *batch, const struct interval *interval);

/* Ends an open interval, given as it was added but for its `end`. */
void index_end(struct index *index, struct db_batch *batch, const struct interval *interval);

/* Takes back an open interval that began at or after the horizon. */
void index_retract(struct index *index, struct db_batch *batch, const struct interval *interval);

/*
 * Whether enough has gathered in the updates index to be worth a fold. Costs nothing. It stays true
 * while that much lies beyond the horizon, so pause between folds.
 */
bool index_wants_fold(struct index *index);

/*
 * Moves the endpoints up to `horizon` from the updates index into the tree. It runs beside changes
 * and readers and holds up neither. Every batch with an endpoint before the horizon must have been
 * written; more may still come, or be taken back, at the horizon itself.
 */
int index_fold(struct index *index, int64_t horizon);

/*
 * Changes to the past. An added interval lies between endpoints of removed ones of its scope. An
 * open one may only be given a later begin, while the caller holds back other changes.
 */
struct revision {
    const struct interval *removed, *added;
    size_t removed_count, added_count;
};

/*
 * Adds the revision to the batch and writes that, between folds. It rewrites O(log n) blocks for
 * each interval, so pass some thousands at a time. Fails with -EAGAIN, leaving the batch as it was,
 * if an end is not folded yet. After any other failure the batch must be dropped.
 */
int index_revise(struct index *index, struct db_batch *batch, const struct revision *revision);

/*
 * Visits every interval that should be in the index, in any order, the same ones each time. Several
 * threads may call it at once.
 */
typedef int interval_source(void *source, interval_visitor *visit, void *context);

/*
 * Builds the index anew with `jobs` workers, reading nothing of the old one, and folded up to
 * `horizon`; the endpoints after that are held in memory. The caller holds back changes meanwhile.
 * If interrupted, the old index still stands. Only the calling thread reports progress.
 */
int index_rebuild(struct index *index, interval_source *read, void *source, int64_t horizon,
                  unsigned jobs, const struct progress *progress);

/* A way in which the index differs from what it should be. index_rebuild() mends them all. */
struct index_fault {
    enum {
        INDEX_LACKS,   /* the interval should be there */
        INDEX_INVENTS, /* it should not; one with a wrong field is both lacking and invented */
        INDEX_DAMAGED, /* something cannot be read, or is out of place; there is no interval */
    } kind;
    const char *where; /* "EPI", "MRST" or "the updates index" */
    uint64_t scope;    /* in which it was sought: INDEX_ALL or its own */
    const struct interval *interval;
};

typedef int index_fault_visitor(void *context, const struct index_fault *fault);

/* Compares the index in the snapshot with the source, in bounded memory, and visits each fault. */
int index_verify(struct index *index, const struct db_snapshot *snapshot, interval_source *read,
                 void *source, index_fault_visitor *visit, void *context,
                 const struct progress *progress);

/* Asks questions of one snapshot, from one thread, adding what they read to `cost`. */
struct index_reader;

int index_reader_new(struct index *index, const struct db_snapshot *snapshot, struct cost *cost,
                     struct index_reader **out);
void index_reader_free(struct index_reader *reader);
DEFINE_AUTO(index_reader, index_reader_free)

/* Visits once, in no order, each interval that is live during the window. Not for PLAN_SCAN. */
int index_live(struct index_reader *reader, uint64_t scope, struct window window, enum plan plan,
               interval_visitor *visit, void *context);

enum endpoint {
    ENDPOINT_BEGIN,
    ENDPOINT_END
};

/* Visits each interval that has that endpoint in the window, in the order of those endpoints. */
int index_endpoints(struct index_reader *reader, uint64_t scope, struct window window,
                    enum endpoint endpoint, interval_visitor *visit, void *context);

/* The latest endpoint of either kind at or before `time`, or TIME_DAWN if there is none. */
int index_latest(struct index_reader *reader, uint64_t scope, int64_t time, int64_t *out);

/* Roughly how many endpoints the window holds, in O(log n). */
int index_estimate(struct index_reader *reader, uint64_t scope, struct window window,
                   uint64_t *out);
