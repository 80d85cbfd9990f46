/*
 * One pass over a store's records, for the files of the check alone. Each test stands beside its
 * mend, so the same pass serves to check and to repair.
 *
 * A mend goes into `batch`, which is written after each record, and leaves the index alone. It may
 * leave other records wrong, since passes are repeated until none mends anything.
 */
#pragma once

#include "store/check.h"
#include "store/stays.h"

struct content_check;

/* Where a fault is: a name in a directory, during [begin, end). */
struct site {
    uint64_t dir;
    const char *name;
    int64_t begin, end;
};

#define SITE_OF(record)                                                                            \
    (&(struct site){(record)->dir, (record)->name, (record)->begin, (record)->end})

/* A stretch [begin, end). */
struct stretch {
    int64_t begin, end;
};

struct audit {
    struct store *store;
    const struct check_request *request;
    struct check_summary *summary;
    struct history *history; /* while mending, it has no snapshot and sees each mend */
    enum fate fate;

    enum mending mending; /* the last kind that is mended now; then only losses are reported */
    struct db_batch *batch;
    uint64_t mends;

    struct content_check *content; /* NULL while mending */
    struct totals counted;
    uint64_t records;

    /* Entries come by directory and name, so what was looked up for one serves the next. */
    struct entry previous;
    struct place place;
    uint64_t dir;
    GArray *dir_stretches; /* in which `dir` has a place */
};

/* Reports a fault for each version at the site. `site` and `detail` may be NULL. */
int audit_report(struct audit *audit, enum diagnosis diagnosis, const struct site *site,
                 const char *detail);

/* Reports what a mend gives up. */
int audit_report_loss(struct audit *audit, enum diagnosis diagnosis, const struct site *site,
                      const char *detail);

/* Reports a fault, and returns from the calling function unless it is to be mended now. */
#define DIAGNOSE(audit, diagnosis, site, detail)                                                   \
    do {                                                                                           \
        if (diagnoses[diagnosis].mending > (audit)->mending)                                       \
            return audit_report(audit, diagnosis, site, detail);                                   \
    } while (0)

/* Writes the mends so far, so that lookups see them. */
int audit_commit(struct audit *audit);

/* Takes a record out of use, and keeps it under KEY_SET_ASIDE. */
int audit_set_aside(struct audit *audit, enum db_family family, struct bytes key);

/* Tests every record of the tree and its history, and the totals. */
int audit_records(struct audit *audit);

/* Each tests one record against the others. */
int audit_entry(struct audit *audit, struct bytes key, const struct entry *entry);
int audit_place(struct audit *audit, const struct place *place);
int audit_inode(struct audit *audit, const struct inode *inode);
int audit_live_entry(struct audit *audit, const struct entry *entry);
int audit_state(struct audit *audit, const struct site *site, const struct state *state);

/* The first stretch within `within` in which a directory has a place, or has none; else -ENOENT. */
int audit_find_stretch(struct audit *audit, uint64_t dir, struct stretch within, bool placed,
                       struct stretch *out);

/* Moves an entry to the top, under a name that tells its inode. */
void entry_move_to_lost(struct entry *entry);

/* An open entry with the inode's state. */
struct entry entry_of_inode(const struct inode *inode, uint64_t dir, const char *name,
                            int64_t begin);

/* A whole check, whose faults have that fate. */
int audit_store(struct store *store, const struct check_request *request, enum fate fate,
                struct check_summary *out);
void audit_clear(struct audit *audit);
#define AUTO_AUDIT __attribute__((cleanup(audit_clear))) struct audit
