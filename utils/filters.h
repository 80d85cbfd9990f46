/* The FILTERS options, which commands that select versions share. */
#pragma once

#include "lib/version.h"

/* Options that fill in `query` as they are parsed. Free that with query_clear(). */
GOptionGroup *filters_group(struct query *query);
