/* What the parts of store/import.h share. */
#pragma once

#include "lib/sorter.h"
#include "store/draft.h"
#include "store/import.h"
#include "store/tree.h"

/* A name in a directory. */
struct spot {
    uint64_t dir;
    const char *name;
};

/* A directory that was entered and not yet left. */
struct import_level {
    uint64_t dir;
    bool fresh;  /* made at this instant, so it holds nothing stale */
    bool shrunk; /* lost a name */
};

struct import {
    struct store *store;
    enum import_style style;
    struct import_watcher watcher;
    struct act act;
    struct ahead *ahead; /* for the steps being applied; NULL in a verification */

    /* The instant under way. */
    bool begun;
    GArray *levels;       /* of struct import_level, the top first */
    struct sorter *named; /* what the sweep spares; NULL unless the instant is whole */
    GHashTable *families; /* the files that have several names, by their steps' number */
    GHashTable *claimed;  /* the ids of inodes with several names that a file was found to be */

    /* The file under way, if there is a draft. */
    struct draft *draft;
    char name[NAME_MAX + 1];
    uint64_t offset; /* where its last DATA ended */
};

/* import_ahead.c */

int ahead_store(struct objects *objects, struct bytes steps, struct ahead **out);
void ahead_free(struct ahead *ahead);
DEFINE_AUTO(ahead, ahead_free)

/* Hands over a draft that already holds the bytes of the next DATA, if there is one. */
struct draft *ahead_take(struct ahead *ahead, struct bytes data);

/* import_change.c: the only ways in which the tree is changed. */

/* As tree_lookup(), but `out->id` is 0 if nothing is there. */
int import_find(struct import *import, struct spot spot, struct inode *out);

/* Each of these takes the place of `old`, as import_find() gave it, and of all beneath it. */
int import_create(struct import *import, struct spot spot, const struct inode *old,
                  struct inode *inode);
int import_link(struct import *import, struct spot spot, const struct inode *old, uint64_t id);

int import_save(struct import *import, struct inode *inode);
int import_unlink(struct import *import, struct spot spot);
int import_clear(struct import *import, uint64_t dir);
int import_remove(struct import *import, struct spot spot);

/* Fails a verification at that spot. */
int import_differs(struct import *import, struct spot spot);

/* import_file.c */

/* Gives the state the step's extended attributes, which `holder` keeps stored. */
int import_take_xattrs(struct import *import, struct bytes packed, struct state *state,
                       struct draft **holder);

/* Whether nothing but their bytes and mtimes could tell two states apart, in the import's style. */
int import_same_metadata(struct import *import, const struct state *a, const struct state *b,
                         bool *same);

void family_free(void *pointer);
int import_file_open(struct import *import, struct spot spot);
int import_file_data(struct import *import, struct spot spot, const struct step *step);
int import_file_put(struct import *import, struct spot spot, const struct step *step);
int import_file_link(struct import *import, struct spot spot, uint64_t number);

/* import_sweep.c: at the end of a whole instant, removes what was not named. */

struct sorter *sweep_sorter(struct import *import);
int sweep_note_directory(struct import *import, const struct import_level *level,
                         struct timespec mtime);
int sweep_spare(struct import *import, struct spot spot);
int sweep_run(struct import *import);
