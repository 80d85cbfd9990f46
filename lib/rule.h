/* A rule says which ended versions are kept, of the paths that match its glob. */
#pragma once

#include "lib/base.h"

enum rule_kind {
    KEEP_ALL,
    KEEP_NOTHING,
    KEEP_LAST, /* `amount` versions of each path, the current one included */
    KEEP_FOR,  /* for the duration `amount` after its end */
    KEEP_THIN,
    RULE_KINDS
};

struct rule {
    const char *glob; /* as in .gitignore, anchored at the top; belongs to whoever hands it over */
    enum rule_kind kind;
    int64_t amount;
};

/* As it travels and is stored: its fields in that order. A list of rules is an array of them. */
#define RULE_TYPE "(ayux)"

/* Returns a floating value. */
GVariant *rule_pack(const struct rule *rule);

/* Fails with -EINVAL, and says why, unless the rule makes sense. The glob lasts as `value` does. */
int rule_unpack(GVariant *value, struct rule *out);
