#define DEFINES_FAIL
#include "lib/base.h"

#include <stdarg.h>
#include <time.h>
#include <unistd.h>

static _Thread_local struct {
    int error;
    char text[2048];
} noted;

static _Thread_local struct {
    void (*hook)(void *context);
    void *context;
} delay;

int fail(int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    noted.error = error;
    g_strlcpy(noted.text, text, sizeof noted.text);
    return error;
}

int fail_errno(const char *format, ...)
{
    int cause = errno ? errno : EIO;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return fail(-cause, "%s: %s", text, strerror(cause));
}

const char *failure(int error)
{
    return noted.error == error ? noted.text : strerror(-error);
}

void failure_clear(void)
{
    noted.error = 0;
}

void fd_cleanup(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

pthread_mutex_t *mutex_take(pthread_mutex_t *mutex)
{
    if (pthread_mutex_trylock(mutex) != 0) {
        expect_delay();
        pthread_mutex_lock(mutex);
    }
    return mutex;
}

void expect_delay(void)
{
    if (delay.hook)
        delay.hook(delay.context);
}

void on_delay(void (*hook)(void *context), void *context)
{
    delay.hook = hook;
    delay.context = context;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}
