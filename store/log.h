/* The versions of one path over all time. */
#pragma once

#include "store/history.h"

struct log {
    const char *path; /* a directory stands for what is under it */
    bool follow;      /* also under its other paths, as store/lineage.h finds them */
    bool distinct;    /* leave out a version that has the content of the one before */
    bool details;
};

/* Visits the versions, ordered by begin and then path. */
int log_visit(struct history *history, const struct log *log, version_visitor *visit,
              void *context);
