/*
 * A file's extended attributes, packed as one value: for each, in the order of their names, the
 * name as a string and then the value as a string. Equal sets pack to equal bytes.
 */
#pragma once

#include "lib/base.h"

enum {
    XATTRS_SIZE_MAX = 1 << 20
};

typedef int xattr_visitor(void *context, const char *name, struct bytes value);

/* Each of these fails with -EIO if `packed` is malformed. */
int xattrs_visit(struct bytes packed, xattr_visitor *visit, void *context);

/* `value` points into `packed`. -ENODATA if there is no such attribute. */
int xattrs_get(struct bytes packed, const char *name, struct bytes *value);

/* Sets an attribute, or removes it if `value` is NULL. -ENOSPC past XATTRS_SIZE_MAX. */
int xattrs_set(GByteArray *packed, const char *name, const struct bytes *value);
