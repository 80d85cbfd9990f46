/* The store that an import goes into. A missing one is made once the import is sure to start. */
#pragma once

#include "lib/import_step.h"
#include "utils/client.h"

struct target {
    char *store;           /* absolute */
    struct client *client; /* NULL while there is no store */
    int64_t now, last_save;
    uint64_t room;     /* in bytes */
    char *bookmark;    /* as imports of the style that it was opened for left it, or "" */
    dev_t mount;       /* the device of the store's mount, or 0 */
    GByteArray *steps; /* not sent yet */
};

int target_open(const char *store, enum import_style style, struct target **out);
void target_free(struct target *target);
DEFINE_AUTO(target, target_free)

/* Makes the store if there is none yet, and fills in the rest of the target. */
int target_create(struct target *target, enum import_style style);

/* Closes the store, unless others are using it. Only target_free() may follow. */
int target_close(struct target *target);

/* Refuses a directory of the source that the import itself would change. */
int target_check_source(const struct target *target, const char *path, dev_t device);

/* One import, which is on disk once it has ended. */
int target_begin(struct target *target, enum import_style style);
int target_send(struct target *target, const struct step *step);
int target_end(struct target *target);
