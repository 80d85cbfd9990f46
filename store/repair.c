/* A repair: check, mend the records, build anew what derives from them, and check again. */
#include "lib/db_salvage.h"
#include "store/audit.h"
#include "store/content_check.h"
#include "store/journal_private.h"
#include "store/promises.h"
#include "store/reclaim.h"
#include "store/rules.h"

enum {
    PASSES_MAX = 32
};

static uint64_t count_faults(const struct check_summary *summary, enum mending mending)
{
    uint64_t count = 0;
    for (enum diagnosis diagnosis = 0; diagnosis < DIAGNOSES; diagnosis++)
        count += diagnoses[diagnosis].mending == mending ? summary->faults[diagnosis] : 0;
    return count;
}

struct salvaged {
    const struct check_request *request;
    bool lossy;
};

static int report_salvaged(void *context, const char *what, bool lossy)
{
    struct salvaged *salvaged = context;
    const struct check_request *request = salvaged->request;
    struct fault fault = {FATE_FOUND, FAULT_SALVAGED, NULL, TIME_NEVER, TIME_NEVER, what};
    TRY(request->visit(request->context, &fault));
    if (!lossy)
        return 0;
    salvaged->lossy = true;
    fault.fate = FATE_LOST;
    fault.detail = "saves, deletions, tags and rules that left no other trace are gone with it";
    return request->visit(request->context, &fault);
}

static uint64_t count_wrong_records(const struct check_summary *summary)
{
    return count_faults(summary, MEND_RECORDS) + count_faults(summary, MEND_AS_LAST_RESORT);
}

static int mend_records(struct store *store, const struct check_request *request)
{
    enum mending mending = MEND_RECORDS;
    for (unsigned pass = 0; pass < PASSES_MAX; pass++) {
        struct check_summary summary = {0};
        AUTO_AUDIT audit = {store,
                            request,
                            &summary,
                            history_new(store, NULL),
                            .mending = mending,
                            db_batch_new(store->db)};
        TRY(audit_records(&audit));
        if (audit.mends == 0 && mending == MEND_AS_LAST_RESORT)
            break;
        mending = audit.mends ? MEND_RECORDS : MEND_AS_LAST_RESORT;
    }
    return 0;
}

/* A rule would prune what a lost tag, or a lost later rule, had kept. */
static int suspend_rules(struct store *store, const struct check_request *request,
                         enum diagnosis cause)
{
    g_autoptr(GVariant) rules = NULL;
    TRY(rules_list(store, &rules));
    if (g_variant_n_children(rules) == 0 || store_is_follower(store))
        return 0;
    TRY(rules_set(store, &(struct rule){"**", KEEP_ALL}));
    struct fault fault = {FATE_LOST, cause, NULL, TIME_NEVER, TIME_NEVER};
    fault.detail = "a last rule now keeps everything; see to the tags, and set the rules again";
    return request->visit(request->context, &fault);
}

static int rebuild(struct store *store, const struct check_request *request)
{
    uint64_t unreadable;
    TRY(objects_rebuild(store->objects, request->progress, &unreadable));
    return store_reindex(store, g_get_num_processors(), request->progress);
}

int store_end_mending(struct store *store)
{
    TRY(store_sync(store));
    store->unmended = false;
    TRY(promises_recover(store));
    TRY(store_sync(store));
    return db_mark_mended(db_path(store->db));
}

static int mend_all(struct store *store, const struct check_request *request,
                    const struct check_summary *found, bool lossy)
{
    store->unmended = true;
    TRY(db_mark_unmended(db_path(store->db)));
    if (lossy || count_wrong_records(found) > found->faults[FAULT_ID_FLOOR])
        TRY(journal_break(store));
    if (found->floor)
        TRY(objects_raise_floor(store->objects, found->floor));
    TRY(mend_records(store, request));
    if (lossy || found->faults[FAULT_MALFORMED])
        TRY(suspend_rules(store, request, lossy ? FAULT_SALVAGED : FAULT_MALFORMED));
    TRY(rebuild(store, request));
    return store_end_mending(store);
}

int store_repair(struct store *store, const struct check_request *request,
                 struct check_summary *out)
{
    TIDYING(store);
    struct salvaged salvaged = {request};
    TRY(db_visit_salvaged(db_path(store->db), report_salvaged, &salvaged));
    TRY(audit_store(store, request, FATE_FOUND, out));

    bool needs_solitude =
        store->unmended || count_faults(out, MEND_BY_SALVAGE) || count_wrong_records(out);
    if (!needs_solitude && !count_faults(out, MEND_BY_REBUILDING) && !count_faults(out, MEND_NEVER))
        return 0;
    if (!needs_solitude)
        TRY(rebuild(store, request)); /* content may only lack the links of its deltas */
    else if (store->purpose == STORE_TO_REPAIR)
        TRY(mend_all(store, request, out, salvaged.lossy));
    return audit_store(store, request, FATE_REMAINS, out);
}
