/* A small store with each kind of record, for targets to work on. */
#pragma once

#include "store/store.h"

/* A new store in a temporary directory, with no history. */
struct store *sample_empty(void);
struct store *sample_filled(void);

/* Closes the store and removes it. */
void sample_remove(struct store *store);

/* Checks the store and reads its history by each plan. Only a crash or a hang is a failure. */
void sample_read(struct store *store);
