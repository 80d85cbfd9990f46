/* Mount options, as they follow -o. */
#pragma once

#include "remote/agent.h"

struct options {
    bool show_past, read_only;
    struct agent_settings agent;
    char *for_fuse; /* those that libfuse or the kernel acts on, each followed by a comma */
};

/* `text` may be NULL. Clear `out`, also after a failure. */
int options_parse(const char *text, struct options *out);
void options_clear(struct options *options);
#define AUTO_OPTIONS __attribute__((cleanup(options_clear))) struct options
