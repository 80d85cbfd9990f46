/*
 * Three sweeps: over the open entries, whose earlier versions end where a directory moved; over the
 * ended ones; and then, in rounds, over the names of the directories that are waiting to go.
 */
#include "store/removal.h"

#include "store/excision.h"

#include <unistd.h>

enum {
    READS_MAX = 16384,     /* entries, for one amendment */
    CHANGES_MAX = 1024,    /* of intervals, in one amendment */
    OPEN_CHANGES_MAX = 64, /* of entries, while saves wait */
    ROOM_FACTOR = 4,       /* flushing and compacting what was written takes room too */
};

struct name {
    uint64_t dir;
    char text[];
};

struct removal {
    struct store *store;
    struct judge *judge;
    const struct progress *progress;
    struct removed *removed;
    struct amendment *amendment; /* or NULL, between two */
    uint64_t versions;           /* that the amendment removes */
    unsigned reads;              /* for the amendment */
    uint64_t total_reads, written;
    GPtrArray *waiting; /* of struct name */
};

static int resume(struct removal *removal)
{
    if (removal->amendment)
        return 0;
    struct judge *judge = removal->judge;
    TRY(amendment_start(removal->store, judge->now, &removal->amendment));
    return judge->refresh ? judge->refresh(judge) : 0;
}

static bool is_short_of_room(const struct removal *removal)
{
    struct statvfs disk;
    return fstatvfs(removal->store->directory, &disk) == 0 && disk.f_blocks > 0 &&
           (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize <
               removal->written * ROOM_FACTOR;
}

static int commit(struct removal *removal)
{
    if (removal->amendment) {
        AUTO(amendment) amendment = g_steal_pointer(&removal->amendment);
        TRY(amendment_commit(amendment, &removal->written));
        removal->removed->batches += amendment_size(amendment) > 0;
    }
    removal->removed->versions += removal->versions;
    removal->total_reads += removal->reads;
    removal->versions = removal->reads = 0;
    TRY(progress_report(removal->progress, "removing versions", removal->total_reads, 0));
    return is_short_of_room(removal) ? VISIT_STOP : 0;
}

static bool is_full(const struct removal *removal)
{
    return removal->reads >= READS_MAX || amendment_size(removal->amendment) >= CHANGES_MAX;
}

/* Where a sweep stands, between amendments. */
struct sweep {
    struct bytes prefix;
    GByteArray *next; /* the key to go on from */
    bool done;
};

typedef int sweep_step(struct removal *removal, const struct entry *entry, void *context);

/* Reads entries until they run out, or `step` declines one with VISIT_STOP. */
static int sweep_on(struct removal *removal, enum db_family family, struct sweep *sweep,
                    sweep_step *step, void *context)
{
    TRY(resume(removal));
    AUTO(db_cursor) cursor = db_cursor_new(
        removal->store->db, removal->amendment->history->snapshot, family, sweep->prefix);
    struct bytes from = sweep->next->len ? bytes_of_array(sweep->next) : sweep->prefix;
    for (bool on = db_seek(cursor, from); on; on = db_next(cursor), removal->reads++) {
        struct bytes key = db_cursor_key(cursor);
        struct entry entry;
        TRY(entry_decode(key, db_cursor_value(cursor), &entry));
        int result = entry_is_indexed(&entry) ? step(removal, &entry, context) : 0;
        if (result != 0) {
            append_bytes(g_byte_array_set_size(sweep->next, 0), key);
            return MIN(result, 0);
        }
    }
    sweep->done = true;
    return db_cursor_error(cursor);
}

static int gather_open(struct removal *removal, const struct entry *entry, void *entries)
{
    if (is_full(removal) || ((GArray *)entries)->len >= OPEN_CHANGES_MAX)
        return VISIT_STOP;
    bool all, any = false;
    if (!S_ISDIR(entry->state.mode))
        TRY(judge_whole(removal->judge, removal->amendment->history, entry, &all, &any));
    if (any)
        g_array_append_vals(entries, entry, 1);
    return 0;
}

/* An entry that has ended since the snapshot is left to the next sweep. */
static int cut_open(struct removal *removal, const struct entry *entry)
{
    struct entry present;
    int found = lookup_entry(removal->store, NULL, entry->dir, entry->name, TIME_NEVER, &present);
    if (found != 0 || present.begin != entry->begin || present.serial != entry->serial)
        return found == -ENOENT ? 0 : found;
    struct excision excision = {removal->judge, removal->amendment};
    TRY(excision_take(&excision, entry));
    removal->versions += excision.versions;
    return 0;
}

static int sweep_open(struct removal *removal)
{
    WRITER(prefix, KEY_MAX);
    g_autoptr(GByteArray) next = g_byte_array_new();
    for (struct sweep sweep = {key_of_kind(&prefix, KEY_OPEN_ENTRY), next}; !sweep.done;) {
        g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct entry));
        TRY(sweep_on(removal, DB_TREE, &sweep, gather_open, entries));
        if (entries->len > 0)
            TRY(amendment_hold(removal->amendment));
        for (guint i = 0; i < entries->len; i++)
            TRY(cut_open(removal, &g_array_index(entries, struct entry, i)));
        TRY(commit(removal));
    }
    return 0;
}

