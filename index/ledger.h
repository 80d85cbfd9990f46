/*
 * Finds the differences between two huge multisets of records, in bounded memory.
 *
 * Both are entered once, which only adds and subtracts hashes. If those do not cancel, both are
 * entered again, and the few records that may be to blame are sorted and paired off.
 */
#pragma once

#include "lib/base.h"

enum {
    LEDGER_RECORD_MAX = 512
};

struct ledger;

/* What does not fit in memory spills to `directory`. */
struct ledger *ledger_new(const char *directory);
void ledger_free(struct ledger *ledger);
DEFINE_AUTO(ledger, ledger_free)

int ledger_enter(struct ledger *ledger, struct bytes record, bool expected);

/* Ends the first round. Unless it returns true, enter everything again and then audit. */
bool ledger_balances(struct ledger *ledger);

typedef int ledger_visitor(void *context, struct bytes record, bool expected);

/* Visits each record that was expected more often than found, or the reverse. */
int ledger_audit(struct ledger *ledger, ledger_visitor *visit, void *context);
