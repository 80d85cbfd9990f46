#include "utils/toll.h"

#include "lib/wire.h"
#include "utils/terminal.h"

#include <inttypes.h>

char *toll_words(GVariant *toll)
{
    uint64_t versions, bytes;
    g_variant_get(toll, TOLL_TYPE, &versions, &bytes);
    g_autofree char *size = size_words(bytes);
    return g_strdup_printf("%" PRIu64 " version%s, freeing %s", versions, versions == 1 ? "" : "s",
                           size);
}

bool toll_is_none(GVariant *toll)
{
    uint64_t versions;
    g_variant_get(toll, TOLL_TYPE, &versions, NULL);
    return versions == 0;
}
