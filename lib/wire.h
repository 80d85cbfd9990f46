/* Queries and versions, as they travel on the command channel. */
#pragma once

#include "lib/version.h"

#define QUERY_TYPE "(xxaayuuxaayaaymaymuuubu)"

/* The daemon's pid, the fields of a store_summary, and the bytes used and free on the disk. */
#define STATUS_TYPE "(ixxtttttt)"

/* What a removal comes to: how many versions, and the bytes that it frees on disk. */
#define TOLL_TYPE "(tt)"

/*
 * Its toll; the bytes that it should have freed, but are held; the paths that have a current
 * version, and the paths that stay with some of the content, each with whether there are more.
 */
#define PURGE_TYPE "(" TOLL_TYPE "t(aayb)(aayb))"

/* For each path: its live size, that of its ended versions, what a purge frees, and the path. */
#define DU_TYPE "a(tttay)"

/* A fault's fate and diagnosis, the version's begin, end and path, and an explanation. */
#define CHECK_FAULT_TYPE "(ssxxayay)"

/* The entries, the objects, those of them that nothing holds, and the faults that can be mended. */
#define CHECK_SUMMARY_TYPE "(tttt)"

/* What `restore` and `undo` tell their client: one of the kinds below, a text and two numbers. */
#define REVERT_REPORT_TYPE "(uayxx)"

enum revert_report {
    REVERT_INSTANT,  /* a path, or "" for all of them, goes back to this time */
    REVERT_UNDOES,   /* the window that is undone */
    REVERT_RESTORES, /* in a dry run, a path */
    REVERT_REMOVES,
    REVERT_LEFT,   /* a path that is left alone, and why */
    REVERT_OPEN,   /* a path that was changed under its writer */
    REVERT_COUNTS, /* of the paths restored and removed */
    REVERT_WINDOW, /* the process id that the changes were made under, if known, and their window */
};

/* For each remote: name, endpoint, region, role, continuous, until, how far behind, and error. */
#define REMOTES_TYPE "a(ayayaysbxxay)"
#define REMOTE_FORMAT "(^ay^ay^aysbxx^ay)"
#define REMOTE_FORMAT_BORROWED "(^&ay^&ay^&ay&sbxx^&ay)"

enum {
    JOBS_MAX = 256 /* threads that one request may ask for */
};

/* As --index and --explain spell them. */
extern const char *const plan_names[PLANS];

/* Returns a floating value of QUERY_TYPE. */
GVariant *query_pack(const struct query *query);

/* Refuses what no command would ask. Free `out` with query_clear(), also after a failure. */
int query_unpack(GVariant *value, struct query *out);

/* Frees the lists and strings of a query that owns them. */
void query_clear(struct query *query);
#define AUTO_QUERY __attribute__((cleanup(query_clear))) struct query

/* Refuses a path that is not a plain one from the top: no empty name, no "." and no "..". */
int path_check(const char *path);

/* Takes one or more such paths from an "aay". Free `out` also after a failure. */
int paths_unpack(GVariant *list, char ***out);

/* Appends a version to the body of a ROWS frame. Content travels as its size alone. */
void row_pack(GByteArray *rows, const struct version *version, bool details);

/* Visits the versions in the body of a ROWS frame. Each path ends with a NUL. */
int rows_visit(struct bytes rows, version_visitor *visit, void *context);

/* The same for the beginning or the end of a version, in the DATA frames of `watch`. */
void event_pack(GByteArray *events, bool ended, const struct version *version, bool details);
int events_unpack(struct bytes events, edge_visitor *visit, void *context);

/* What the DATA frames of `diff` hold: a patch, or summaries without or with their counts. */
enum diff_form {
    DIFF_PATCH,
    DIFF_NAMES,
    DIFF_COUNTS
};

struct diff_summary {
    const char *path;
    char status;
    uint64_t added, removed; /* lines */
    bool binary;
};

typedef int diff_summary_visitor(void *context, const struct diff_summary *summary);

void diff_summary_pack(GString *summaries, const struct diff_summary *summary);
int diff_summaries_visit(struct bytes summaries, diff_summary_visitor *visit, void *context);
