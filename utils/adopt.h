/* Mounting on a directory that has files, which become the store's first versions. */
#pragma once

#include "utils/daemon.h"

#define ORIGINALS_SUFFIX ".orig"

/*
 * Stores the files, verifies them, moves the directory to DIR.orig and mounts in its place. A
 * failure leaves the directory where it was. In the foreground this returns only if it fails.
 */
int adopt(const struct daemon_job *job, bool foreground);
