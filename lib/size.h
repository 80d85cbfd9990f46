/* Sizes, as people write them. */
#pragma once

#include "lib/base.h"

/* Reads a size such as 500M, 1.5 GiB or 20GB. K, M, G and T alone are powers of 1024. */
int size_parse(const char *text, uint64_t *out);
