#include "lib/size.h"

#include <math.h>

int size_parse(const char *text, uint64_t *out)
{
    static const char UNITS[] = "kmgtp";
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*(\\d+(?:\\.\\d+)?)\\s*([kmgtp]?)(ib|i|b|)\\s*$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(form, lower, 0);
    double size = INFINITY;
    if (g_strv_length(parts) >= 4) {
        size = g_ascii_strtod(parts[1], NULL);
        for (long power = *parts[2] ? strchr(UNITS, *parts[2]) - UNITS + 1 : 0; power > 0; power--)
            size *= g_str_equal(parts[3], "b") ? 1000 : 1024;
    }
    if (size >= (double)INT64_MAX)
        return fail(-EINVAL, "'%s' is not a size; write one like 500M or 20G", text);
    *out = (uint64_t)size;
    return 0;
}
