#include "lib/rule.h"

#include <limits.h>

GVariant *rule_pack(const struct rule *rule)
{
    return g_variant_new("(^ayux)", rule->glob, rule->kind, rule->amount);
}

static int check_glob(const char *glob)
{
    if (!glob[strspn(glob, "/ ")] || g_str_equal(glob, "."))
        return fail(-EINVAL, "the glob '%s' matches nothing; write '*' for every path", glob);
    if (*glob == '!')
        return fail(-EINVAL, "to make an exception, give '%s' a rule of its own with --all",
                    glob + 1);
    if (*glob == '#')
        return fail(-EINVAL, "a glob that starts with # is a comment; write '\\%s'", glob);
    if (strchr(glob, '\n') || strlen(glob) >= PATH_MAX)
        return fail(-EINVAL, "a glob is one line of less than %d bytes", PATH_MAX);
    return 0;
}

int rule_unpack(GVariant *value, struct rule *out)
{
    uint32_t kind;
    g_variant_get(value, "(^&ayux)", &out->glob, &kind, &out->amount);
    if (kind >= RULE_KINDS || out->amount < (kind == KEEP_LAST))
        return fail(-EINVAL, "there is no such rule");
    out->kind = kind;
    return check_glob(out->glob);
}
