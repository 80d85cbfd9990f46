/* What the commands that deal with remotes share. */
#pragma once

#include "lib/address.h"
#include "utils/client.h"

/*
 * Spells a remote as the daemon wants it. A directory must lie apart from `store` and `mount`,
 * either of which may be NULL.
 */
int remote_spell(const char *text, const char *store, const char *mount, char **name);

/* The same, with its endpoint and keys from this process's environment. */
int remote_find(const char *text, const char *store, const char *mount, struct address **out);

/* Gives a floating value to send to a daemon, unless that would hand keys to another user. */
int remote_pack(const struct client *client, const struct address *address, GVariant **out);

/* Refuses a remote whose name cannot stand in a list of mount options. */
int remote_check_option(const char *name);

/* Replaces the remote in a list of mount options by its spelling. `*options` may be NULL. */
int remote_spell_option(char **options, const char *store, const char *mount);

/* The store in which a replica of a remote on that directory keeps what it has fetched. */
int remote_cache(const char *name, const char *mount, char **store);

/* Gives the daemon this process's keys to each remote that it has them for. */
int remotes_offer(struct client *client, const char *store);

/* Has a store forget one of its remotes, which is not contacted. */
int remote_forget(struct client *client, const char *text);

/* Verifies each remote of a store, and has its damage sent again. Returns an exit status. */
int remotes_verify(struct client *client, const char *store);

/* After a purge: names the remotes that have yet to hear of it, or never will. */
int remotes_name_unreached(struct client *client);

/* Appends what `status` says of a store's remotes: lines, or a field of its JSON object. */
int remotes_describe(struct client *client, bool json, GString *out);
