/* The rules are the note "rules", which holds their array as a little-endian GVariant. */
#include "store/rules.h"

#include "lib/calendar.h"
#include "lib/patterns.h"
#include "store/judge.h"
#include "store/query.h"
#include "store/tags.h"

#define NOTE "rules"
#define RULES_TYPE G_VARIANT_TYPE("a" RULE_TYPE)

enum {
    CUTOFFS_MAX = 1 << 16
};

/* Turns a value to its stored form, or back. */
static GVariant *in_stored_order(GVariant *value)
{
    return G_BYTE_ORDER == G_BIG_ENDIAN ? g_variant_byteswap(value)
                                        : g_variant_get_normal_form(value);
}

static int decode(GBytes *note, GVariant **out)
{
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new_from_bytes(RULES_TYPE, note, false));
    if (!g_variant_is_normal_form(stored))
        return fail(-EIO, "the record of the rules is damaged; run `pastfs check`");
    *out = in_stored_order(stored);
    return 0;
}

int rules_check_note(const char *note, struct bytes value)
{
    if (!g_str_equal(note, NOTE))
        return 0;
    g_autoptr(GBytes) copy = g_bytes_new(value.data, value.size);
    g_autoptr(GVariant) rules = NULL;
    TRY(decode(copy, &rules));
    for (size_t i = 0; i < g_variant_n_children(rules); i++) {
        g_autoptr(GVariant) child = g_variant_get_child_value(rules, i);
        struct rule rule;
        TRY(rule_unpack(child, &rule));
    }
    return 0;
}

int rules_list(struct store *store, GVariant **out)
{
    g_autoptr(GBytes) note = NULL;
    int found = store_get_note(store, NOTE, &note);
    if (found == -ENOENT)
        note = g_bytes_new(NULL, 0);
    else
        TRY(found);
    return decode(note, out);
}

/* The rules as they are after `added`. A first one that keeps all says nothing, and is dropped. */
static int rules_with(struct store *store, const struct rule *added, GVariant **out)
{
    g_autoptr(GVariant) before = NULL;
    TRY(rules_list(store, &before));
    g_auto(GVariantBuilder) after = G_VARIANT_BUILDER_INIT(RULES_TYPE);
    bool any = false;
    for (size_t i = 0; i < g_variant_n_children(before); i++) {
        g_autoptr(GVariant) value = g_variant_get_child_value(before, i);
        struct rule rule;
        TRY(rule_unpack(value, &rule));
        if ((added && g_str_equal(rule.glob, added->glob)) || (!any && rule.kind == KEEP_ALL))
            continue;
        g_variant_builder_add_value(&after, value);
        any = true;
    }
    if (added && (any || added->kind != KEEP_ALL))
        g_variant_builder_add_value(&after, rule_pack(added));
    *out = g_variant_ref_sink(g_variant_builder_end(&after));
    return 0;
}

int rules_set(struct store *store, const struct rule *rule)
{
    LOCKED(&store->removing);
    g_autoptr(GVariant) rules = NULL;
    TRY(rules_with(store, rule, &rules));
    g_autoptr(GVariant) stored = in_stored_order(rules);
    store->policy_changes++;
    TRY(store_set_note(store, NOTE,
                       bytes_of(g_variant_get_data(stored), g_variant_get_size(stored))));
    return store_sync(store);
}

struct compiled {
    struct patterns *glob;
    enum rule_kind kind;
    int64_t amount;
};

struct pruner {
    struct judge judge;
    struct store *store;
    const struct rule *proposed;
    int64_t before; /* or TIME_DAWN, to go by the rules */
    int64_t due;

    uint64_t policy_changes; /* as of which these were read */
    GPtrArray *tags;         /* NULL before that */
    GArray *rules;           /* of struct compiled */
    GHashTable *cutoffs;     /* for KEEP_LAST: the begin of the oldest version to keep, by path */
};

static void compiled_clear(void *compiled)
{
    patterns_free(((struct compiled *)compiled)->glob);
}

static int refresh(struct judge *judge)
{
    struct pruner *pruner = (struct pruner *)judge;
    if (pruner->tags && pruner->policy_changes == pruner->store->policy_changes)
        return 0;
    pruner->policy_changes = pruner->store->policy_changes;
    g_clear_pointer(&pruner->tags, g_ptr_array_unref);
    g_array_set_size(pruner->rules, 0);
    g_hash_table_remove_all(pruner->cutoffs);

    g_autoptr(GVariant) rules = NULL;
    TRY(rules_with(pruner->store, pruner->proposed, &rules));
    for (size_t i = 0; i < g_variant_n_children(rules); i++) {
        g_autoptr(GVariant) value = g_variant_get_child_value(rules, i);
        struct rule rule;
        TRY(rule_unpack(value, &rule));
        struct compiled compiled = {patterns_new((char *[]){(char *)rule.glob, NULL}), rule.kind,
                                    rule.amount};
        g_array_append_val(pruner->rules, compiled);
    }
    return tags_list(pruner->store, &pruner->tags);
}

static bool is_tagged(const GPtrArray *tags, const struct version *version)
{
    guint low = 0;
    for (guint high = tags->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (((struct tag *)tags->pdata[middle])->time < version->begin)
            low = middle + 1;
        else
            high = middle;
    }
    return low < tags->len && ((struct tag *)tags->pdata[low])->time < version->end;
}

static int add_begin(void *begins, const struct version *version)
{
    g_array_append_val(begins, version->begin);
    return 0;
}

