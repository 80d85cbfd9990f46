/* A database with objects in a temporary directory, for the tests of content. */
#pragma once

#include "store/draft.h"
#include "tests/ok.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* The running test's. The generator has a fixed seed. */
extern struct db *db;
extern struct objects *objects;
extern GRand *dice;

void add_test(const char *name, void (*test)(void));
void reopen(void);

size_t below(size_t limit);
uint8_t *random_bytes(size_t size);
uint8_t *random_text(size_t size);

struct content save_bytes(const void *data, size_t size);
void assert_holds(const struct content *content, const void *data, size_t size);

/* The number of objects, and the size of their records. */
size_t stored_count(void);
size_t stored_size(void);

/* Changes one byte of an object's record, behind RocksDB's checksums. */
void damage(uint64_t id, size_t offset);
void lose(uint64_t id);

/* Inverts a byte of each table file that is so long, and reopens. */
void damage_tables(size_t offset);

/* Whether any file of the database holds these bytes. */
bool on_disk(const void *data, size_t size);
size_t disk_size(const char *suffix);

/* Saves `count` versions of a text, each a small edit of the one before. */
struct edits {
    size_t count, size;
    uint8_t **texts;
    struct content *contents;
};

struct edits *edits_new(size_t count, size_t size);
void edits_free(struct edits *edits);
DEFINE_AUTO(edits, edits_free)

void store_deltas(const struct edits *edits);
