/*
 * The steps of an import, which the command streams to the daemon. In order:
 *
 *   import     instant...
 *   instant    (WHOLE | CHANGES) directory FINISH
 *   directory  ENTER (directory | file | LINK | REMOVE)... LEAVE
 *   file       OPEN DATA... PUT
 *
 * The outermost directory is the top, and has no name. Another OPEN drops a file that was not PUT.
 */
#pragma once

#include "lib/codec.h"
#include "lib/version.h"

#include <limits.h>

enum {
    IMPORT_DEPTH_MAX = 4096, /* directories above a name, the top included */
    IMPORT_DATA_MAX = 1 << 20,
};

enum import_style {
    IMPORT_GIT,    /* modes and bytes tell files apart; a directory goes with its last name */
    IMPORT_EXACT,  /* so do owners, mtimes, extended attributes and hard links */
    IMPORT_VERIFY, /* changes nothing, and fails where IMPORT_EXACT would make a change */
    IMPORT_STYLES
};

enum step_kind {
    STEP_WHOLE,   /* begins the instant `time`, and will name all that the tree holds then */
    STEP_CHANGES, /* the same, but what is not named stays */
    STEP_FINISH,  /* `data`, unless empty, becomes the store's bookmark */
    STEP_ENTER,   /* `name` is a directory with `state`, and the extended attributes in `data` */
    STEP_LEAVE,
    STEP_OPEN,   /* `name` is what follows */
    STEP_DATA,   /* `data` lies at the offset `number`; offsets rise, and gaps are holes */
    STEP_PUT,    /* as ENTER, of any type; a directory is empty. `number` is for LINK, or 0 */
    STEP_LINK,   /* `name` is another name of the file that was PUT with `number` */
    STEP_REMOVE, /* `name`, and all beneath it */
    STEP_KINDS
};

struct step {
    enum step_kind kind;
    const char *name; /* NULL stands for "" */
    int64_t time;
    uint64_t number;
    struct state state; /* of its contents, only `content.size` */
    struct bytes data;
};

void step_pack(GByteArray *out, const struct step *step);

/* The step points into `name` and into the reader's bytes. -EPROTO if they are malformed. */
int step_unpack(struct reader *in, struct step *step, char name[static NAME_MAX + 1]);

/* Why nothing in a tree can have that name, or NULL. */
const char *import_name_fault(struct bytes name);

/* Fails with -ERANGE, and a message, unless an import may take place at `time`. */
int import_check_time(int64_t time, int64_t last_save, int64_t now);
