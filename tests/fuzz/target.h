/* What a target gives libFuzzer. */
#pragma once

#include "lib/base.h"

/* Tries one input, aborts if anything is amiss, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