/* The name whose ended entries are being read. */
struct reading {
    struct excision excision;
    uint64_t dir; /* NO_DIR before the first */
    char name[NAME_MAX + 1];
};

static void finish_name(struct removal *removal, struct reading *reading)
{
    struct excision *excision = &reading->excision;
    excision->amendment = removal->amendment;
    excision_pause(excision, NULL);
    if (excision->directory_waits) {
        size_t size = strlen(reading->name) + 1;
        struct name *name = g_malloc(sizeof *name + size);
        name->dir = reading->dir;
        memcpy(name->text, reading->name, size);
        g_ptr_array_add(removal->waiting, name);
    }
    *excision = (struct excision){removal->judge, removal->amendment, excision->takes_directories};
}

static int take_ended(struct removal *removal, const struct entry *entry, void *context)
{
    struct reading *reading = context;
    struct excision *excision = &reading->excision;
    if (entry->dir != reading->dir || strcmp(entry->name, reading->name) != 0) {
        finish_name(removal, reading);
        reading->dir = entry->dir;
        g_strlcpy(reading->name, entry->name, sizeof reading->name);
    }
    excision->amendment = removal->amendment;
    if (is_full(removal) && excision_may_pause(excision, entry)) {
        excision_pause(excision, entry);
        return VISIT_STOP;
    }
    excision->versions = 0;
    TRY(excision_take(excision, entry));
    removal->versions += excision->versions;
    return 0;
}

/* Leaves the last amendment to the caller. */
static int sweep_ended(struct removal *removal, struct bytes prefix, bool takes_directories)
{
    g_autoptr(GByteArray) next = g_byte_array_new();
    struct sweep sweep = {prefix, next};
    struct reading reading = {{removal->judge, .takes_directories = takes_directories}};
    for (;;) {
        TRY(sweep_on(removal, DB_HISTORY, &sweep, take_ended, &reading));
        if (sweep.done)
            break;
        TRY(commit(removal));
    }
    finish_name(removal, &reading);
    return 0;
}

/* Each round takes the directories that the one before has emptied. */
static int sweep_waiting(struct removal *removal)
{
    g_autoptr(GPtrArray) names = removal->waiting;
    removal->waiting = g_ptr_array_new_with_free_func(g_free);
    uint64_t dir = NO_DIR;
    for (guint i = 0; i < names->len; i++) {
        const struct name *name = names->pdata[i];
        /* An amendment does not read its own changes, and may have trimmed this name's gaps. */
        if (name->dir != dir && removal->amendment &&
            amendment_touches(removal->amendment, name->dir))
            TRY(commit(removal));
        dir = name->dir;
        WRITER(prefix, KEY_MAX);
        TRY(sweep_ended(removal, key_of_ended_entries(&prefix, dir, name->text), true));
    }
    return commit(removal);
}

static int sweep_all(struct removal *removal)
{
    TRY(sweep_open(removal));
    WRITER(prefix, KEY_MAX);
    TRY(sweep_ended(removal, key_of_kind(&prefix, KEY_ENDED_ENTRY), false));
    TRY(commit(removal));
    while (removal->waiting->len > 0) {
        uint64_t before = removal->removed->batches;
        TRY(sweep_waiting(removal));
        if (removal->removed->batches == before)
            break;
    }
    return 0;
}

int store_remove(struct store *store, struct judge *judge, const struct progress *progress,
                 struct removed *out)
{
    struct removal removal = {store, judge, progress, out,
                              .waiting = g_ptr_array_new_with_free_func(g_free)};
    int result = sweep_all(&removal);
    g_clear_pointer(&removal.amendment, amendment_release);
    g_ptr_array_unref(removal.waiting);
    return result;
}
