/* What all removals come to. Each batch of a removal brings this up to date in its own write. */
#pragma once

#include "store/store.h"

struct rewritten {
    int64_t entries; /* how many fewer there are, gaps and directories aside */
    int64_t until;   /* no gap ends after this */
};

/* `snapshot` may be NULL. */
int rewrites_sum(struct store *store, const struct db_snapshot *snapshot, struct rewritten *out);

/* Records a batch that rewrites up to `until` and leaves `entries` fewer. One at a time. */
int rewrites_put(struct store *store, struct db_batch *batch, int64_t until, int64_t entries);

/* Fails with -EIO if the note is this record, and malformed. */
int rewrites_check_note(const char *note, struct bytes value);
