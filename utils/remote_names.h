/* A remote as it is typed: in an operand, or in a mount option. */
#pragma once

#include "lib/address.h"

/*
 * Spells a remote as the daemon wants it. A directory must lie apart from `store` and `mount`,
 * either of which may be NULL.
 */
int remote_spell(const char *text, const char *store, const char *mount, char **name);

/* The same, with its endpoint and keys from this process's environment. */
int remote_find(const char *text, const char *store, const char *mount, struct address **out);

/* Refuses a remote whose name cannot stand in a list of mount options. */
int remote_check_option(const char *name);

/* Replaces the remote in a list of mount options by its spelling. `*options` may be NULL. */
int remote_spell_option(char **options, const char *store, const char *mount);

/* The store in which a replica of a remote on that directory keeps what it has fetched. */
int remote_cache(const char *name, const char *mount, char **store);
