/* Reading records, from a snapshot or, given NULL, from the present. What is missing is -ENOENT. */
#pragma once

#include "store/private.h"

typedef int entry_visitor(void *context, const struct entry *entry);
typedef int inode_visitor(void *context, const struct inode *inode);
typedef int promise_visitor(void *context, const struct promise *promise);
typedef int place_visitor(void *context, const struct place *place);

int lookup_totals(struct store *store, const struct db_snapshot *snapshot, struct totals *out);

int lookup_inode(struct store *store, const struct db_snapshot *snapshot, uint64_t id,
                 struct inode *out);

/* The entry with that end, which is TIME_NEVER for the open one. */
int lookup_entry(struct store *store, const struct db_snapshot *snapshot, uint64_t dir,
                 const char *name, int64_t end, struct entry *out);

/* The open place of an entry's inode under the entry's name. */
int lookup_open_place(struct store *store, const struct db_snapshot *snapshot,
                      const struct entry *entry, struct place *out);

int lookup_open_entries(struct store *store, const struct db_snapshot *snapshot, uint64_t dir,
                        entry_visitor *visit, void *context);

/* Visits the places of an inode that end after `time`, by their ends. `cursor` is on DB_HISTORY. */
int lookup_places(struct db_cursor *cursor, uint64_t inode, int64_t time, place_visitor *visit,
                  void *context);

/* These read all that there is. Ended entries come first, by directory, name and end. */
int lookup_all_inodes(struct store *store, const struct db_snapshot *snapshot, inode_visitor *visit,
                      void *context);
int lookup_all_promises(struct store *store, const struct db_snapshot *snapshot,
                        promise_visitor *visit, void *context);
int lookup_all_entries(struct store *store, const struct db_snapshot *snapshot,
                       entry_visitor *visit, void *context);
int lookup_all_places(struct store *store, const struct db_snapshot *snapshot, place_visitor *visit,
                      void *context);

/* What the index should hold. */
int lookup_all_intervals(struct store *store, const struct db_snapshot *snapshot,
                         interval_visitor *visit, void *context);

/* For a record that another one names: turns -ENOENT into damage, and passes the rest through. */
int must_exist(int result, const char *what);
