/*
 * What a command's caller may do to the live tree. The kernel sees nothing of what the daemon
 * changes for a command, so the daemon has to judge: it allows only what the caller could bring
 * about with system calls. As an owner may always chmod, the mode of their own directory is no bar.
 *
 * A refusal is -EACCES, with a message.
 */
#pragma once

#include "store/tree.h"

struct rights;

/* The rights of the process at the other end of a unix socket. */
int rights_of_peer(int socket, struct store *store, struct rights **out);
void rights_free(struct rights *rights);
DEFINE_AUTO(rights, rights_free)

bool rights_own(const struct rights *rights, const struct state *state);

int rights_to_search(const struct rights *rights, const struct inode *directory);

/* To add a name to a directory, or to take one from `old` if that has an id. */
int rights_to_name(const struct rights *rights, const struct inode *directory,
                   const struct inode *old);

/* To make something with that state. It gets the group `given` without asking, unless NO_USER. */
int rights_to_make(const struct rights *rights, const struct state *state, uint32_t given);
