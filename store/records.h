/*
 * The records that describe the tree and its history, with their keys. docs/format.md gives the
 * bytes.
 *
 * Entries are stored; versions are computed. An entry is one name in one directory holding one
 * state. A place is one inode having one name, through any number of states. Renaming a directory
 * touches only its own entry and place.
 *
 * Every decoder takes untrusted bytes, and fails with -EIO.
 */
#pragma once

#include "index/index.h"
#include "lib/codec.h"
#include "lib/times.h"
#include "store/tree.h"

/* The directory that holds the top, under the empty name. Its entries are not indexed. */
#define NO_DIR UINT64_C(0)

/* Open entries are the live tree. One for a file that was never saved begins at TIME_NEVER. */
struct entry {
    uint64_t dir;
    char name[NAME_MAX + 1];
    int64_t begin, end;
    uint64_t inode, serial;
    struct state state;
    struct who by, ended_by;
    enum ending ending;
};

/*
 * A gap is an ended entry that stands for a run of removed ones. Its mode is one of these, which
 * have no type. It has no inode, place or content.
 */
enum {
    GAP_OF_FILES = 0,
    GAP_OF_DIRECTORY = 1, /* it also stands for all that was beneath the name */
};

static inline bool entry_is_gap(const struct entry *entry)
{
    return !(entry->state.mode & S_IFMT);
}

struct place {
    uint64_t inode, dir;
    char name[NAME_MAX + 1];
    int64_t begin, end;
    bool directory;
    bool moved; /* began by a rename */
    struct who by, ended_by;
    enum ending ending;
};

/* A save that recovery will make. With a `time` of TIME_NEVER, a file that recovery will remove. */
struct promise {
    uint64_t inode;
    int64_t time;
    struct who by;
    struct state state;
    struct timespec atime;
};

/* What the store keeps count of. Every change rewrites it. */
struct totals {
    uint64_t salt; /* for cookies */
    uint64_t last_inode, last_serial;
    int64_t settled; /* no save may begin at or before this, unless it is imported */
    struct store_summary summary;
};

/* The first byte of a key. */
enum {
    KEY_TOTALS = 'c', /* these are in DB_TREE */
    KEY_INODE = 'i',
    KEY_OPEN_ENTRY = 'l',
    KEY_NOTE = 'n',
    KEY_PROMISE = 'u',
    KEY_ENDED_ENTRY = 'e', /* these are in DB_HISTORY */
    KEY_PLACE = 'p',
    KEY_MTIME = 's',
    KEY_SET_ASIDE = 'x',
};

enum {
    KEY_MAX = 32 + NAME_MAX,
    VALUE_MAX = 512 + NAME_MAX,
};

uint64_t name_cookie(uint64_t salt, const char *name);

/* Each of these fills `out`, which has room for KEY_MAX, and returns what it wrote. */
struct bytes key_of_kind(struct writer *out, uint8_t kind);
struct bytes key_of_id(struct writer *out, uint8_t kind, uint64_t id);
struct bytes key_of_time(struct writer *out, uint8_t kind, uint64_t id, int64_t time);
struct bytes key_of_open_entry(struct writer *out, uint64_t dir, uint64_t cookie, const char *name);
struct bytes key_of_ended_entries(struct writer *out, uint64_t dir, const char *name);
struct bytes key_of_ended_entry(struct writer *out, uint64_t dir, const char *name, int64_t end);
struct bytes key_of_place(struct writer *out, const struct place *place);
struct bytes key_of_note(struct writer *out, const char *name);

struct bytes entry_encode(struct writer *value, const struct entry *entry);
void entry_put(struct db_batch *batch, uint64_t salt, const struct entry *entry);
void entry_delete(struct db_batch *batch, uint64_t salt, const struct entry *entry);
int entry_decode(struct bytes key, struct bytes value, struct entry *out);
uint64_t open_entry_cookie(struct bytes key);

struct bytes place_encode(struct writer *value, const struct place *place);
void place_put(struct db_batch *batch, const struct place *place);
void place_delete(struct db_batch *batch, const struct place *place);
int place_decode(struct bytes key, struct bytes value, struct place *out);

void inode_put(struct db_batch *batch, const struct inode *inode);
int inode_decode(struct bytes key, struct bytes value, struct inode *out);

void promise_put(struct db_batch *batch, const struct promise *promise);
int promise_decode(struct bytes key, struct bytes value, struct promise *out);

/* A directory's mtime from `time` on. It changes without a new entry. */
void mtime_put(struct db_batch *batch, uint64_t dir, int64_t time, struct timespec mtime);
int mtime_decode(struct bytes key, struct bytes value, struct timespec *out);
void mtime_key_decode(struct bytes key, uint64_t *dir, int64_t *time);

void totals_put(struct db_batch *batch, const struct totals *totals);
int totals_decode(struct bytes value, struct totals *out);

/* Widens the time from the first save to the last, to hold one at `time`. */
void summary_reach(struct store_summary *summary, int64_t time);

/* Counts an entry into the live tree, with a `sign` of +1, or out of it, with -1. */
void summary_count(struct store_summary *summary, const struct entry *entry, int64_t sign);

/*
 * A directory has two scopes in the index. One holds its entries, each with its size as the value.
 * The other holds the places of its subdirectories, each with its inode as the value.
 */
static inline uint64_t scope_of_entries(uint64_t dir)
{
    return dir * 2;
}

static inline uint64_t scope_of_subdirectories(uint64_t dir)
{
    return dir * 2 + 1;
}

static inline uint64_t interval_dir(const struct interval *interval)
{
    return interval->scope / 2;
}

static inline bool interval_is_place(const struct interval *interval)
{
    return interval->scope % 2;
}

/* An interval's flags. */
enum {
    FLAG_TYPE = 0x0f, /* the top four bits of the mode */
    FLAG_PARTIAL = 0x10,
    FLAG_MOVED = 0x20,
    FLAG_GAP_OF_DIRECTORY = 0x40,
};

static inline uint32_t interval_type(const struct interval *interval)
{
    return (uint32_t)(interval->flags & FLAG_TYPE) << 12;
}

bool entry_is_indexed(const struct entry *entry);
struct interval entry_interval(const struct entry *entry);
struct interval place_interval(const struct place *place);
