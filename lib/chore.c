#include "lib/chore.h"

#include "lib/times.h"

#include <stdatomic.h>

struct chore {
    chore_job *job;
    void *context;
    int64_t delay;
    pthread_t thread;
    atomic_bool asked; /* since the job last started */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t due;   /* under `lock`; on the steady clock, or TIME_NEVER */
    bool stopping; /* under `lock` */
};

static void schedule(struct chore *chore, int64_t delay)
{
    pthread_mutex_lock(&chore->lock);
    chore->due = MIN(chore->due, clock_steady() + delay);
    pthread_cond_signal(&chore->changed);
    pthread_mutex_unlock(&chore->lock);
}

/* Returns false if the chore is to stop instead. */
static bool wait_until_due(struct chore *chore)
{
    LOCKED(&chore->lock);
    while (!chore->stopping && chore->due > clock_steady()) {
        struct timespec due = timespec_of(chore->due);
        if (chore->due == TIME_NEVER)
            pthread_cond_wait(&chore->changed, &chore->lock);
        else
            pthread_cond_timedwait(&chore->changed, &chore->lock, &due);
    }
    chore->due = TIME_NEVER;
    chore->asked = false;
    return !chore->stopping;
}

static void *run(void *context)
{
    struct chore *chore = context;
    while (wait_until_due(chore)) {
        int64_t again = chore->job(chore->context);
        if (again != TIME_NEVER)
            schedule(chore, again);
    }
    return NULL;
}

struct chore *chore_start(const char *name, int64_t delay, chore_job *job, void *context)
{
    struct chore *chore = g_new(struct chore, 1);
    *chore =
        (struct chore){job, context, delay, .lock = PTHREAD_MUTEX_INITIALIZER, .due = TIME_NEVER};

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&chore->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    if (pthread_create(&chore->thread, NULL, run, chore) != 0)
        g_error("cannot start the thread %s", name);
    pthread_setname_np(chore->thread, name);
    return chore;
}

void chore_ask(struct chore *chore)
{
    if (!atomic_exchange(&chore->asked, true))
        schedule(chore, chore->delay);
}

void chore_stop(struct chore *chore)
{
    pthread_mutex_lock(&chore->lock);
    chore->stopping = true;
    pthread_cond_signal(&chore->changed);
    pthread_mutex_unlock(&chore->lock);

    pthread_join(chore->thread, NULL);
    pthread_cond_destroy(&chore->changed);
    g_free(chore);
}
