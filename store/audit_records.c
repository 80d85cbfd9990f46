/* Reading every record of the tree and its history, handing each to its tests, and adding up. */
#include "lib/db_scan.h"
#include "store/audit.h"
#include "store/rewrites.h"
#include "store/rules.h"
#include "store/tags.h"

#include <inttypes.h>

enum {
    REPORT_EVERY = 1024
};

struct pass {
    struct audit *audit;
    enum db_family family;
    bool whole; /* nothing was passed over, so the counts mean something */
};

static void count_entry(struct totals *totals, const struct entry *entry)
{
    struct store_summary *summary = &totals->summary;
    totals->last_inode = MAX(totals->last_inode, MAX(entry->inode, entry->dir));
    totals->last_serial = MAX(totals->last_serial, entry->serial);
    summary_reach(summary, entry->begin);
    summary_reach(summary, entry->end);
    if (entry_is_indexed(entry) && entry->end == TIME_NEVER)
        summary_count(summary, entry, +1);
}

static int flag_malformed(struct pass *pass, struct bytes key)
{
    g_autoptr(GString) detail = g_string_new("its key is ");
    for (size_t i = 0; i < MIN(key.size, KEY_MAX); i++)
        g_string_append_printf(detail, "%02x", key.data[i]);
    DIAGNOSE(pass->audit, FAULT_MALFORMED, NULL, detail->str);
    TRY(audit_report_loss(pass->audit, FAULT_MALFORMED, NULL, detail->str));
    return audit_set_aside(pass->audit, pass->family, key);
}

/* A test that trips over another record says whose versions that touches, and the pass goes on. */
static int tolerate(struct audit *audit, const struct site *site, int result)
{
    if (result != -EIO && result != -ENAMETOOLONG)
        return result;
    return audit_report(audit, FAULT_UNREADABLE, site, failure(result));
}

static int take_entry(struct pass *pass, struct bytes key, struct bytes value)
{
    struct entry entry;
    if (entry_decode(key, value, &entry) != 0)
        return flag_malformed(pass, key);
    pass->audit->summary->entries += entry_is_indexed(&entry) && !entry_is_gap(&entry);
    count_entry(&pass->audit->counted, &entry);
    return tolerate(pass->audit, SITE_OF(&entry), audit_entry(pass->audit, key, &entry));
}

static int take_place(struct pass *pass, struct bytes key, struct bytes value)
{
    struct place place;
    if (place_decode(key, value, &place) != 0)
        return flag_malformed(pass, key);
    struct totals *counted = &pass->audit->counted;
    counted->last_inode = MAX(counted->last_inode, place.inode);
    return tolerate(pass->audit, SITE_OF(&place), audit_place(pass->audit, &place));
}

static int take_inode(struct pass *pass, struct bytes key, struct bytes value)
{
    struct inode inode;
    if (inode_decode(key, value, &inode) != 0)
        return flag_malformed(pass, key);
    struct totals *counted = &pass->audit->counted;
    counted->last_inode = MAX(counted->last_inode, inode.id);
    counted->last_serial = MAX(counted->last_serial, inode.serial);
    struct site site = {inode.dir, inode.name, TIME_NEVER, TIME_NEVER};
    TRY(audit_state(pass->audit, NULL, &inode.state));
    return tolerate(pass->audit, &site, audit_inode(pass->audit, &inode));
}

/* Such a promise was settled, and shows again because its deletion is lost. */
static bool is_overtaken(struct store *store, const struct promise *promise,
                         const struct inode *inode)
{
    struct entry entry;
    return inode->serial &&
           (promise->time == TIME_NEVER ||
            (lookup_entry(store, NULL, inode->dir, inode->name, TIME_NEVER, &entry) == 0 &&
             entry.begin > promise->time));
}

static int take_promise(struct pass *pass, struct bytes key, struct bytes value)
{
    struct promise promise;
    if (promise_decode(key, value, &promise) != 0)
        return flag_malformed(pass, key);
    struct inode inode;
    if (lookup_inode(pass->audit->store, pass->audit->history->snapshot, promise.inode, &inode))
        return 0; /* recovery drops it */
    if (pass->audit->batch && is_overtaken(pass->audit->store, &promise, &inode))
        return audit_set_aside(pass->audit, DB_TREE, key);
    return audit_state(pass->audit, &(struct site){inode.dir, inode.name, TIME_NEVER, TIME_NEVER},
                       &promise.state);
}

static int take_mtime(struct pass *pass, struct bytes key, struct bytes value)
{
    struct timespec mtime;
    return mtime_decode(key, value, &mtime) == 0 ? 0 : flag_malformed(pass, key);
}

static int take_note(struct pass *pass, struct bytes key, struct bytes value)
{
    g_autofree char *name = g_strndup((const char *)key.data + 1, key.size - 1);
    bool malformed = tag_check_note(name, value) || rules_check_note(name, value) ||
                     rewrites_check_note(name, value);
    return malformed ? flag_malformed(pass, key) : 0;
}

