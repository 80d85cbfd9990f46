#include "fs/rights.h"

#include "fs/acl.h"
#include "store/draft.h"

#include <linux/xattr.h>
#include <sys/socket.h>
#include <unistd.h>

struct rights {
    struct objects *objects;
    struct identity caller;
};

int rights_of_peer(int socket, struct store *store, struct rights **out)
{
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    socklen_t size = NGROUPS_MAX * sizeof(gid_t);
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX + 1);
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
        getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &size) != 0)
        return fail_errno("cannot tell who is calling");
    groups[0] = peer.gid;

    *out = g_new(struct rights, 1);
    **out = (struct rights){store_objects(store),
                            {peer.uid, g_steal_pointer(&groups), size / sizeof(gid_t) + 1}};
    return 0;
}

void rights_free(struct rights *rights)
{
    g_free(rights->caller.groups);
    g_free(rights);
}

bool rights_own(const struct rights *rights, const struct state *state)
{
    return rights->caller.uid == 0 || rights->caller.uid == state->uid;
}

static int check_access(const struct rights *rights, const struct inode *directory, unsigned wanted)
{
    if (rights_own(rights, &directory->state))
        return 0;
    g_autoptr(GBytes) xattrs = NULL;
    TRY(content_load(rights->objects, &directory->state.xattrs, &xattrs));
    if (acl_allows(bytes_of_block(xattrs), &directory->state, &rights->caller, wanted))
        return 0;
    return fail(-EACCES, "you may not %s the directory '%s'", wanted & W_OK ? "write to" : "enter",
                *directory->name ? directory->name : ".");
}

int rights_to_search(const struct rights *rights, const struct inode *directory)
{
    return check_access(rights, directory, X_OK);
}

int rights_to_name(const struct rights *rights, const struct inode *directory,
                   const struct inode *old)
{
    if (old->id && directory->state.mode & S_ISVTX && !rights_own(rights, &directory->state) &&
        !rights_own(rights, &old->state))
        return fail(-EACCES, "it is another user's, in a sticky directory");
    return check_access(rights, directory, W_OK | X_OK);
}

static int refuse_privileged(void *context G_GNUC_UNUSED, const char *name,
                             struct bytes value G_GNUC_UNUSED)
{
    if (g_str_has_prefix(name, XATTR_USER_PREFIX) || g_str_has_prefix(name, XATTR_SYSTEM_PREFIX))
        return 0;
    return fail(-EACCES, "only root may give it the attribute %s", name);
}

int rights_to_make(const struct rights *rights, const struct state *state, uint32_t given)
{
    if (rights->caller.uid == 0)
        return 0;
    if (state->uid != rights->caller.uid)
        return fail(-EACCES, "only root may give it its owner, uid %u", state->uid);
    bool runs_as_group = state->mode & S_ISGID && !S_ISDIR(state->mode);
    if (!identity_in_group(&rights->caller, state->gid) && (state->gid != given || runs_as_group))
        return fail(-EACCES, "you are not in its group, gid %u", state->gid);
    if (S_ISCHR(state->mode) || S_ISBLK(state->mode))
        return fail(-EACCES, "only root may make a device");
    if (!state->xattrs.size)
        return 0;

    g_autoptr(GBytes) xattrs = NULL;
    TRY(content_load(rights->objects, &state->xattrs, &xattrs));
    return xattrs_visit(bytes_of_block(xattrs), refuse_privileged, NULL);
}
