/* A store, mounted: the live tree and the .past views, served to the kernel. */
#pragma once

#include "remote/agent.h"

struct mount;

/*
 * Mounts the store on `directory` and starts the threads that serve it, so fork first. The mount
 * has the type fuse.pastfs, and the store's path as its source. `options` is as after -o, or NULL;
 * an unknown one is -EINVAL.
 */
int mount_start(struct store *store, const char *directory, const char *options,
                struct mount **out);

/* Fails as mount_start() would for these options, and does nothing else. */
int mount_check_options(const char *text);

/* A descriptor that turns readable once the kernel has let go of the mount. */
int mount_ended_fd(const struct mount *mount);

/* Unmounts if need be, saves the files still open, and frees the mount, also if that fails. */
int mount_stop(struct mount *mount);

bool mount_is_read_only(const struct mount *mount);

/* Returns once each save that has returned to its writer is in the store. Call before reading. */
void mount_settle(struct mount *mount);

/* Saves each file that is open and has changed, as a partial version. */
int mount_save_open_files(struct mount *mount);

/* The same for those at or under any of the paths, a list that ends with NULL. */
int mount_save_open_files_under(struct mount *mount, char *const *paths);

/*
 * Whoever changes the store behind the kernel's back says so afterwards, holding no lock: for a
 * name that was made, replaced or removed; for an inode that was saved; for a past that reads
 * otherwise.
 */
void mount_changed_name(struct mount *mount, uint64_t dir, const char *name);
void mount_changed_inode(struct mount *mount, uint64_t inode);
void mount_changed_past(struct mount *mount);

/* The functions above, for an agent. */
struct agent_hooks mount_hooks(struct mount *mount);
