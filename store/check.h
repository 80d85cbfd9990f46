/*
 * Checking that a store's records agree with each other, and mending them.
 *
 * 1. A check reads one snapshot, in memory that grows by a bit for each object. Saves go on;
 *    pruning, purging and compacting wait.
 * 2. It goes on past whatever it cannot read.
 * 3. A repair derives records from those that remain. One that it takes out of use is set aside.
 */
#pragma once

#include "store/store.h"

enum diagnosis {
#define DIAGNOSIS(id, name, mending, text) FAULT_##id,
#include "store/diagnoses.def"
#undef DIAGNOSIS
    DIAGNOSES
};

enum mending {
    MEND_NEVER,
    MEND_BY_SALVAGE,     /* when the store is opened for repair */
    MEND_BY_REBUILDING,  /* while the store is in use, too */
    MEND_RECORDS,        /* only in a store that was opened for repair */
    MEND_AS_LAST_RESORT, /* likewise, once nothing else can be derived */
};

extern const struct diagnosis_info {
    const char *name;
    enum mending mending;
    const char *text;
} diagnoses[DIAGNOSES];

struct fault {
    enum fate {
        FATE_FOUND,
        FATE_LOST,    /* a repair has had to give this up */
        FATE_REMAINS, /* after a repair */
    } fate;
    enum diagnosis diagnosis;
    const char *path;   /* NULL if none is known. A directory that has none is "<inode N>". */
    int64_t begin, end; /* of the version; TIME_NEVER where there is none */
    const char *detail; /* or NULL */
};

struct check_request {
    bool data; /* hold every chunk to its digest */
    int (*visit)(void *context, const struct fault *fault);
    void *context;
    const struct progress *progress;
};

struct check_summary {
    uint64_t entries, objects;
    uint64_t unheld;            /* objects that nothing holds, which is no fault */
    uint64_t floor;             /* what FAULT_ID_FLOOR calls for */
    uint64_t faults[DIAGNOSES]; /* found by a check, or remaining after a repair */
};

/* Faults are not failures: these fail only if they cannot go on. */
int store_check(struct store *store, const struct check_request *request,
                struct check_summary *out);

/* Unless the store was opened for repair, this only rebuilds the index and the hashes. */
int store_repair(struct store *store, const struct check_request *request,
                 struct check_summary *out);
