/* What the parts of fs/revert.h share. */
#pragma once

#include "fs/node.h"
#include "fs/revert.h"
#include "fs/rights.h"
#include "lib/sorter.h"
#include "store/id_set.h"
#include "store/judge.h"
#include "store/rules.h"

/* One save of one inode. Nothing, if `inode` is 0. */
struct save {
    uint64_t inode, serial;
    struct state state;
};

/* A reversal, as it is sorted. */
struct task {
    const char *path;
    int64_t time;
    struct save wanted, present;
};

/* Where a task's path is in the live tree. */
struct site {
    const struct task *task;
    const struct inode *directory;
    const char *name;
    struct inode old; /* what has the name; its id is 0 if nothing does */
};

struct revert {
    struct call *call;
    struct store *store;
    struct nodes *nodes; /* the mount's, or its own if there is none */
    struct history *history;
    struct rights *rights;
    struct judge *rules;
    bool dry_run;

    struct sorter *tasks;
    GByteArray *record;
    uint64_t total, done;

    /* Inodes that have a name in a task; that are to lose one; that did not get one back. */
    struct id_set *planned, *leaving, *stranded;

    /* The serials of the saves that one path wants, and that several want as hard links. */
    struct id_set *wanted, *shared;
    GHashTable *families;   /* the live inode that stands for each shared save, by its serial */
    struct id_set *claimed; /* those live inodes */

    char *directory_path; /* of the last site, or NULL */
    struct inode directory;

    bool changed;
    int64_t restored, removed;
};

/* revert_change.c: the only ways in which the tree is changed. Each takes the place of `old`. */

int site_create(struct revert *revert, const struct site *site, const struct state *state,
                struct inode *out);
int site_link(struct revert *revert, const struct site *site, const struct inode *inode);
int site_move(struct revert *revert, const struct site *site, const struct inode *inode);
int site_remove(struct revert *revert, const struct site *site);

/*
 * Gives an inode another state, unless it has moved on from `from`. A file that is only being read
 * is spared with -ETXTBSY if `spare_readers`.
 */
int revert_rewrite(struct revert *revert, const struct task *task, const struct save *from,
                   bool spare_readers);

/* Refuses, with -EACCES, to end a version that history would then drop. */
int revert_check_kept(struct revert *revert, const struct task *task);

int changed_meanwhile(void);

/* revert_file.c: brings back anything but a directory. VISIT_STOP if it was there already. */
int revert_file(struct revert *revert, const struct site *site);

/* revert_directory.c: brings back a directory, where there is none. */
int revert_directory(struct revert *revert, const struct site *site);
