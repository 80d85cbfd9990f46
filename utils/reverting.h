/* What restore and undo share: telling the user what the daemon does. */
#pragma once

#include "utils/client.h"

/*
 * Makes the request, reports on it and closes the client. Returns the command's exit status, or an
 * error.
 */
int revert_through(struct client *client, const struct place *place, const char *request,
                   GVariant *arguments, bool dry_run);
