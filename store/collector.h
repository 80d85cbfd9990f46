/*
 * Deletes the objects that nothing names, by mark and sweep, while saves and reads go on.
 *
 *     AUTO(collector) collector = collector_begin(objects);
 *     ... take a snapshot, and collector_mark() every content in it, xattrs too ...
 *     TRY(collector_sweep(collector, progress, &swept));
 *
 * 1. The snapshot must be taken after collector_begin() has returned. Whatever is recorded later
 *    must have been named in the database, or held by an open draft, at every moment until then.
 * 2. Open drafts, and whatever a save shares meanwhile, are marked without the caller's help.
 * 3. Content found in an older snapshot may be garbage. If draft_new() opens it before the sweep
 *    starts, it stays. Otherwise reading it gives the right bytes or -EIO, and draft_copy() from it
 *    gives -EIO. So never record such content, or change its draft: copy it into another draft.
 * 4. A crash or a failure at any point leaves only garbage for the next collection.
 * 5. Swept bytes are in no record, delta or cache. They leave the disk once every older snapshot
 *    is freed, every family is flushed (which drops the log), and DB_OBJECTS is compacted.
 */
#pragma once

#include "lib/version.h"
#include "store/objects.h"

struct collector;

/*
 * Waits for saves in progress, and for any other collector. This thread alone uses and frees the
 * collector, and until then must not store deltas or rebuild.
 */
struct collector *collector_begin(struct objects *objects);

/* The same, but what only loose drafts hold is garbage too. */
struct collector *collector_begin_purge(struct objects *objects);

void collector_free(struct collector *collector);
DEFINE_AUTO(collector, collector_free)

/* If this fails, as it does on a damaged root or list, then so will the sweep. */
int collector_mark(struct collector *collector, const struct content *content);

/* Marks content that is known to be one chunk, without reading it. */
void collector_mark_chunk(struct collector *collector, const struct content *content);

struct swept {
    uint64_t objects, bytes; /* the records that were deleted */
};

/* Only collector_free() may follow. */
int collector_sweep(struct collector *collector, const struct progress *progress,
                    struct swept *out);
