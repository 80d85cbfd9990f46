/* Mount options, as they follow -o. */
#pragma once

#include "lib/base.h"

struct options {
    bool show_past, read_only;
    char *for_fuse; /* those that libfuse or the kernel acts on, each followed by a comma */
};

/* `text` may be NULL. Free `out->for_fuse`. */
int options_parse(const char *text, struct options *out);
