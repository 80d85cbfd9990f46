/* A consistent look at a store's past, for one thread. It holds up no save, however long it lasts.
 */
#pragma once

#include "store/store.h"

struct history;

/* From here on, no save begins at or before `until` or now, whichever is earlier. */
int history_open(struct store *store, int64_t until, struct history **out);
void history_close(struct history *history);
DEFINE_AUTO(history, history_close)

/* The store's now when this was opened. */
int64_t history_now(const struct history *history);

/* What has been read so far. */
const struct cost *history_cost(const struct history *history);

/* The version of `path` at `time`, with details, or -ENOENT. `out->path` is `path`. */
int history_at(struct history *history, const char *path, int64_t time, struct version *out);

/* Whether anything ever had that path. */
int history_knows(struct history *history, const char *path, bool *known);
