/* The file that says that a directory is a store, and of which format. */
#pragma once

#include "lib/base.h"

#define FORMAT_FILE "format"
#define FORMAT_PREFIX "pastfs store, format "

/* The format that it names; 0 if it names none; or -1, with errno set, if it cannot be read. */
int64_t format_file_read(int directory);
