/* Removing from the entries of one name, which are given in the order of time. */
#pragma once

#include "store/amendment.h"
#include "store/judge.h"

/* Set up the first three fields and zero the rest. It may go on in a later amendment. */
struct excision {
    struct judge *judge;
    struct amendment *amendment;
    bool takes_directories;

    uint64_t versions;    /* how many it has removed, directories aside */
    bool directory_waits; /* one is condemned, but could not go yet */

    const struct entry *entry; /* in hand */
    struct entry gap;          /* the latest, which may yet grow */
    enum {
        GAP_NONE,
        GAP_STORED,
        GAP_NEW
    } gap_state;
    struct entry piece; /* of the entry in hand, which stays; none if it is empty */
    bool kept_any;
    int64_t kept_until; /* the end of the latest entry that stays */
    struct place place; /* of the latest entry that went; none if its inode is 0 */
};

int excision_take(struct excision *excision, const struct entry *entry);

/* Whether the amendment may be committed before `next` is taken. */
bool excision_may_pause(const struct excision *excision, const struct entry *next);

/* Adds what is pending to the amendment. `next` is NULL if the name has no more entries. */
void excision_pause(struct excision *excision, const struct entry *next);
