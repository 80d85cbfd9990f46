/* A set of ids, at about a bit for each id in the stretches that it touches. */
#pragma once

#include "lib/base.h"

struct id_set;

struct id_set *id_set_new(void);
void id_set_free(struct id_set *set);
DEFINE_AUTO(id_set, id_set_free)

/* Returns whether the id is new. */
bool id_set_add(struct id_set *set, uint64_t id);

/* Any number of threads may ask at once, while none adds. */
bool id_set_has(const struct id_set *set, uint64_t id);

uint64_t id_set_count(const struct id_set *set);

/* In ascending order. The visitor must not add to the set. */
int id_set_visit(const struct id_set *set, int (*visit)(void *context, uint64_t id), void *context);
