/* Paths from the top of a tree: names joined by single slashes, with none at either end. */
#pragma once

#include "lib/base.h"

static inline const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The top, which is "", is its own parent. */
static inline char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return g_strndup(path, slash ? (size_t)(slash - path) : 0);
}

static inline char *path_join(const char *path, const char *name)
{
    return g_strconcat(path, *path && *name ? "/" : "", name, NULL);
}

/* Turns a path into its parent's. */
static inline void path_go_up(char *path)
{
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
}

/*
 * What follows `ancestor` in `path`: "" if they are the same, NULL if it is not at or under it.
 * Both may be absolute instead.
 */
static inline const char *path_below(const char *ancestor, const char *path)
{
    size_t size = strlen(ancestor);
    if (strncmp(ancestor, path, size) != 0)
        return NULL;
    if (size == 0 || ancestor[size - 1] == '/' || path[size] == '\0')
        return path + size;
    return path[size] == '/' ? path + size + 1 : NULL;
}
