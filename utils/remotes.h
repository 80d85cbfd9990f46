/* What commands ask a daemon about a store's remotes. */
#pragma once

#include "lib/address.h"
#include "utils/client.h"

/* Gives a floating value to send to a daemon, unless that would hand keys to another user. */
int remote_pack(const struct client *client, const struct address *address, GVariant **out);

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
