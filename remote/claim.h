/*
 * Who may write to a remote: the one store that knows the stamp in its head. A store notes a new
 * stamp durably before it writes a head with it. So a copy of a store, or one that was put back
 * from a backup, is refused like any other once the original has pushed again.
 */
#pragma once

#include "remote/bond.h"

enum claim_mode {
    CLAIM_QUIETLY, /* starts a remote only if the store never had one there */
    CLAIM_ASKED,   /* also where the store's remote has vanished */
};

/* Gives the bond for a head that was read. -EPERM if there is none, or it knows a later one. */
int claim_recognise(struct store *store, const struct remote *remote, struct bond **out);

/* Reads the head, and gives the bond if the store is its writer. Else -EPERM says what to do. */
int claim(struct store *store, struct remote *remote, enum claim_mode mode, struct bond **out);

/* Notes, durably, a new stamp for a draft. That makes all saves so far durable too. */
int claim_stamp(struct store *store, struct bond *bond, struct head *draft);

/* Puts in place, as its writer, a head that holds no history: only `packs`, which may be NULL. */
int claim_start_head(struct store *store, struct remote *remote, struct bond *bond,
                     uint64_t sequence, const GArray *packs);

/* Makes the store the writer of a remote whose head has been read, whoever is now. */
int claim_take_over(struct store *store, struct remote *remote, struct bond *bond);