static const struct {
    enum db_family family;
    uint8_t kind;
    int (*take)(struct pass *pass, struct bytes key, struct bytes value);
} KINDS[] = {
    {DB_HISTORY, KEY_ENDED_ENTRY, take_entry}, {DB_HISTORY, KEY_PLACE, take_place},
    {DB_HISTORY, KEY_MTIME, take_mtime},       {DB_TREE, KEY_INODE, take_inode},
    {DB_TREE, KEY_OPEN_ENTRY, take_entry},     {DB_TREE, KEY_NOTE, take_note},
    {DB_TREE, KEY_PROMISE, take_promise},
};

static int take_record(void *context, struct bytes key, struct bytes value)
{
    struct pass *pass = context;
    struct audit *audit = pass->audit;
    if (++audit->records % REPORT_EVERY == 0)
        TRY(progress_report(audit->request->progress,
                            audit->batch ? "mending records" : "checking records", audit->records,
                            0));
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++)
        if (KINDS[i].family == pass->family && key.size > 0 && KINDS[i].kind == key.data[0])
            TRY(KINDS[i].take(pass, key, value));
    return audit_commit(audit);
}

static int stumble(void *context, struct bytes key G_GNUC_UNUSED, const char *cause)
{
    struct pass *pass = context;
    pass->whole = false;
    return audit_report(pass->audit, FAULT_UNREADABLE, NULL, cause);
}

static int scan(struct pass *pass, enum db_family family, struct bytes prefix)
{
    struct audit *audit = pass->audit;
    pass->family = family;
    return db_scan(&(struct db_scan){audit->store->db, audit->history->snapshot, family, prefix,
                                     take_record, stumble, pass},
                   prefix);
}

static const char *find_wrong_total(const struct totals *stored, const struct totals *counted)
{
    const struct store_summary *said = &stored->summary, *seen = &counted->summary;
    if (stored->last_inode < counted->last_inode || stored->last_serial < counted->last_serial)
        return "a number would be given out again";
    if (seen->last_save != TIME_DAWN &&
        (said->last_save < seen->last_save || said->first_save > seen->first_save))
        return "there are saves before the first or after the last";
    if (said->files != seen->files || said->directories != seen->directories ||
        said->live_bytes != seen->live_bytes)
        return "the live tree holds more or less";
    return NULL;
}

static int test_totals(struct audit *audit)
{
    struct store *store = audit->store;
    struct totals stored;
    int error = lookup_totals(store, audit->history->snapshot, &stored);
    const char *wrong = error ? "they cannot be read" : find_wrong_total(&stored, &audit->counted);
    if (!wrong)
        return 0;
    DIAGNOSE(audit, FAULT_WRONG_TOTALS, NULL, wrong);

    LOCKED(&store->lock);
    struct totals *totals = &store->totals;
    struct store_summary summary = audit->counted.summary;
    summary_reach(&summary, totals->summary.first_save);
    summary_reach(&summary, totals->summary.last_save);
    summary.saves = error ? audit->summary->entries : totals->summary.saves;
    totals->summary = summary;
    totals->last_inode = MAX(totals->last_inode, audit->counted.last_inode);
    totals->last_serial = MAX(totals->last_serial, audit->counted.last_serial);
    store_reach(store, summary.last_save);
    totals_put(audit->batch, totals);
    return 0;
}

/* With one of its two records left, the top is mended like any other directory. */
static int test_top(struct audit *audit)
{
    const struct db_snapshot *snapshot = audit->history->snapshot;
    struct inode top;
    struct entry entry;
    if (lookup_inode(audit->store, snapshot, TOP_INODE, &top) != -ENOENT ||
        lookup_entry(audit->store, snapshot, NO_DIR, "", TIME_NEVER, &entry) != -ENOENT)
        return 0;
    struct site site = {NO_DIR, "", TIME_NEVER, TIME_NEVER};
    DIAGNOSE(audit, FAULT_NO_INODE, &site, NULL);
    inode_put(audit->batch,
              &(struct inode){TOP_INODE, 1, {S_IFDIR | S_IRWXU, audit->store->owner}, 2});
    return audit_report_loss(audit, FAULT_NO_INODE, &site, "its mode and owner are a guess");
}

int audit_records(struct audit *audit)
{
    audit->counted = (struct totals){.summary = {TIME_DAWN, TIME_DAWN}};
    audit->previous = (struct entry){.end = TIME_DAWN};
    audit->summary->entries = 0;
    struct pass pass = {audit, .whole = true};
    TRY(scan(&pass, DB_TREE, bytes_of_text("")));
    TRY(scan(&pass, DB_HISTORY, bytes_of_text("")));
    TRY(test_top(audit));
    if (pass.whole)
        TRY(test_totals(audit));
    return audit_commit(audit);
}
