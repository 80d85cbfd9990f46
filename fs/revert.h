/*
 * Carries out the reversals of `restore` and `undo`, with the rights of the command's caller.
 *
 * 1. A path goes from its present state to the wanted one in a single change, so it gets one
 *    version, and a run that is cut short leaves each path either as it was or done.
 * 2. Only what the history in hand shows is replaced or removed. A path that was written since, or
 *    whose version would not be kept, is left alone and reported. So is any that cannot be done.
 * 3. A file that is open for writing keeps a name, so that what is written next is not lost.
 * 4. Names are looked up in the store, which knows nothing of following symbolic links.
 *
 * The client gets VALUEs of REVERT_REPORT_TYPE, as lib/wire.h describes them.
 */
#pragma once

#include "fs/answer.h"
#include "lib/wire.h"
#include "store/reversal.h"

struct revert;

/* Waits for any other revert to end, saves the open files under `paths`, and opens history. */
int revert_begin(struct call *call, char *const *paths, bool dry_run, struct revert **out);
void revert_free(struct revert *revert);
DEFINE_AUTO(revert, revert_free)

struct history *revert_history(const struct revert *revert);

/* A reversal_visitor, whose context is the revert. It only takes note. */
int revert_add(void *context, const struct reversal *reversal);

/* Makes the changes. If it made any, it reports their window, also when it then fails. */
int revert_run(struct revert *revert);

int revert_report(struct revert *revert, enum revert_report kind, const char *text, int64_t first,
                  int64_t second);
