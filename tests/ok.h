/* Ends a test with the message of a call that has failed. */
#pragma once

#include "lib/base.h"

#define OK(call)                                                                                   \
    do {                                                                                           \
        int ok_result = (call);                                                                    \
        if (ok_result != 0)                                                                        \
            g_error("%s: %s: %s", G_STRLOC, #call, failure(ok_result));                            \
    } while (0)
