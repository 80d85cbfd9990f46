#include "lib/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_bool to_syslog;

void log_to_syslog(void)
{
    openlog("pastfs", LOG_PID, LOG_DAEMON);
    to_syslog = true;
}

void log_line(int priority, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = g_strescape(text, "\"");
    if (to_syslog)
        syslog(priority, "%s", line);
    else
        fprintf(stderr, "pastfs: %s\n", line);
}
