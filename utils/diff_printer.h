/* Prints the answer to `diff` on standard output: as it is to a pipe, dressed on a terminal. */
#pragma once

#include "lib/wire.h"

struct diff_printer;

/* With `nul`, summaries end with NUL and nothing in them is escaped. */
struct diff_printer *diff_printer_new(enum diff_form form, bool nul);
void diff_printer_free(struct diff_printer *printer);
DEFINE_AUTO(diff_printer, diff_printer_free)

/* Takes the body of a DATA frame. */
int diff_printer_add(struct diff_printer *printer, struct bytes body);
int diff_printer_finish(struct diff_printer *printer);
