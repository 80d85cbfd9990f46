#include "fs/options.h"

#include "fs/mount.h"
#include "lib/size.h"

#include <fnmatch.h>

enum {
    LOCAL_SIZE_MIN = 1000 * 1000
};

static const char *const FOR_FUSE[] = {
    "ro",           "rw",        "suid",        "nosuid",       "dev",
    "nodev",        "exec",      "noexec",      "sync",         "async",
    "dirsync",      "atime",     "noatime",     "allow_other",  "allow_root",
    "auto_unmount", "context=*", "fscontext=*", "defcontext=*", "rootcontext=*",
    "debug",        NULL,
};

/* These are meant for mount(8) or systemd, or ask for what is so anyway. Reading sets no atime. */
static const char *const IGNORED[] = {
    "",           "defaults",    "auto",          "noauto",     "nofail",
    "_netdev",    "user",        "user=*",        "users",      "nouser",
    "owner",      "group",       "x-*",           "comment=*",  "relatime",
    "norelatime", "strictatime", "nostrictatime", "diratime",   "nodiratime",
    "lazytime",   "nolazytime",  "acl",           "user_xattr", "default_permissions",
    NULL,
};

static bool is_among(const char *option, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, option, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns;
}

static void lower_name(char *option)
{
    for (; *option && *option != '='; option++)
        *option = g_ascii_tolower(*option);
}

static int read_remote(const char *text, char **remote)
{
    if (*remote)
        return fail(-EINVAL, "a mount has one remote; send to others with `pastfs push`");
    return address_parse(text, remote);
}

static int read_local_size(const char *text, uint64_t *size)
{
    TRY(size_parse(text, size));
    if (*size < LOCAL_SIZE_MIN)
        return fail(-EINVAL, "local_size must be 1M at the least, and '%s' is less", text);
    return 0;
}

int options_parse(const char *text, struct options *out)
{
    *out = (struct options){0};
    g_autoptr(GString) for_fuse = g_string_new(NULL);
    g_auto(GStrv) options = g_strsplit(text ? text : "", ",", -1);
    for (char **option = options; *option; option++) {
        lower_name(g_strstrip(*option));
        if (g_str_equal(*option, "ro") || g_str_equal(*option, "rw"))
            out->read_only = g_str_equal(*option, "ro");
        if (fnmatch("show[-_]past", *option, 0) == 0)
            out->show_past = true;
        else if (g_str_has_prefix(*option, "remote="))
            TRY(read_remote(strchr(*option, '=') + 1, &out->agent.remote));
        else if (fnmatch("local[-_]size=*", *option, 0) == 0)
            TRY(read_local_size(strchr(*option, '=') + 1, &out->agent.local_size));
        else if (g_str_equal(*option, "replica"))
            out->agent.replica = true;
        else if (is_among(*option, FOR_FUSE))
            g_string_append_printf(for_fuse, "%s,", *option);
        else if (!is_among(*option, IGNORED))
            return fail(-EINVAL, "unknown mount option '%s'; `man pastfs-mount` lists them",
                        *option);
    }
    if (!out->agent.remote && (out->agent.local_size || out->agent.replica))
        return fail(-EINVAL, "%s needs a remote; add -o remote=REMOTE",
                    out->agent.replica ? "a replica" : "local_size");
    out->read_only |= out->agent.replica;
    out->for_fuse = g_strconcat(for_fuse->str, out->agent.replica ? "ro," : "", NULL);
    return 0;
}

void options_clear(struct options *options)
{
    g_free(options->agent.remote);
    g_free(options->for_fuse);
}

int mount_check_options(const char *text)
{
    AUTO_OPTIONS options;
    return options_parse(text, &options);
}
