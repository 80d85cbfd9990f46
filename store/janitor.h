/*
 * What a mounted store does about its size by itself: it applies the rules, and stores deltas.
 *
 * 1. With nothing saved and nothing expiring, it sleeps.
 * 2. A pass of the rules reads every entry, so it rests for many times as long as the last took.
 * 3. Deltas are stored only while nothing is being saved, at a low priority.
 * 4. Both give way to a command that wants the store's `tidying`.
 */
#pragma once

#include "store/store.h"

struct janitor;

/* It is off duty until store_tend(). */
struct janitor *janitor_new(struct store *store);
void janitor_free(struct janitor *janitor);

/* Call after each write. */
void janitor_notice_write(struct janitor *janitor);

/* The time now, once each save that has returned by then is in the store. Needs `tidying`. */
int64_t janitor_now(struct janitor *janitor);

/* Tells whoever called store_tend() that the past reads otherwise. Needs `tidying`. */
void janitor_announce(struct janitor *janitor);
