/* Time zones for tests, spelled as rules so that they need no zone database. */
#pragma once

#include <glib.h>
#include <time.h>

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define NEW_YORK "EST5EDT,M3.2.0,M11.1.0"
#define HAVANA "CST5CDT,M3.2.0/0,M11.1.0/1"              /* skips midnight, and repeats it */
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0" /* changes by half an hour */
#define KIRITIMATI "<+14>-14"

static inline void use_zone(const char *zone)
{
    g_assert_true(g_setenv("TZ", zone, true));
    tzset();
}
