/* Turning a path as it was typed into an absolute one. */
#pragma once

#include "lib/base.h"

/* An absolute path with no links in it. Its last names need not exist, nor its mount be alive. */
int path_resolve(const char *path, char **out);

/*
 * The same, but links are followed only on the way to a pastfs among `mounts`. Inside it a path
 * means what it spells, since it names a history in which the link may once have been a directory.
 */
int path_resolve_to_mount(const GPtrArray *mounts, const char *path, char **out);
