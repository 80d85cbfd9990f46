/*
 * The paths that a file has had, and when.
 *
 * An inode's places tell where a rename came from, but people also think of a file as the same when
 * an editor has put a new inode under its name. So a file stays with its path until it is renamed
 * away, and not even then if that only made a backup: `f~` or `f.bak` beside a new `f`. A name that
 * only served to write the next version is left out.
 */
#pragma once

#include "store/history.h"

typedef int lineage_visitor(void *context, const char *path, struct window window);

/*
 * Visits `path` for all time, then the paths that anything came to it from, then those that the
 * last thing in it went on to. The windows of one path do not overlap. Paths last only for the
 * call.
 */
int lineage_visit(struct history *history, const char *path, lineage_visitor *visit, void *context);