static int find_cutoff(struct pruner *pruner, struct history *history, const char *path,
                       int64_t count, int64_t *out)
{
    const int64_t *known = g_hash_table_lookup(pruner->cutoffs, path);
    if (known) {
        *out = *known;
        return 0;
    }
    g_autoptr(GArray) begins = g_array_new(false, false, sizeof(int64_t));
    struct query query = {WINDOW_ALL, (char *[]){(char *)path, NULL}, DEPTH_ITSELF,
                          .types = TYPES_ALL};
    TRY(query_visit(history, &query, add_begin, begins)); /* those of one path come in order */
    *out = begins->len > count ? g_array_index(begins, int64_t, begins->len - count) : TIME_DAWN;

    if (g_hash_table_size(pruner->cutoffs) >= CUTOFFS_MAX)
        g_hash_table_remove_all(pruner->cutoffs);
    g_hash_table_insert(pruner->cutoffs, g_strdup(path), g_memdup2(out, sizeof *out));
    return 0;
}

static int64_t later_by(int64_t time, int64_t duration)
{
    return time > TIME_NEVER - duration ? TIME_NEVER : time + duration;
}

static int64_t start_of_month(int64_t time)
{
    return local_day_start(month_start(date_of_day(local_day(time)), 0)) * SECOND;
}

/* A version was live at the end of an hour, a day or a month if the next starts in (begin, end]. */
static int64_t thin_expiry(const struct version *version, int64_t now)
{
    int64_t expiry = later_by(version->end, DAY);
    if (expiry > now)
        return expiry;
    int64_t day = time_day_start(version->end);
    int64_t hour = version->end - (version->end - day) % HOUR;
    if (day > version->begin)
        return start_of_month(day) > version->begin ? TIME_NEVER : later_by(day, 365 * DAY);
    return hour > version->begin ? later_by(hour, 7 * DAY) : expiry;
}

static const struct compiled *rule_for(const struct pruner *pruner, const char *path,
                                       bool is_directory)
{
    for (guint i = pruner->rules->len; i-- > 0;) {
        const struct compiled *rule = &g_array_index(pruner->rules, struct compiled, i);
        if (patterns_match(rule->glob, path, is_directory))
            return rule;
    }
    return NULL;
}

/* When the version is no longer to be kept, tags aside. */
static int find_expiry(struct pruner *pruner, struct history *history,
                       const struct version *version, int64_t *out)
{
    *out = version->end < pruner->before ? TIME_DAWN : TIME_NEVER;
    const struct compiled *rule =
        pruner->before == TIME_DAWN ? rule_for(pruner, version->path, S_ISDIR(version->state.mode))
                                    : NULL;
    if (!rule)
        return 0;
    int64_t cutoff = rule->kind == KEEP_NOTHING ? TIME_NEVER : TIME_DAWN;
    if (rule->kind == KEEP_LAST)
        TRY(find_cutoff(pruner, history, version->path, rule->amount, &cutoff));
    *out = rule->kind == KEEP_FOR    ? later_by(version->end, rule->amount)
           : rule->kind == KEEP_THIN ? thin_expiry(version, pruner->judge.now)
           : version->end <= cutoff  ? TIME_DAWN
                                     : TIME_NEVER;
    return 0;
}

static int condemn(struct judge *judge, struct history *history, const struct version *version,
                   GArray *requests)
{
    struct pruner *pruner = (struct pruner *)judge;
    if (is_tagged(pruner->tags, version))
        return 0;
    int64_t expiry;
    TRY(find_expiry(pruner, history, version, &expiry));
    if (expiry <= judge->now)
        g_array_append_vals(requests, &(uint32_t){0}, 1);
    else
        pruner->due = MIN(pruner->due, expiry);
    return 0;
}

static void free_pruner(struct judge *judge)
{
    struct pruner *pruner = (struct pruner *)judge;
    g_clear_pointer(&pruner->tags, g_ptr_array_unref);
    g_array_unref(pruner->rules);
    g_hash_table_unref(pruner->cutoffs);
    g_free(pruner);
}

struct judge *rules_judge_new(struct store *store, int64_t now, const struct rule *proposed)
{
    struct pruner *pruner = g_new(struct pruner, 1);
    *pruner = (struct pruner){
        .judge = {now, refresh, condemn, free_pruner},
        .store = store,
        .proposed = proposed,
        .before = TIME_DAWN,
        .due = TIME_NEVER,
        .rules = g_array_new(false, false, sizeof(struct compiled)),
        .cutoffs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    g_array_set_clear_func(pruner->rules, compiled_clear);
    return &pruner->judge;
}

struct judge *age_judge_new(struct store *store, int64_t now, int64_t before)
{
    struct judge *judge = rules_judge_new(store, now, NULL);
    ((struct pruner *)judge)->before = MAX(before, TIME_DAWN + 1);
    return judge;
}

int64_t rules_judge_due(const struct judge *judge)
{
    return ((const struct pruner *)judge)->due;
}

int rules_judge_keeps_none(struct judge *judge, const char *path, bool is_directory, bool *none)
{
    TRY(refresh(judge));
    const struct compiled *rule = rule_for((struct pruner *)judge, path, is_directory);
    *none = rule && (rule->kind == KEEP_NOTHING || (rule->kind == KEEP_LAST && rule->amount <= 1) ||
                     (rule->kind == KEEP_FOR && rule->amount == 0));
    return 0;
}
