/* Verifies content against the database itself, whatever is cached. Saves go on meanwhile. */
#pragma once

#include "lib/version.h"
#include "store/objects.h"

struct content_check;

/*
 * For one thread. With `rehash`, chunks are decoded and held to their digests, as lists always are.
 * Collectors, deltas and rebuilding wait until the check is freed, by the thread that made it. Take
 * the snapshot of contents after this returns, and none of them can be collected meanwhile.
 */
struct content_check *content_check_new(struct objects *objects, bool rehash);
void content_check_free(struct content_check *check);
DEFINE_AUTO(content_check, content_check_free)

/*
 * Whether all of the content's lists, chunks and bases exist and add up: 0, or -EIO with a message
 * that names an object. What contents share is verified once, and fails each of them. A replica
 * has only a cache of objects, and all its contents pass.
 */
int content_check(struct content_check *check, const struct content *content);

/* How many objects have been verified, and how many of those are damaged or rest on damage. */
uint64_t content_check_objects(const struct content_check *check);
uint64_t content_check_damaged(const struct content_check *check);

/* From now on, replaces each damaged object by a remote's copy, if there is one. */
void content_check_heal(struct content_check *check);

/* Reports to `progress` from now on. If that abandons the work, content_check() fails as it did. */
void content_check_watch(struct content_check *check, const struct progress *progress);

/* Whether a content that was checked reaches the object, or would if it existed. */
bool content_check_has_seen(const struct content_check *check, uint64_t id);

/* An id above all that were reached, if that is higher than the next to be given out; else 0. */
uint64_t content_check_floor(const struct content_check *check);
