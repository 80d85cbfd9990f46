/*
 * Writes the steps of an export, as fs/answer_export.c describes them, as plain files.
 *
 * 1. It only ever makes new names, and follows no link. The steps are not trusted.
 * 2. A directory is the caller's alone until all in it is written, and only then gets its mode.
 * 3. It holds a fixed number of descriptors at any depth. The files that have several names wait
 *    for the others in a directory at the top, which is gone at the end.
 * 4. What the destination or the caller's rights do not allow is noted, and the rest goes on.
 */
#pragma once

#include "lib/base.h"

struct export_writer;

/*
 * `destination` is absolute. If it is a directory, a file goes into it; a tree needs it empty.
 * With `as_directory`, a file never takes its name.
 */
struct export_writer *export_writer_new(const char *destination, bool as_directory);
void export_writer_free(struct export_writer *writer);
DEFINE_AUTO(export_writer, export_writer_free)

int export_writer_take(struct export_writer *writer, struct bytes steps);

/* Puts all on disk, and counts what could not be made as it was. Lost owners are only noted. */
int export_writer_finish(struct export_writer *writer, uint64_t *faults);
