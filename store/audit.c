/* What every test of a record uses: reporting, and writing mends. */
#include "store/audit.h"

#include "store/content_check.h"

#include <inttypes.h>

const struct diagnosis_info diagnoses[DIAGNOSES] = {
#define DIAGNOSIS(id, name, mending, text) {name, mending, text},
#include "store/diagnoses.def"
#undef DIAGNOSIS
};

void audit_clear(struct audit *audit)
{
    g_clear_pointer(&audit->history, history_close);
    g_clear_pointer(&audit->content, content_check_free);
    g_clear_pointer(&audit->batch, db_batch_free);
    g_clear_pointer(&audit->dir_stretches, g_array_unref);
}

/* The path of a site at `fault->begin`. Cuts `fault->end` to where that path changes. */
static char *name_version(struct audit *audit, const struct site *site, struct fault *fault)
{
    if (site->dir == NO_DIR)
        return g_strdup(".");
    AUTO(stay) stay = NULL;
    if (stay_at(audit->history, site->dir, MIN(fault->begin, TIME_NEVER - 1), &stay) != 0)
        return g_strdup_printf("<inode %" PRIu64 ">/%s", site->dir, site->name);
    fault->end = MIN(fault->end, stay->to);
    return g_strconcat(stay->prefix, site->name, NULL);
}

static int tell(struct audit *audit, enum fate fate, enum diagnosis diagnosis,
                const struct site *site, const char *detail)
{
    g_autofree char *kept = g_strdup(detail); /* it may be a failure(), which a lookup replaces */
    struct fault fault = {fate, diagnosis, NULL, site ? site->begin : TIME_NEVER, .detail = kept};
    int64_t end = site ? site->end : TIME_NEVER;
    do {
        fault.end = end;
        g_autofree char *path = site ? name_version(audit, site, &fault) : NULL;
        fault.path = path;
        failure_clear();
        audit->summary->faults[diagnosis]++;
        TRY(audit->request->visit(audit->request->context, &fault));
        fault.begin = fault.end;
    } while (fault.begin < end);
    return 0;
}

int audit_report(struct audit *audit, enum diagnosis diagnosis, const struct site *site,
                 const char *detail)
{
    return audit->batch ? 0 : tell(audit, audit->fate, diagnosis, site, detail);
}

int audit_report_loss(struct audit *audit, enum diagnosis diagnosis, const struct site *site,
                      const char *detail)
{
    return tell(audit, FATE_LOST, diagnosis, site, detail);
}

int audit_commit(struct audit *audit)
{
    if (!audit->batch || db_batch_is_empty(audit->batch))
        return 0;
    audit->mends++;
    audit->place.inode = 0;
    g_clear_pointer(&audit->dir_stretches, g_array_unref);
    g_clear_pointer(&audit->history->cursor, db_cursor_free);
    g_hash_table_remove_all(audit->history->stays);
    g_clear_pointer(&audit->history->recent, stay_release);
    return db_write(audit->batch);
}

int audit_set_aside(struct audit *audit, enum db_family family, struct bytes key)
{
    AUTO(db_value) value = NULL;
    TRY(db_get(audit->store->db, NULL, family, key, &value));
    g_autofree uint8_t *buffer = g_malloc(KEY_MAX + key.size);
    struct writer aside = writer_of(buffer, KEY_MAX + key.size);
    key_of_time(&aside, KEY_SET_ASIDE, family, store_tick(audit->store));
    put_bytes(&aside, key);
    db_put(audit->batch, DB_HISTORY, written(&aside), db_value_bytes(value));
    db_delete(audit->batch, family, key);
    return 0;
}

void entry_move_to_lost(struct entry *entry)
{
    entry->dir = TOP_INODE;
    g_snprintf(entry->name, sizeof entry->name, "lost+found.%" PRIu64, entry->inode);
}

struct entry entry_of_inode(const struct inode *inode, uint64_t dir, const char *name,
                            int64_t begin)
{
    struct entry entry = {dir, .begin = begin, TIME_NEVER, inode->id, inode->serial, inode->state};
    entry.by.login_uid = NO_USER;
    g_strlcpy(entry.name, name, sizeof entry.name);
    return entry;
}
