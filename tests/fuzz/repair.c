/*
 * Damages the records of a small store, reads it, and repairs it. Only lost content may remain.
 *
 * Each three bytes of an input pick a record, a byte of its value, and what to add to that. Adding
 * nothing deletes the record.
 */
#include "lib/db_scan.h"
#include "store/check.h"
#include "store/private.h"
#include "tests/fuzz/sample.h"
#include "tests/fuzz/target.h"

enum {
    HARM_SIZE = 3,
    RECORDS_MAX = 128,
};

struct damaging {
    struct bytes harms;
    struct db_batch *batch;
    enum db_family family;
    unsigned records;
};

static int damage_record(void *context, struct bytes key, struct bytes value)
{
    struct damaging *damaging = context;
    g_autofree uint8_t *copy = g_memdup2(value.data, value.size);
    for (size_t i = 0; i + HARM_SIZE <= damaging->harms.size; i += HARM_SIZE) {
        const uint8_t *harm = damaging->harms.data + i;
        if (harm[0] % RECORDS_MAX != damaging->records)
            continue;
        if (harm[2] == 0 || value.size == 0) {
            db_delete(damaging->batch, damaging->family, key);
        } else {
            copy[harm[1] % value.size] += harm[2];
            db_put(damaging->batch, damaging->family, key, bytes_of(copy, value.size));
        }
    }
    damaging->records++;
    return 0;
}

static void damage(struct store *store, struct bytes harms)
{
    AUTO(db_batch) batch = db_batch_new(store->db);
    struct damaging damaging = {harms, batch};
    for (; damaging.family < DB_FAMILIES; damaging.family++) {
        struct db_scan scan = {store->db,         NULL,          damaging.family,
                               bytes_of_text(""), damage_record, .context = &damaging};
        g_assert_cmpint(db_scan(&scan, scan.prefix), ==, 0);
    }
    g_assert_cmpuint(damaging.records, <=, RECORDS_MAX);
    g_assert_cmpint(db_write(batch), ==, 0);
}

static int refuse_remaining(void *context G_GNUC_UNUSED, const struct fault *fault)
{
    const struct diagnosis_info *info = &diagnoses[fault->diagnosis];
    if (fault->fate == FATE_REMAINS && info->mending != MEND_NEVER)
        g_error("%s remains at %s: %s", info->name, fault->path ?: "-", fault->detail ?: "-");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct store *store = sample_filled();
    g_autofree char *path = g_strdup(store_path(store));
    g_assert_cmpint(store_reindex(store, 1, NULL), ==, 0);
    damage(store, bytes_of(data, size));
    sample_read(store);
    store->unmended = true; /* so that closing writes nothing over the damage */
    store_close(store);

    struct check_request request = {true, refuse_remaining};
    int error = store_open_for(path, STORE_TO_REPAIR, &store)
                    ?: store_repair(store, &request, &(struct check_summary){0});
    if (error)
        g_error("the repair failed: %s", failure(error));
    sample_read(store);
    sample_remove(store);
    return 0;
}
