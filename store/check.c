/* A whole check: the records and the content that they name, what else is stored, and the index. */
#include "lib/db_scan.h"
#include "store/audit.h"
#include "store/content_check.h"
#include "store/object_record.h"
#include "store/reclaim.h"

enum {
    REPORT_EVERY = 256,
    RECALLED_MAX = 1 << 16,
};

static int test_content(struct audit *audit, const struct site *site, enum diagnosis diagnosis,
                        const struct content *content)
{
    int error = content_check(audit->content, content);
    if (error != -EIO)
        return error;
    return site ? audit_report(audit, diagnosis, site, failure(error)) : 0;
}

int audit_state(struct audit *audit, const struct site *site, const struct state *state)
{
    if (!audit->content)
        return 0;
    TRY(test_content(audit, site, FAULT_CONTENT, &state->content));
    return test_content(audit, site, FAULT_XATTRS, &state->xattrs);
}

static int take_object(void *context, struct bytes key, struct bytes value G_GNUC_UNUSED)
{
    struct audit *audit = context;
    struct check_summary *summary = audit->summary;
    uint64_t id = object_key_id(key);
    if (id == 0 || key.size != object_key(id).size)
        return 0;
    summary->unheld += !content_check_has_seen(audit->content, id);
    if (++summary->objects % REPORT_EVERY != 0)
        return 0;
    return progress_report(audit->request->progress, "counting objects", summary->objects, 0);
}

static int take_any(void *context, struct bytes key G_GNUC_UNUSED, struct bytes value G_GNUC_UNUSED)
{
    struct audit *audit = context;
    if (++audit->records % REPORT_EVERY != 0)
        return 0;
    return progress_report(audit->request->progress, "checking records", audit->records, 0);
}

static int stumble(void *audit, struct bytes key G_GNUC_UNUSED, const char *cause)
{
    return audit_report(audit, FAULT_UNREADABLE, NULL, cause);
}

/* Damage to what nothing needs still matters: a compaction that meets it stops all writing. */
static int read_the_rest(struct audit *audit)
{
    for (enum db_family family = DB_UPDATES; family < DB_FAMILIES; family++) {
        struct db_scan scan = {audit->store->db,
                               audit->history->snapshot,
                               family,
                               bytes_of_text(""),
                               family == DB_OBJECTS ? take_object : take_any,
                               stumble,
                               audit};
        TRY(db_scan(&scan, scan.prefix));
    }
    audit->summary->floor = content_check_floor(audit->content);
    return audit->summary->floor ? audit_report(audit, FAULT_ID_FLOOR, NULL, NULL) : 0;
}

struct index_audit {
    struct audit *audit;
    GHashTable *recalled; /* an interval is in many lists, and is reported once */
    interval_visitor *visit;
    void *context;
};

static int relay_interval(void *context, struct bytes key, struct bytes value)
{
    const struct index_audit *relay = context;
    struct interval interval;
    struct entry entry;
    struct place place;
    if (key.data[0] == KEY_PLACE) {
        if (place_decode(key, value, &place) != 0 || !place.directory)
            return 0;
        interval = place_interval(&place);
    } else {
        if (entry_decode(key, value, &entry) != 0 || !entry_is_indexed(&entry))
            return 0;
        interval = entry_interval(&entry);
    }
    return relay->visit(relay->context, &interval);
}

/* Passes over what cannot be read, for which the index then names the versions. */
static int read_intervals(void *source, interval_visitor *visit, void *context)
{
    static const uint8_t kinds[] = {KEY_ENDED_ENTRY, KEY_PLACE, KEY_OPEN_ENTRY};
    struct audit *audit = source;
    struct index_audit relay = {.visit = visit, .context = context};
    for (const uint8_t *kind = kinds; kind < kinds + sizeof kinds; kind++) {
        struct db_scan scan = {audit->store->db,
                               audit->history->snapshot,
                               *kind == KEY_OPEN_ENTRY ? DB_TREE : DB_HISTORY,
                               bytes_of(kind, 1),
                               relay_interval,
                               .context = &relay};
        TRY(db_scan(&scan, scan.prefix));
    }
    return 0;
}

static int take_index_fault(void *context, const struct index_fault *fault)
{
    struct index_audit *index = context;
    const struct interval *row = fault->interval;
    g_autofree char *name = row ? g_strndup((const char *)row->name.data, row->name.size) : NULL;
    struct site site = {0};
    if (row)
        site = (struct site){interval_dir(row), name, row->begin, row->end};

    if (g_hash_table_size(index->recalled) >= RECALLED_MAX)
        g_hash_table_remove_all(index->recalled);
    if (!g_hash_table_add(index->recalled,
                          g_strdup_printf("%d %" PRIu64 " %" PRId64 " %s", fault->kind, site.dir,
                                          site.begin, row ? name : fault->where)))
        return 0;
    if (!row)
        return audit_report(index->audit, FAULT_INDEX_DAMAGED, NULL, fault->where);
    return audit_report(index->audit,
                        fault->kind == INDEX_LACKS ? FAULT_INDEX_LACKS : FAULT_INDEX_INVENTS, &site,
                        fault->where);
}

static int test_index(struct audit *audit)
{
    g_autoptr(GHashTable) recalled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return index_verify(audit->store->index, audit->history->snapshot, read_intervals, audit,
                        take_index_fault, &(struct index_audit){audit, recalled},
                        audit->request->progress);
}

int audit_store(struct store *store, const struct check_request *request, enum fate fate,
                struct check_summary *out)
{
    *out = (struct check_summary){0};
    AUTO_AUDIT audit = {store, request, out, .fate = fate};
    audit.content = content_check_new(store->objects, request->data);
    content_check_watch(audit.content, request->progress);
    if (fate == FATE_REMAINS)
        content_check_heal(audit.content);
    {
        LOCKED(&store->lock);
        audit.history = history_new(store, db_snapshot_new(store->db));
    }
    TRY(audit_records(&audit));
    TRY(read_the_rest(&audit));
    g_clear_pointer(&audit.content, content_check_free);
    return test_index(&audit);
}

int store_check(struct store *store, const struct check_request *request, struct check_summary *out)
{
    TIDYING(store); /* a purge would take the snapshot away */
    return audit_store(store, request, FATE_FOUND, out);
}
