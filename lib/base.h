/*
 * The conventions that every file shares.
 *
 * Errors: a function that can fail returns 0 or a negative errno. Where a person will read about
 * the failure, it is raised with fail(), which leaves a message for failure() on the same thread.
 *
 * Cleanup: a resource is released by a cleanup attribute: AUTO() for ours, g_autoptr() and
 * g_autofree for GLib's, LOCKED() for a mutex. g_steal_pointer() hands ownership over.
 *
 * Visitors: a callback returns 0 to go on. Any other value ends the visit and is returned by it.
 */
#pragma once

#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Notes a message for this thread and returns `error`, a negative errno. May quote failure(). */
int fail(int error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Like fail() for the call that just set errno, whose description follows the message. */
int fail_errno(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The static analyzer reads one file at a time, so it has to be told that these never succeed. */
#if defined(__clang_analyzer__) && !defined(DEFINES_FAIL)
#define fail(...) (fail(__VA_ARGS__) ?: -EIO)
#define fail_errno(...) (fail_errno(__VA_ARGS__) ?: -EIO)
#endif

/* The message that this thread last noted for `error`, or else the errno's description. */
const char *failure(int error);

/* The error of a program that was given wrong arguments. It exits with 2. */
#define EUSAGE EBADRQC

/* Drops this thread's message, so that the next job's bare errno cannot pick it up. */
void failure_clear(void);

/* Returns from the calling function with the result of `call`, unless that is 0. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_result = (call);                                                                   \
        if (try_result != 0)                                                                       \
            return try_result;                                                                     \
    } while (0)

/* What a visitor returns to end a visit when nothing is wrong. */
enum {
    VISIT_STOP = 1
};

/* Declares a `struct type *` that is released, unless NULL, when it goes out of scope. */
#define AUTO(type) __attribute__((cleanup(type##_cleanup))) struct type *

#define DEFINE_AUTO(type, release)                                                                 \
    static inline void type##_cleanup(struct type **pointer)                                       \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

/* Declares a file descriptor that is closed, unless negative, when it goes out of scope. */
#define AUTO_FD __attribute__((cleanup(fd_cleanup))) int
void fd_cleanup(const int *fd);

/* Holds a pthread mutex until the end of the enclosing block. */
#define LOCKED(mutex)                                                                              \
    __attribute__((cleanup(mutex_cleanup), unused)) pthread_mutex_t *G_PASTE(held_, __LINE__) =    \
        mutex_take(mutex)

pthread_mutex_t *mutex_take(pthread_mutex_t *mutex);

static inline void mutex_cleanup(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/*
 * Says that this thread is about to wait or to work for long. A thread that others depend on, such
 * as the one reading the kernel's requests, sets a hook that passes its duty on.
 */
void expect_delay(void);
void on_delay(void (*hook)(void *context), void *context);

/* Bytes that belong to someone else. */
struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){data, size};
}

static inline struct bytes bytes_of_text(const char *text)
{
    return bytes_of(text, strlen(text));
}

static inline struct bytes bytes_of_array(const GByteArray *array)
{
    return bytes_of(array->data, array->len);
}

static inline struct bytes bytes_of_block(GBytes *block)
{
    return bytes_of(g_bytes_get_data(block, NULL), g_bytes_get_size(block));
}

/* Orders as memcmp() does, with a prefix first. */
static inline int bytes_compare(struct bytes a, struct bytes b)
{
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* A time is nanoseconds since the epoch, in an int64_t. */
#define SECOND INT64_C(1000000000)
#define TIME_DAWN INT64_MIN  /* before every instant */
#define TIME_NEVER INT64_MAX /* after every instant; the end of what is current */

/* The instants from `first` to `last`. Both count. */
struct window {
    int64_t first, last;
};

#define WINDOW_ALL ((struct window){TIME_DAWN, TIME_NEVER - 1})

static inline bool window_holds(struct window window, int64_t time)
{
    return window.first <= time && time <= window.last;
}

/* Whether [begin, end) is live during the window. */
static inline bool window_meets(struct window window, int64_t begin, int64_t end)
{
    return begin <= window.last && end > window.first;
}

/* A number that nobody else will choose. It is not 0. */
static inline uint64_t random_id(void)
{
    return (uint64_t)g_random_int() << 32 | g_random_int() | UINT64_C(1) << 63;
}

/* The machine's clock, which may jump. */
int64_t clock_now(void);

/* A clock for measuring waits. */
int64_t clock_steady(void);

/* Hears how far long work has come. `total` is 0 if unknown. A nonzero result abandons the work. */
struct progress {
    int (*report)(void *context, const char *stage, uint64_t done, uint64_t total);
    void *context;
};

static inline int progress_report(const struct progress *progress, const char *stage, uint64_t done,
                                  uint64_t total)
{
    return progress ? progress->report(progress->context, stage, done, total) : 0;
}
