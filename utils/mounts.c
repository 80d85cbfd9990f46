#include "utils/mounts.h"

#include "lib/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/statfs.h>

#define MOUNTINFO "/proc/self/mountinfo"

/* A line of it has these fields, then some more, then " - ", the type and the source. */
enum {
    FIELD_ID,
    FIELD_PARENT,
    FIELD_DEVICE,
    FIELD_ROOT,
    FIELD_DIRECTORY,
    FIELDS
};

static void entry_free(void *pointer)
{
    struct mount_entry *entry = pointer;
    g_free(entry->directory);
    g_free(entry->root);
    g_free(entry->store);
    g_free(entry);
}

static void add_entry(GPtrArray *mounts, char *line)
{
    char *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        fields[i] = strsep(&line, " ");
    char *tail = line ? strstr(line, " - ") : NULL;
    if (!tail)
        return;

    tail += strlen(" - ");
    bool ours = g_str_equal(strsep(&tail, " "), "fuse.pastfs") && tail;
    struct mount_entry *entry = g_new(struct mount_entry, 1);
    *entry = (struct mount_entry){
        .id = (unsigned)strtoul(fields[FIELD_ID], NULL, 10),
        .parent = (unsigned)strtoul(fields[FIELD_PARENT], NULL, 10),
        .directory = g_strcompress(fields[FIELD_DIRECTORY]),
        .root = g_strcompress(fields[FIELD_ROOT] + strspn(fields[FIELD_ROOT], "/")),
        .store = ours ? g_strcompress(strsep(&tail, " ")) : NULL,
    };
    g_ptr_array_add(mounts, entry);
}

int mounts_read(GPtrArray **out)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(MOUNTINFO, &text, NULL, NULL))
        return fail(-EIO, "cannot read " MOUNTINFO "; is /proc mounted?");

    *out = g_ptr_array_new_with_free_func(entry_free);
    for (char *rest = text; rest;)
        add_entry(*out, strsep(&rest, "\n"));
    return 0;
}

/* The first mount that a walk to `path` meets on top of `under`, or from the root for NULL. */
static const struct mount_entry *next_on_way(const GPtrArray *mounts, const char *path,
                                             const struct mount_entry *under)
{
    const struct mount_entry *next = NULL;
    for (unsigned i = 0; i < mounts->len; i++) {
        const struct mount_entry *entry = mounts->pdata[i];
        if (entry != under && (!under || entry->parent == under->id) &&
            path_below(entry->directory, path) &&
            (!next || strlen(entry->directory) < strlen(next->directory)))
            next = entry;
    }
    return next;
}

const struct mount_entry *mounts_holding(const GPtrArray *mounts, const char *path)
{
    const struct mount_entry *last = NULL;
    for (const struct mount_entry *next; (next = next_on_way(mounts, path, last));)
        last = next;
    return last && last->store ? last : NULL;
}

const struct mount_entry *mounts_at(const GPtrArray *mounts, const char *directory)
{
    const struct mount_entry *mount = mounts_holding(mounts, directory);
    return mount && g_str_equal(mount->directory, directory) ? mount : NULL;
}

const struct mount_entry *mounts_of_store(const GPtrArray *mounts, const char *store)
{
    for (unsigned i = 0; i < mounts->len; i++) {
        const struct mount_entry *entry = mounts->pdata[i];
        if (g_strcmp0(entry->store, store) == 0 && !*entry->root &&
            mounts_at(mounts, entry->directory) == entry && !mount_is_stale(entry))
            return entry;
    }
    return NULL;
}

bool mount_is_stale(const struct mount_entry *mount)
{
    struct statfs status;
    return statfs(mount->directory, &status) != 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

int mount_remove(const struct mount_entry *mount)
{
    const char *argv[] = {"fusermount3", mount_is_stale(mount) ? "-uz" : "-u", mount->directory,
                          NULL};
    g_autofree char *complaint = NULL;
    g_autoptr(GError) error = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint,
                      &status, &error))
        return fail(-ENOENT, "%s; it is in the package fuse3", error->message);
    if (status == 0)
        return 0;
    if (g_str_has_suffix(g_strchomp(complaint), strerror(EBUSY)))
        return fail(-EBUSY,
                    "%s is busy, and stays mounted; leave it and close its files ('fuser -vm' "
                    "shows who has them), then try again",
                    mount->directory);
    return fail(-EIO, "cannot unmount %s: %s", mount->directory, complaint);
}
