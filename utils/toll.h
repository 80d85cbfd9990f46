/* What a removal comes to, in words. */
#pragma once

#include "lib/base.h"

/* For a value of TOLL_TYPE, as in "3 versions, freeing 1.2 MiB". */
char *toll_words(GVariant *toll);

bool toll_is_none(GVariant *toll);
