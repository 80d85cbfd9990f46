/* Entries and places, as the index holds them. */
#include "store/records.h"

bool entry_is_indexed(const struct entry *entry)
{
    return entry->dir != NO_DIR && entry->begin != TIME_NEVER;
}

struct interval entry_interval(const struct entry *entry)
{
    return (struct interval){
        .begin = entry->begin,
        .end = entry->end,
        .scope = scope_of_entries(entry->dir),
        .name = bytes_of_text(entry->name),
        .value = entry->state.content.size,
        .flags = (uint8_t)(entry->state.mode >> 12 | (entry->state.partial ? FLAG_PARTIAL : 0) |
                           (entry->state.mode == GAP_OF_DIRECTORY ? FLAG_GAP_OF_DIRECTORY : 0)),
    };
}

struct interval place_interval(const struct place *place)
{
    return (struct interval){
        .begin = place->begin,
        .end = place->end,
        .scope = scope_of_subdirectories(place->dir),
        .name = bytes_of_text(place->name),
        .value = place->inode,
        .flags = place->moved ? FLAG_MOVED : 0,
    };
}
