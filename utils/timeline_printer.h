/* Prints a timeline on standard output: as rows, or on a terminal as a chart. */
#pragma once

#include "lib/steps.h"

/* `counts` is an array of STEP_TYPE. */
int timeline_print(const struct steps *steps, GVariant *counts, bool json);
