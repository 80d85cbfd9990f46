/*
 * Answers `check`: (whether to rehash, whether to repair) -> a CHECK_FAULT_TYPE for each fault,
 * then END, then a CHECK_SUMMARY_TYPE.
 */
#include "fs/answer.h"

#include "lib/wire.h"
#include "store/check.h"

static int send_fault(void *call, const struct fault *fault)
{
    static const char *const fates[] = {"found", "lost", "remains"};
    const struct diagnosis_info *info = &diagnoses[fault->diagnosis];
    g_autofree char *text = g_strjoin(": ", info->text, fault->detail, NULL);
    return call_reply(call,
                      g_variant_new("(ssxx^ay^ay)", fates[fault->fate], info->name, fault->begin,
                                    fault->end, fault->path ? fault->path : "-", text));
}

int answer_check(struct call *call, GVariant *arguments)
{
    gboolean data, repair;
    g_variant_get(arguments, "(bb)", &data, &repair);
    call_settle(call);

    struct check_request request = {data, send_fault, call, &call->progress};
    struct check_summary summary;
    TRY((repair ? store_repair : store_check)(call->store, &request, &summary));

    uint64_t mendable = 0;
    for (enum diagnosis diagnosis = 0; diagnosis < DIAGNOSES; diagnosis++)
        if (diagnoses[diagnosis].mending != MEND_NEVER)
            mendable += summary.faults[diagnosis];
    TRY(call_send(call, FRAME_END, bytes_of_text("")));
    return call_reply(call, g_variant_new(CHECK_SUMMARY_TYPE, summary.entries, summary.objects,
                                          summary.unheld, mendable));
}
