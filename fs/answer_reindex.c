/* Answers `reindex`: the number of jobs -> nothing. */
#include "fs/answer.h"

#include "lib/wire.h"

int answer_reindex(struct call *call, GVariant *arguments)
{
    unsigned jobs = g_variant_get_uint32(arguments);
    if (jobs < 1 || jobs > JOBS_MAX)
        return fail(-EINVAL, "the number of jobs must be from 1 to %d", JOBS_MAX);
    return store_reindex(call->store, jobs, &call->progress);
}
