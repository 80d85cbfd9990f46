/*
 * A draft is content that is open: it reads and changes like a file, and can be saved again and
 * again. One that is never changed is simply how saved content is read.
 *
 * 1. Saved content never changes. Saving costs in proportion to what was changed, not to the size.
 * 2. All drafts together hold a bounded amount of memory, whatever is written to them.
 * 3. What a draft refers to, and what it last saved, stays in the store for as long as the draft is
 *    open. store/collector.h says what that takes for content found in an old snapshot.
 * 4. Any number of threads may use a draft at once.
 * 5. A call that fails leaves the draft as it was, and may be made again.
 */
#pragma once

#include "lib/version.h"
#include "store/objects.h"

#include <sys/types.h>

/* The largest size of a file. Past it comes -EFBIG. */
#define CONTENT_SIZE_MAX (UINT64_C(1) << 60)

struct draft;

/* Opens `content`, or empty content if that is NULL. Reads nothing yet. */
struct draft *draft_new(struct objects *objects, const struct content *content);

/* Opens content for reading only, without keeping it from a purge. Reads then fail with -EIO. */
struct draft *draft_new_loose(struct objects *objects, const struct content *content);

void draft_free(struct draft *draft);
DEFINE_AUTO(draft, draft_free)

/* Turns a draft that was never changed to other content. */
void draft_reopen(struct draft *draft, const struct content *content);

uint64_t draft_size(struct draft *draft);

/* How many bytes are not in holes. Reads nothing, so it may count too many until the next save. */
uint64_t draft_filled(struct draft *draft);

/* Returns the number of bytes read, short only at the end, or -EIO if any of them is damaged. */
ssize_t draft_read(struct draft *draft, uint64_t offset, void *buffer, size_t size);

int draft_write(struct draft *draft, uint64_t offset, struct bytes data);
int draft_resize(struct draft *draft, uint64_t size);

/* Makes a hole, within the present size. */
int draft_punch(struct draft *draft, uint64_t offset, uint64_t size);

/* Copies by sharing chunks. Returns how many bytes, short only at the end of `from`. */
int64_t draft_copy(struct draft *to, uint64_t to_offset, struct draft *from, uint64_t from_offset,
                   uint64_t size);

/* As lseek() with SEEK_DATA or SEEK_HOLE, in blocks of 4 KiB: the offset, or -ENXIO. */
int64_t draft_seek(struct draft *draft, uint64_t offset, int whence);

/*
 * Stores what has changed. Whatever is written to the database afterwards cannot survive a crash
 * or power loss without it.
 */
int draft_save(struct draft *draft, struct content *out);

/* Saves small content in one step. Keep the draft until something stored names the content. */
int draft_of_bytes(struct objects *objects, struct bytes bytes, struct content *content,
                   struct draft **out);

/* Reads small content whole. A NUL, which the size does not count, follows the bytes. */
int content_load(struct objects *objects, const struct content *content, GBytes **out);

/* Whether two contents hold the same bytes. Reads only where they do not share chunks. */
int content_equal(struct objects *objects, const struct content *a, const struct content *b,
                  bool *equal);
