/* Holding the live tree's inodes and open entries to each other. */
#include "store/audit.h"

#include <inttypes.h>

/* An inode's ctime is near the time of its last change. */
static int64_t changed_at(const struct audit *audit, const struct inode *inode, int64_t earliest)
{
    int64_t latest = store_now(audit->store);
    int64_t seconds = CLAMP(inode->ctime.tv_sec, 0, latest / SECOND);
    return MAX(MIN(seconds * SECOND + inode->ctime.tv_nsec, latest), earliest);
}

static int derive_inode(struct audit *audit, const struct entry *entry)
{
    DIAGNOSE(audit, FAULT_NO_INODE, SITE_OF(entry), NULL);
    struct inode inode = {entry->inode,       entry->serial,      entry->state, 1,
                          entry->state.mtime, entry->state.mtime, entry->dir};
    g_strlcpy(inode.name, entry->name, sizeof inode.name);
    inode_put(audit->batch, &inode);
    return 0;
}

/* Whichever has the later save is right. If hard links differ on one, the inode's own name is. */
static int reconcile(struct audit *audit, const struct entry *entry, struct inode *inode)
{
    DIAGNOSE(audit, FAULT_WRONG_STATE, SITE_OF(entry), NULL);
    bool own = entry->dir == inode->dir && g_str_equal(entry->name, inode->name);
    if (entry->serial > inode->serial || (entry->serial == inode->serial && own)) {
        inode->serial = entry->serial;
        inode->state = entry->state;
        inode_put(audit->batch, inode);
        return 0;
    }
    struct entry ended = *entry;
    bool saved = entry->begin != TIME_NEVER;
    ended.end = changed_at(audit, inode, saved ? entry->begin + 1 : TIME_DAWN);
    if (saved) {
        ended.ending = ENDING_REPLACED;
        entry_put(audit->batch, audit->store->salt, &ended);
    }
    struct entry current = entry_of_inode(inode, entry->dir, entry->name, ended.end);
    entry_put(audit->batch, audit->store->salt, &current);
    return 0;
}

int audit_live_entry(struct audit *audit, const struct entry *entry)
{
    struct inode inode;
    int found = lookup_inode(audit->store, audit->history->snapshot, entry->inode, &inode);
    if (found != 0)
        return found == -ENOENT ? derive_inode(audit, entry) : found;

    struct state state = inode.state;
    if (S_ISDIR(state.mode))
        state.mtime = entry->state.mtime; /* it changes without a new entry */
    if (inode.serial == entry->serial && (!inode.serial || state_equal(&state, &entry->state)))
        return 0;
    return reconcile(audit, entry, &inode);
}

static int count_subdirectory(void *count, const struct entry *entry)
{
    *(uint32_t *)count += S_ISDIR(entry->state.mode);
    return 0;
}

struct names {
    uint32_t count;
    struct place last;
};

static int count_name(void *context, const struct place *place)
{
    struct names *names = context;
    names->count++;
    names->last = *place;
    return 0;
}

static int find_names(struct audit *audit, uint64_t inode, int64_t after, struct names *names)
{
    *names = (struct names){.last.end = TIME_DAWN};
    return lookup_places(history_cursor(audit->history, bytes_of_text("")), inode, after,
                         count_name, names);
}

static struct site site_of_inode(const struct inode *inode)
{
    return (struct site){inode->dir, inode->name, TIME_NEVER, TIME_NEVER};
}

/* Sets aside an inode that history shows to be deleted, and gives any other a name. */
static int adopt(struct audit *audit, const struct inode *inode)
{
    struct site site = site_of_inode(inode);
    DIAGNOSE(audit, FAULT_NO_NAME, &site, NULL);
    struct names past;
    TRY(find_names(audit, inode->id, TIME_DAWN, &past));
    int64_t begin = changed_at(audit, inode, TIME_DAWN);
    WRITER(key, KEY_MAX);
    if (!inode->serial ||
        (past.last.end >= begin && past.last.ending != ENDING_RENAMED && inode->id != TOP_INODE))
        return audit_set_aside(audit, DB_TREE, key_of_id(&key, KEY_INODE, inode->id));

    struct entry entry = entry_of_inode(inode, inode->dir, inode->name, MAX(begin, past.last.end));
    struct entry other;
    if (inode->id == TOP_INODE) {
        entry = entry_of_inode(inode, NO_DIR, "", TIME_DAWN);
        while (history_next_entry(audit->history, NO_DIR, "", entry.begin, &other) == 0 &&
               other.end != TIME_NEVER)
            entry.begin = other.end;
    } else if (inode->dir == NO_DIR || history_next_entry(audit->history, entry.dir, entry.name,
                                                          entry.begin, &other) != -ENOENT) {
        entry_move_to_lost(&entry);
        TRY(audit_report_loss(audit, FAULT_NO_NAME, SITE_OF(&entry), inode->name));
    }
    entry_put(audit->batch, audit->store->salt, &entry);
    return 0;
}

/* A place that is open but has no entry is a fault of the place. */
static int test_name(struct audit *audit, const struct inode *inode, const struct names *names)
{
    struct entry entry;
    int found = lookup_entry(audit->store, audit->history->snapshot, inode->dir, inode->name,
                             TIME_NEVER, &entry);
    if (found != 0 && found != -ENOENT)
        return found;
    if (found == 0 && entry.inode == inode->id)
        return 0;
    if (names->count == 0)
        return adopt(audit, inode);
    if (names->last.dir == inode->dir && g_str_equal(names->last.name, inode->name))
        return 0;
    DIAGNOSE(audit, FAULT_WRONG_NAME, SITE_OF(&names->last), inode->name);
    struct inode mended = *inode;
    mended.dir = names->last.dir;
    g_strlcpy(mended.name, names->last.name, sizeof mended.name);
    inode_put(audit->batch, &mended);
    return 0;
}

static int test_links(struct audit *audit, const struct inode *inode, const struct names *names)
{
    struct inode mended = *inode;
    mended.links = MAX(names->count, 1);
    if (S_ISDIR(inode->state.mode)) {
        mended.links = 2;
        TRY(lookup_open_entries(audit->store, audit->history->snapshot, inode->id,
                                count_subdirectory, &mended.links));
    }
    if (mended.links == inode->links)
        return 0;
    g_autofree char *detail =
        g_strdup_printf("it is %" PRIu32 ", not %" PRIu32, inode->links, mended.links);
    struct site site = site_of_inode(inode);
    DIAGNOSE(audit, FAULT_WRONG_LINKS, &site, detail);
    inode_put(audit->batch, &mended);
    return 0;
}

int audit_inode(struct audit *audit, const struct inode *inode)
{
    struct names names;
    TRY(find_names(audit, inode->id, TIME_NEVER - 1, &names));
    TRY(test_name(audit, inode, &names));
    return audit->batch && !db_batch_is_empty(audit->batch) ? 0 : test_links(audit, inode, &names);
}
