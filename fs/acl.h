/*
 * POSIX access control lists, as the kernel writes them into extended attributes. The kernel checks
 * and enforces them; keeping one in step with the mode, and inheriting, are left to us.
 */
#pragma once

#include "lib/version.h"
#include "lib/xattrs.h"

#define ACL_ACCESS_NAME "system.posix_acl_access"
#define ACL_DEFAULT_NAME "system.posix_acl_default"

/* Puts into `mode` the permissions that an ACL spells. Returns whether it says any more. */
bool acl_spell_mode(struct bytes acl, uint32_t *mode);

/* Makes the ACL among a file's attributes, if there is one, follow a new mode. */
int acl_follow_mode(GByteArray *xattrs, uint32_t mode);

/* Gives a new file what its directory's default ACL provides, or else applies the umask. */
int acl_inherit(struct bytes directory_xattrs, uint32_t umask, uint32_t *mode, GByteArray *xattrs);

/* A process, as permissions see it. */
struct identity {
    uid_t uid;
    gid_t *groups;
    size_t group_count;
};

bool identity_in_group(const struct identity *identity, gid_t group);

/*
 * Whether the mode, or the ACL among `xattrs`, grants all of R_OK, W_OK and X_OK in `wanted` to one
 * who is not the owner. This is for changes that the kernel does not see.
 */
bool acl_allows(struct bytes xattrs, const struct state *state, const struct identity *identity,
                unsigned wanted);
