/*
 * The room on a database's disk, and who may have it.
 *
 * 1. New work leaves a margin free. That is for finishing what was accepted, and for RocksDB's
 *    flushes and compactions.
 * 2. Others may fill the disk to the last byte, so a file holds a reserve, which is given up when
 *    work cannot be finished otherwise. It follows the database's size, and is made good before new
 *    work is admitted again.
 * 3. Half of the reserve is only for work that frees room.
 * 4. The disk is looked at every few milliseconds while there are writes, and before any refusal.
 *
 * A room may be used from any thread.
 */
#pragma once

#include "lib/base.h"

#include <sys/statvfs.h>

struct room;

int room_open(const char *directory, struct room **out);
void room_free(struct room *room);

/* Whether new work may add `size` bytes: 0 or -ENOSPC. */
int room_admit(struct room *room, uint64_t size);

/* Takes room for work that is under way, from the reserve if need be: 0 or -ENOSPC. */
int room_take(struct room *room, uint64_t size);

/* Brackets work that frees room. Meanwhile the whole reserve may be used. */
void room_begin_freeing(struct room *room);
void room_end_freeing(struct room *room);

void room_give_up_reserve(struct room *room);

/* Measures the database, and brings the reserve to its size if the disk can spare that. */
void room_tend(struct room *room);

/* Notes bytes that went to RocksDB's log. A flush needs room for a second copy of them. */
void room_note_logged(struct room *room, uint64_t size);
uint64_t room_logged(struct room *room);

enum room_level {
    ROOM_NONE,  /* not even for opening the database */
    ROOM_SCANT, /* not for flushing the log */
    ROOM_SHORT, /* for flushing it now, but perhaps not later */
    ROOM_AMPLE,
};

enum room_level room_level(struct room *room);

/* The disk as new work sees it, once `owed` more bytes are written. */
int room_describe(struct room *room, uint64_t owed, struct statvfs *out);
