/* The daemon's log: standard error, until it leaves the terminal for syslog. */
#pragma once

#include "lib/base.h"

#include <syslog.h>

void log_to_syslog(void);

/* Logs one line at a syslog priority. Control characters are escaped, so names are safe in it. */
void log_line(int priority, const char *format, ...) G_GNUC_PRINTF(2, 3);
