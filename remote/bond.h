/* What a store remembers of a remote that it has pushed to or come from. It holds no secret. */
#pragma once

#include "remote/remote.h"

enum role {
    ROLE_WRITER,
    ROLE_FENCED,  /* it was the writer, until another took over */
    ROLE_CLONE,   /* it never was */
    ROLE_REPLICA, /* or an unfinished clone */
    ROLES
};

enum {
    STAMPS_MAX = 16
};

struct bond {
    uint64_t id; /* of the remote */
    char *name, *endpoint, *region;
    enum role role;
    GArray *stamps;           /* of the last head that it wrote, then of those that it tried to */
    uint64_t sequence;        /* of that head, */
    struct journal_mark mark; /* and how much it holds */
    uint64_t shared;          /* ids below this name the same objects here and there */
    bool evicted;             /* some content may be only there */
    bool displaced; /* another remote was at its address last, as with disks that take turns */
};

/* A bond as a clone, with nothing known of the remote but its id and address. */
struct bond *bond_new(const struct remote *remote, uint64_t id);
void bond_free(struct bond *bond);
DEFINE_AUTO(bond, bond_free)

/* Notes the remote's address, and what its head holds, as the bond's. */
void bond_follow(struct bond *bond, const struct remote *remote);

/* Adds a new stamp to those that it may find in the head, and returns it. */
uint64_t bond_add_stamp(struct bond *bond);
bool bond_has_stamp(const struct bond *bond, uint64_t stamp);

/* Every `struct bond` of a store. */
int bonds_list(struct store *store, GPtrArray **out);

/* Whether some content may be only on one of these remotes. */
bool bonds_tell_of_eviction(const GPtrArray *bonds);

/* The bond with that id, or the one last seen at that name and endpoint; or -ENOENT. */
int bond_find(struct store *store, uint64_t id, struct bond **out);
int bond_find_at(struct store *store, const struct address *address, struct bond **out);

/* Saving displaces any other remote that had its address, or forgets it if it is of no use. */
int bond_save(struct store *store, const struct bond *bond);
int bond_delete(struct store *store, const struct bond *bond);

/*
 * Keeps a repaired store from harming its remotes. It gives out no id that one of them knows and,
 * if its history was changed, stops being the writer of each: it is fenced, and has no stamp.
 */
int bonds_heed_repair(struct store *store);
