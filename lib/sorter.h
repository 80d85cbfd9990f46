/* Sorts any number of records in bounded memory, by a time and then by their bytes. */
#pragma once

#include "lib/base.h"

struct sorter;

/*
 * Past `memory` bytes, records spill to a nameless file in `directory` or, if its disk is nearly
 * full, in the temporary directory.
 */
struct sorter *sorter_new(const char *directory, size_t memory);
void sorter_free(struct sorter *sorter);
DEFINE_AUTO(sorter, sorter_free)

int sorter_add(struct sorter *sorter, int64_t time, struct bytes record);

/* Ends the adding and goes to the first record. May be called again, to start over. */
int sorter_rewind(struct sorter *sorter);

/* Takes the next record, which lasts until the next call. Returns 1, 0 at the end, or an error. */
int sorter_next(struct sorter *sorter, int64_t *time, struct bytes *record);
