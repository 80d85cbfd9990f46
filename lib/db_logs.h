/*
 * RocksDB's logs as files, for what RocksDB does not do for them itself.
 *
 * RocksDB writes to a new log before it has synced the one before. If power fails then, the older
 * log may end early, on a whole record, and RocksDB would replay the newer one across the hole. A
 * hole shows as a gap in the sequence numbers, which is certain only because of these rules:
 *
 * 1. Every batch goes through the log, and takes at least BATCH_KEYS_MIN numbers.
 * 2. Loading a table takes one number at the most, and a batch comes before each loading.
 * 3. Logs that outlive their process are marked as kept, and then nothing is concluded.
 */
#pragma once

#include "lib/base.h"

#define LOG_SUFFIX ".log"
#define LOGS_KEPT_FILE "logs.kept"

enum {
    BATCH_KEYS_MIN = 2,
    LOG_BLOCK_SIZE = 32 << 10,
    LOG_HEADER_SIZE = 7,
};

enum fragment {
    FRAGMENT_WHOLE = 1,
    FRAGMENT_FIRST,
    FRAGMENT_MIDDLE,
    FRAGMENT_LAST
};

/* Before opening: has the replay stop at a hole. */
int logs_mark_holes(const char *directory);

/* For when RocksDB cannot be asked to. */
int logs_sync(const char *directory);

/* Before an opening that leaves the logs unflushed. */
int logs_keep(const char *directory);

/* After one that has left nothing unflushed: removes all logs but the one that it started. */
void logs_drop_inherited(const char *directory);
