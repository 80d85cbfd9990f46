#include "index/ledger.h"

#include "lib/codec.h"
#include "lib/sorter.h"

enum {
    BUCKETS = 1 << 16,
    SORT_MEMORY = 32 << 20,
};

struct ledger {
    bool second_round;
    struct sorter *suspects; /* each as a string, and then whether it was expected */
    uint64_t sums[BUCKETS];
};

struct ledger *ledger_new(const char *directory)
{
    struct ledger *ledger = g_new0(struct ledger, 1);
    ledger->suspects = sorter_new(directory, SORT_MEMORY);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    sorter_free(ledger->suspects);
    g_free(ledger);
}

static uint64_t stir(uint64_t hash)
{
    hash *= UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t hash_of(struct bytes record)
{
    uint64_t hash = record.size;
    for (size_t at = 0; at < record.size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, record.data + at, MIN(sizeof word, record.size - at));
        hash = stir(stir(hash) ^ word);
    }
    return stir(hash);
}

int ledger_enter(struct ledger *ledger, struct bytes record, bool expected)
{
    uint64_t hash = hash_of(record), *sum = &ledger->sums[hash % BUCKETS];
    if (!ledger->second_round)
        *sum += expected ? hash : 0 - hash;
    if (!ledger->second_round || *sum == 0)
        return 0;
    WRITER(suspect, VARINT_MAX + LEDGER_RECORD_MAX + 1);
    put_string(&suspect, record);
    put_u8(&suspect, expected);
    return sorter_add(ledger->suspects, 0, written(&suspect));
}

bool ledger_balances(struct ledger *ledger)
{
    ledger->second_round = true;
    for (size_t i = 0; i < BUCKETS; i++)
        if (ledger->sums[i] != 0)
            return false;
    return true;
}

int ledger_audit(struct ledger *ledger, ledger_visitor *visit, void *context)
{
    TRY(sorter_rewind(ledger->suspects));
    WRITER(current, LEDGER_RECORD_MAX);
    for (int64_t owed = 0;;) {
        int64_t time;
        struct bytes suspect = {0};
        int more = sorter_next(ledger->suspects, &time, &suspect);
        TRY(MIN(more, 0));
        struct reader in = reader_of(suspect);
        struct bytes record = get_string(&in);
        if (!more || bytes_compare(record, written(&current)) != 0) {
            if (owed != 0)
                TRY(visit(context, written(&current), owed > 0));
            if (!more)
                return 0;
            owed = 0;
            current.at = current.start;
            put_bytes(&current, record);
        }
        owed += get_u8(&in) ? 1 : -1;
    }
}
