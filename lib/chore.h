/* A thread that sleeps until it is asked to do its one job, and then does it after a delay. */
#pragma once

#include "lib/base.h"

struct chore;

/* Returns how long to wait before doing the job again unasked, or TIME_NEVER. */
typedef int64_t chore_job(void *context);

struct chore *chore_start(const char *name, int64_t delay, chore_job *job, void *context);

/* Has the job start within the delay. Costs next to nothing if it was already asked for. */
void chore_ask(struct chore *chore);

/* Waits for a job that has started, drops one that has not, and frees. */
void chore_stop(struct chore *chore);
