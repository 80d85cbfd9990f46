/* The rules of what to keep, and the judge that prunes by them. The last that matches wins. */
#pragma once

#include "lib/rule.h"
#include "store/store.h"

struct judge;

/* An array of RULE_TYPE. */
int rules_list(struct store *store, GVariant **out);

/* Puts a rule last, in place of any with its glob. It is durable when this returns. */
int rules_set(struct store *store, const struct rule *rule);

/* Each of these judges spares the tagged trees. */

/* Goes by the store's rules, as they would be with `proposed` unless that is NULL. */
struct judge *rules_judge_new(struct store *store, int64_t now, const struct rule *proposed);

/* Condemns what ended before a time. */
struct judge *age_judge_new(struct store *store, int64_t now, int64_t before);

/* When the first version expires that a judge of rules has spared so far, or TIME_NEVER. */
int64_t rules_judge_due(const struct judge *judge);

/* Whether a judge of rules would condemn a version of that path as soon as it ended, tags aside. */
int rules_judge_keeps_none(struct judge *judge, const char *path, bool is_directory, bool *none);

/* Fails if the note is that of the rules, and malformed. */
int rules_check_note(const char *note, struct bytes value);
