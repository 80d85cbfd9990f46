/*
 * The client sends a remote's address and keys, since the daemon's environment is not its own.
 *
 * "push" ADDRESS: replies "(xttt)", the last instant that the remote has, and the events, objects
 * and bytes that were sent.
 * "clone" (ADDRESS, take over).
 * "remote-forget" (name, endpoint).
 * "remote-offer" ADDRESS: reads and repairs use it from now on.
 * "remote-verify" ADDRESS: notes the damage; replies "(tt)", the pieces and those repaired.
 * "remotes" (): replies REMOTES_TYPE.
 */
#include "fs/answer.h"
#include "lib/wire.h"
#include "remote/agent.h"

#include <unistd.h>

static int check_call(void *call)
{
    return call_check(call);
}

static int need_agent(const struct call *call)
{
    return call->agent ? 0 : -ENOSYS;
}

/* A directory would be read and written with the daemon's rights, not the client's. */
static int read_address(struct call *call, GVariant *value, struct address **out)
{
    TRY(need_agent(call));
    TRY(address_unpack(value, out));
    if (!address_is_s3((*out)->name) && call->who.uid != 0 && call->who.uid != geteuid())
        return fail(-EPERM, "root has this store open, and does not use a directory for another "
                            "user; run this as root, or mount the store yourself");
    return 0;
}

static struct errand errand_of(struct call *call, const struct address *address)
{
    return (struct errand){address, check_call, call, &call->progress};
}

static int64_t settle(struct call *call)
{
    int64_t limit = store_now(call->store);
    call_settle(call);
    return limit;
}

int answer_push(struct call *call, GVariant *arguments)
{
    AUTO(address) address = NULL;
    TRY(read_address(call, arguments, &address));
    struct errand errand = errand_of(call, address);
    struct pushed pushed;
    TRY(agent_push(call->agent, &errand, settle(call), &pushed));
    return call_reply(
        call, g_variant_new("(xttt)", pushed.until, pushed.events, pushed.objects, pushed.bytes));
}

int answer_clone(struct call *call, GVariant *arguments)
{
    g_autoptr(GVariant) value = NULL;
    gboolean take_over;
    AUTO(address) address = NULL;
    g_variant_get(arguments, "(@" ADDRESS_TYPE "b)", &value, &take_over);
    if (call->mount)
        return fail(-EBUSY, "%s is mounted; name a new store", store_path(call->store));
    TRY(read_address(call, value, &address));
    struct errand errand = errand_of(call, address);
    return agent_clone(call->agent, &errand, take_over);
}

int answer_remote_forget(struct call *call, GVariant *arguments)
{
    struct address address = {0};
    g_variant_get(arguments, "(^&ay^&ay)", &address.name, &address.endpoint);
    TRY(need_agent(call));
    struct errand errand = errand_of(call, &address);
    return agent_forget_remote(call->agent, &errand);
}

int answer_remote_offer(struct call *call, GVariant *arguments)
{
    AUTO(address) address = NULL;
    TRY(read_address(call, arguments, &address));
    agent_offer(call->agent, address);
    return 0;
}

static int tell_damage(void *call, const char *message)
{
    return call_note(call, "%s", message);
}

int answer_remote_verify(struct call *call, GVariant *arguments)
{
    AUTO(address) address = NULL;
    TRY(read_address(call, arguments, &address));
    struct errand errand = errand_of(call, address);
    struct verified verified;
    TRY(agent_verify(call->agent, &errand, settle(call), tell_damage, &verified));
    return call_reply(call, g_variant_new("(tt)", verified.pieces, verified.damaged));
}

static int add_status(void *list, const struct remote_status *status)
{
    static const char *const ROLE_NAMES[ROLES] = {"writer", "fenced", "clone", "replica"};
    g_variant_builder_add(list, REMOTE_FORMAT, status->name, status->endpoint, status->region,
                          ROLE_NAMES[status->role], status->continuous, status->until,
                          status->behind, status->error ?: "");
    return 0;
}

int answer_remotes(struct call *call, GVariant *arguments G_GNUC_UNUSED)
{
    g_auto(GVariantBuilder) list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(REMOTES_TYPE));
    TRY(need_agent(call));
    call_settle(call);
    TRY(agent_status(call->agent, add_status, &list));
    return call_reply(call, g_variant_builder_end(&list));
}
