/* Holding a place to the entries that should fill it, and to the places above it. */
#include "store/audit.h"

/* The first entry of the place's name that was saved and ends after `time`, or an empty one. */
static int next_entry(struct audit *audit, const struct place *place, int64_t time,
                      struct entry *out)
{
    int found = history_next_entry(audit->history, place->dir, place->name, time, out);
    if (found == -ENOENT || (found == 0 && out->begin == TIME_NEVER)) {
        *out = (struct entry){.begin = TIME_NEVER, .end = TIME_NEVER};
        return 0;
    }
    return found;
}

/* The place has really ended at `time`. */
static int cut_place(struct audit *audit, const struct place *place, int64_t time)
{
    struct place cut = *place;
    cut.end = time;
    cut.ending = ENDING_DELETED;
    cut.ended_by = (struct who){.login_uid = NO_USER};
    place_delete(audit->batch, place);

    WRITER(key, KEY_MAX);
    AUTO(db_value) known = NULL;
    if (cut.begin < cut.end &&
        db_get(audit->store->db, NULL, DB_HISTORY, key_of_place(&key, &cut), &known) == -ENOENT)
        place_put(audit->batch, &cut);
    return 0;
}

/* A directory needs an entry for what is in it to be reached. A file's lost versions are a gap. */
static int fill_hole(struct audit *audit, const struct place *place, struct stretch hole)
{
    struct inode inode = {0};
    if (place->directory && lookup_inode(audit->store, NULL, place->inode, &inode) != 0)
        inode = (struct inode){place->inode, 1, {S_IFDIR | S_IRWXU, audit->store->owner}};
    struct entry filling = entry_of_inode(&inode, place->dir, place->name, hole.begin);
    filling.end = hole.end;
    filling.ending = place->directory ? ENDING_REPLACED : ENDING_NONE;
    entry_put(audit->batch, audit->store->salt, &filling);
    return audit_report_loss(audit, FAULT_NO_ENTRY, SITE_OF(&filling),
                             place->directory ? "the directory's mode and owner are a guess"
                                              : "its versions of this time are lost");
}

/* Whether the inode, as stored, is still what the place's name should lead to. */
static bool is_still_there(struct audit *audit, const struct place *place, int64_t time,
                           struct inode *inode)
{
    struct entry last;
    return lookup_inode(audit->store, NULL, place->inode, inode) == 0 && inode->serial &&
           S_ISDIR(inode->state.mode) == place->directory &&
           (time == place->begin || next_entry(audit, place, time - 1, &last) != 0 ||
            last.serial < inode->serial || entry_is_gap(&last));
}

static int mend_hole(struct audit *audit, const struct place *place, struct stretch hole)
{
    if (hole.end != TIME_NEVER)
        return fill_hole(audit, place, hole);

    struct inode inode;
    if (is_still_there(audit, place, hole.begin, &inode)) {
        struct entry entry = entry_of_inode(&inode, place->dir, place->name, hole.begin);
        entry_put(audit->batch, audit->store->salt, &entry);
        return 0;
    }
    TRY(audit_report_loss(audit, FAULT_NO_ENTRY,
                          &(struct site){place->dir, place->name, hole.begin, TIME_NEVER},
                          "its versions from this time on are lost"));
    return cut_place(audit, place, hole.begin);
}

/* Where the directory itself was pruned, its gap stands for what was in it. */
static int test_hole(struct audit *audit, const struct place *place, struct stretch hole)
{
    int found = audit_find_stretch(audit, place->dir, hole, true, &hole);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    struct site site = {place->dir, place->name, hole.begin, hole.end};
    DIAGNOSE(audit, FAULT_NO_ENTRY, &site, NULL);
    TRY(mend_hole(audit, place, hole));
    return VISIT_STOP;
}

static int flag_usurper(struct audit *audit, const struct place *place, const struct entry *entry,
                        int64_t time)
{
    DIAGNOSE(audit, FAULT_NO_ENTRY, SITE_OF(entry), "another file has the name");
    return cut_place(audit, place, time);
}

static int test_entries(struct audit *audit, const struct place *place)
{
    for (int64_t time = place->begin; time < place->end;) {
        struct entry entry;
        TRY(next_entry(audit, place, time, &entry));
        if (entry.begin > time)
            TRY(test_hole(audit, place, (struct stretch){time, MIN(entry.begin, place->end)}));
        if (entry.begin < place->end && !entry_is_gap(&entry) && entry.inode != place->inode)
            return flag_usurper(audit, place, &entry, time);
        time = entry.end;
    }
    return 0;
}

/* Climbs from the place's begin. A loop that it only leads into is left to the loop's members. */
static bool is_in_loop(struct audit *audit, const struct place *place)
{
    uint64_t landmark = place->inode;
    struct place above = *place;
    for (uint64_t steps = 1; above.dir != landmark; steps++) {
        if (above.dir == place->inode)
            return true;
        if ((steps & (steps - 1)) == 0)
            landmark = above.dir;
        if (above.dir == TOP_INODE ||
            history_place(audit->history, above.dir, place->begin, &above) != 0)
            return false;
    }
    return landmark == place->inode;
}

static int test_loop(struct audit *audit, const struct place *place)
{
    if (!place->directory || !is_in_loop(audit, place))
        return 0;
    DIAGNOSE(audit, FAULT_LOOP, SITE_OF(place), NULL);

    struct entry entry = {.end = place->begin};
    while (entry.end < place->end) {
        TRY(next_entry(audit, place, entry.end, &entry));
        if (entry.inode != place->inode || entry.begin >= place->end)
            continue;
        entry_delete(audit->batch, audit->store->salt, &entry);
        entry_move_to_lost(&entry);
        entry_put(audit->batch, audit->store->salt, &entry);
        TRY(audit_report_loss(audit, FAULT_LOOP, SITE_OF(&entry), place->name));
    }
    place_delete(audit->batch, place);
    return VISIT_STOP;
}

int audit_place(struct audit *audit, const struct place *place)
{
    int result = test_loop(audit, place);
    if (result == 0)
        result = test_entries(audit, place);
    return MIN(result, 0);
}
