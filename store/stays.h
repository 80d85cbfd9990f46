/*
 * Where directories were. A stay is a stretch [from, to) in which one directory had one path: it
 * and every directory above it kept their places. A version is an entry cut to a stay.
 */
#pragma once

#include "store/history.h"
#include "store/lookup.h"

struct history {
    struct store *store;
    struct db_snapshot *snapshot;
    int64_t now, until;
    struct cost cost;
    uint64_t gaps;
    bool ignores_gaps;
    struct index_reader *index; /* made when first needed */
    struct db_cursor *cursor;   /* on DB_HISTORY; for lookups that call no visitor from outside */
    GHashTable *stays;          /* the stay last found for each directory, by its inode */
    size_t stays_size;
    struct stay *recent; /* the one last found by its path, or NULL */
};

/* A history that settles nothing. It takes over the snapshot; with none, it sees the present. */
struct history *history_new(struct store *store, struct db_snapshot *snapshot);

/* The history's own cursor on DB_HISTORY, turned to a prefix. */
struct db_cursor *history_cursor(struct history *history, struct bytes prefix);

int history_index(struct history *history, struct index_reader **out);

/* The first entry of a name that ends after `time`, which may begin after it too; or -ENOENT. */
int history_next_entry(struct history *history, uint64_t dir, const char *name, int64_t time,
                       struct entry *out);

/* The entry of a name at `time`, which may be a gap; or -ENOENT. */
int history_entry(struct history *history, uint64_t dir, const char *name, int64_t time,
                  struct entry *out);

/* The entry that an interval of the index stands for. That it is missing is damage. */
int history_indexed_entry(struct history *history, const struct interval *interval,
                          struct entry *out);

/* A directory's place at a time when it had one. */
int history_place(struct history *history, uint64_t dir, int64_t time, struct place *out);

/* The first place of the entry's inode under its name that ends after `time`; or -ENOENT. */
int history_next_place(struct history *history, const struct entry *entry, int64_t time,
                       struct place *out);

/* The place that an entry, which is no gap, lies in. */
int history_place_of_entry(struct history *history, const struct entry *entry, struct place *out);

/*
 * The place that a rename took an inode from, on its way to `place`; or -ENOENT. If that one was
 * removed, it is the latest that remains of those before it.
 */
int history_place_before(struct history *history, const struct place *place, struct place *out);

/* Counted by references, and never changed. */
struct stay {
    uint64_t dir;
    int64_t from, to;
    uint64_t begun_by, ended_by; /* the directories whose places begin and end it */
    size_t prefix_size;
    char prefix[]; /* the path and a slash; empty for the top */
};

void stay_release(struct stay *stay);
DEFINE_AUTO(stay, stay_release)

/* The part of a window that lies in a stay. */
static inline struct window stay_window(const struct stay *stay, struct window window)
{
    return (struct window){MAX(window.first, stay->from), MIN(window.last, stay->to - 1)};
}

/* A directory's stay at a time when it had one. */
int stay_at(struct history *history, uint64_t dir, int64_t time, struct stay **out);

/* The stay of a subdirectory, whose place is given as its interval, during its parent's stay. */
int stay_below(const struct stay *parent, const struct interval *place, struct stay **out);

/* The stays that had `path` during a window, in the order of time. */
int stays_of_path(struct history *history, const char *path, struct window window, GPtrArray **out);

typedef int stay_visitor(void *context, const struct stay *stay);

/* Visits a stay and every stay beneath it that meets the window. */
int stays_walk(struct history *history, struct stay *top, struct window window, enum plan plan,
               stay_visitor *visit, void *context);

/* Cuts an entry to a stay: sets all of `out` but its path and its details. */
static inline void version_cut(const struct stay *stay, const struct interval *entry,
                               struct version *out)
{
    out->begin = MAX(entry->begin, stay->from);
    out->end = MIN(entry->end, stay->to);
    out->state.mode = interval_type(entry);
    out->state.content.size = entry->value;
    out->state.partial = entry->flags & FLAG_PARTIAL;
}

/* Adds the details to what version_cut() made of this entry and stay. */
int version_detail(struct history *history, const struct stay *stay, const struct entry *entry,
                   struct version *version);
