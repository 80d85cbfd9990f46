#include "fs/acl.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>

/* The owner, the group and the others, in the order of a mode's bits from the lowest. */
enum {
    CLASS_OTHER,
    CLASS_GROUP,
    CLASS_OWNER,
    CLASSES,
    CLASS_BITS = 3,
};

/* Where in an ACL the permissions of each class are, or 0. The group's are the mask's, if any. */
struct classes {
    size_t at[CLASSES];
    bool extended;
};

static struct classes find_classes(struct bytes acl)
{
    struct classes classes = {0};
    struct posix_acl_xattr_entry entry;
    for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof entry <= acl.size;
         at += sizeof entry) {
        memcpy(&entry, acl.data + at, sizeof entry);
        size_t permissions = at + offsetof(struct posix_acl_xattr_entry, e_perm);
        unsigned tag = GUINT16_FROM_LE(entry.e_tag);
        if (tag == ACL_USER_OBJ)
            classes.at[CLASS_OWNER] = permissions;
        else if (tag == ACL_OTHER)
            classes.at[CLASS_OTHER] = permissions;
        else if (tag == ACL_GROUP_OBJ || tag == ACL_MASK) /* the mask comes later */
            classes.at[CLASS_GROUP] = permissions;
        classes.extended |= tag == ACL_MASK;
    }
    return classes;
}

bool acl_spell_mode(struct bytes acl, uint32_t *mode)
{
    struct classes classes = find_classes(acl);
    for (unsigned class = 0; class < CLASSES; class ++) {
        if (!classes.at[class])
            continue;
        *mode &= ~((uint32_t)S_IRWXO << class * CLASS_BITS);
        *mode |= (uint32_t)(acl.data[classes.at[class]] & S_IRWXO) << class * CLASS_BITS;
    }
    return classes.extended;
}

static int set_access_acl(GByteArray *xattrs, struct bytes model, uint32_t mode)
{
    struct classes classes = find_classes(model);
    g_autofree uint8_t *acl = g_memdup2(model.data, model.size);
    for (unsigned class = 0; class < CLASSES; class ++)
        if (classes.at[class])
            acl[classes.at[class]] = mode >> class * CLASS_BITS & S_IRWXO;
    return xattrs_set(xattrs, ACL_ACCESS_NAME, &(struct bytes){acl, model.size});
}

int acl_follow_mode(GByteArray *xattrs, uint32_t mode)
{
    struct bytes acl;
    int found = xattrs_get(bytes_of_array(xattrs), ACL_ACCESS_NAME, &acl);
    if (found != 0)
        return found == -ENODATA ? 0 : found;
    return set_access_acl(xattrs, acl, mode);
}

int acl_inherit(struct bytes directory_xattrs, uint32_t umask, uint32_t *mode, GByteArray *xattrs)
{
    if (S_ISLNK(*mode))
        return 0;
    struct bytes acl;
    int found = xattrs_get(directory_xattrs, ACL_DEFAULT_NAME, &acl);
    if (found != 0) {
        *mode &= ~umask;
        return found == -ENODATA ? 0 : found;
    }

    uint32_t allowed = *mode;
    bool extended = acl_spell_mode(acl, &allowed);
    *mode &= allowed;
    if (extended)
        TRY(set_access_acl(xattrs, acl, *mode));
    return S_ISDIR(*mode) ? xattrs_set(xattrs, ACL_DEFAULT_NAME, &acl) : 0;
}

bool identity_in_group(const struct identity *identity, gid_t group)
{
    for (size_t i = 0; i < identity->group_count; i++)
        if (identity->groups[i] == group)
            return true;
    return false;
}

bool acl_allows(struct bytes xattrs, const struct state *state, const struct identity *identity,
                unsigned wanted)
{
    bool group_allows = (state->mode >> CLASS_BITS & wanted) == wanted;
    bool other_allows = (state->mode & wanted) == wanted;
    struct bytes acl;
    if (xattrs_get(xattrs, ACL_ACCESS_NAME, &acl) != 0)
        return identity_in_group(identity, state->gid) ? group_allows : other_allows;

    bool in_a_group = false;
    struct posix_acl_xattr_entry entry;
    for (size_t at = sizeof(struct posix_acl_xattr_header); at + sizeof entry <= acl.size;
         at += sizeof entry) {
        memcpy(&entry, acl.data + at, sizeof entry);
        unsigned tag = GUINT16_FROM_LE(entry.e_tag);
        uint32_t id = tag == ACL_GROUP_OBJ ? state->gid : GUINT32_FROM_LE(entry.e_id);
        bool allows = (GUINT16_FROM_LE(entry.e_perm) & wanted) == wanted;
        bool member = (tag == ACL_GROUP_OBJ || tag == ACL_GROUP) && identity_in_group(identity, id);
        if ((tag == ACL_USER && id == identity->uid) || (member && allows))
            return allows && group_allows; /* the group's bits are the mask */
        in_a_group |= member;
    }
    return !in_a_group && other_allows;
}
