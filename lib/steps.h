/* A window cut into steps, as the command and the daemon both see a timeline. */
#pragma once

#include "lib/base.h"

/* A step's versions that began, ended and were live, the bytes of the first, and a program. */
#define STEP_TYPE "(ttttay)"

enum {
    STEPS_MAX = 100000
};

/* A step starts `every` so long and is `width` long, but ends with the window at the latest. */
struct steps {
    struct window window;
    int64_t every, width; /* positive */
};

/* Both ends of a window count, but its last instant alone does not get a step. */
static inline uint64_t steps_count(const struct steps *steps)
{
    uint64_t span = (uint64_t)steps->window.last - (uint64_t)steps->window.first;
    return span ? (span - 1) / (uint64_t)steps->every + 1 : 1;
}

static inline struct window steps_window(const struct steps *steps, uint64_t index)
{
    uint64_t first = (uint64_t)steps->window.first + index * (uint64_t)steps->every;
    bool reaches_end = (uint64_t)steps->window.last - first <= (uint64_t)steps->width;
    return (struct window){(int64_t)first,
                           reaches_end ? steps->window.last : (int64_t)first + steps->width - 1};
}
