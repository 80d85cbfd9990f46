/* Answers `status`: () -> STATUS_TYPE. */
#include "fs/answer.h"

#include "lib/wire.h"

#include <fts.h>
#include <unistd.h>

/* As du counts it. Files come and go meanwhile, so one that has gone counts for nothing. */
static int disk_used(const char *directory, uint64_t *out)
{
    char *roots[] = {(char *)directory, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return fail_errno("cannot read %s", directory);

    *out = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            *out += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
    fts_close(walk);
    return 0;
}

int answer_status(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    struct store_summary summary;
    struct statvfs room;
    uint64_t used = 0;

    call_settle(call);
    store_summarize(call->store, &summary);
    TRY(store_room(call->store, &room));
    TRY(disk_used(store_path(call->store), &used));
    return call_reply(call, g_variant_new(STATUS_TYPE, getpid(), summary.first_save,
                                          summary.last_save, summary.saves, summary.files,
                                          summary.directories, summary.live_bytes, used,
                                          (uint64_t)room.f_bavail * room.f_frsize));
}
