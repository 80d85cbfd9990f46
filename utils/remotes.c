#include "utils/remotes.h"

#include "lib/wire.h"
#include "utils/command.h"
#include "utils/json.h"
#include "utils/remote_names.h"
#include "utils/terminal.h"

#include <unistd.h>

int remote_pack(const struct client *client, const struct address *address, GVariant **out)
{
    if (address_is_s3(address->name) && !client_trusted(client))
        return fail(-EPERM,
                    "another user has this store open, and would get your keys to %s; run "
                    "this as that user, or unmount it and use --store",
                    address->name);
    *out = address_pack(address);
    return 0;
}

struct status {
    const char *name, *endpoint, *region, *role, *error;
    gboolean continuous;
    int64_t until, behind;
};

static bool next_status(GVariantIter *list, struct status *out)
{
    return g_variant_iter_next(list, REMOTE_FORMAT_BORROWED, &out->name, &out->endpoint,
                               &out->region, &out->role, &out->continuous, &out->until,
                               &out->behind, &out->error);
}

static uint64_t seconds_behind(const struct status *status)
{
    return (uint64_t)(status->behind / SECOND + (status->behind % SECOND > 0));
}

static void append_json(GString *out, const struct status *status)
{
    g_string_append(out, out->str[out->len - 1] == '[' ? "{" : ",{");
    field_path(out, "remote", status->name);
    field_text(out, "endpoint", *status->endpoint ? status->endpoint : NULL);
    field_text(out, "role", status->role);
    field_key(out, "continuous");
    g_string_append(out, status->continuous ? "true" : "false");
    field_time(out, "until", status->until);
    field_number(out, "seconds_behind", seconds_behind(status));
    field_text(out, "error", *status->error ? status->error : NULL);
    g_string_append_c(out, '}');
}

static void append_lines(GString *out, const struct status *status)
{
    g_string_append(out, "Remote:   ");
    append_harmless(out, status->name);
    if (g_str_equal(status->role, "fenced"))
        g_string_append(out, ", taken over by another store");
    else if (!g_str_equal(status->role, "writer"))
        g_string_append_printf(out, ", of which this is a %s", status->role);
    else if (status->behind)
        g_string_append_printf(out, ", %" G_GUINT64_FORMAT " s behind", seconds_behind(status));
    else
        g_string_append(out, ", up to date");

    if (status->until != TIME_DAWN) {
        char until[TIME_TEXT_MAX];
        time_format(status->until, TIME_LOCAL, until);
        g_string_append_printf(out, "; both have the saves up to %s", until);
    }
    if (*status->error) {
        g_string_append(out, "\nError:    ");
        append_harmless(out, status->error);
    }
    g_string_append_c(out, '\n');
}

int remotes_describe(struct client *client, bool json, GString *out)
{
    g_autoptr(GVariant) reply = NULL;
    TRY(client_call(client, "remotes", NULL, REMOTES_TYPE, &reply));
    if (json) {
        field_key(out, "remotes");
        g_string_append_c(out, '[');
    }
    GVariantIter list;
    g_variant_iter_init(&list, reply);
    for (struct status status; next_status(&list, &status);)
        (json ? append_json : append_lines)(out, &status);
    g_string_append(out, json ? "]" : "");
    return 0;
}

int remotes_name_unreached(struct client *client)
{
    g_autoptr(GVariant) reply = NULL;
    TRY(client_call(client, "remotes", NULL, REMOTES_TYPE, &reply));
    GVariantIter list;
    g_variant_iter_init(&list, reply);
    for (struct status status; next_status(&list, &status);) {
        if (g_str_equal(status.role, "writer"))
            note("not reached until the next push: %s, and its replicas", status.name);
        else
            note("not reached: %s, which another store writes to", status.name);
    }
    return 0;
}

/* The endpoints at which the store knows a remote of that name. They point into `reply`. */
static GPtrArray *endpoints_of(GVariant *reply, const char *name)
{
    GPtrArray *endpoints = g_ptr_array_new();
    GVariantIter list;
    g_variant_iter_init(&list, reply);
    for (struct status status; next_status(&list, &status);)
        if (g_str_equal(status.name, name) &&
            !g_ptr_array_find_with_equal_func(endpoints, status.endpoint, g_str_equal, NULL))
            g_ptr_array_add(endpoints, (char *)status.endpoint);
    return endpoints;
}

static int forget_among(struct client *client, const char *name, GPtrArray *endpoints)
{
    if (endpoints->len == 0)
        return fail(-ENOENT, "%s is not a remote of this store; `pastfs status` lists them", name);
    AUTO(address) address = NULL;
    unsigned chosen = 0;
    if (endpoints->len > 1) {
        TRY(address_resolve(name, NULL, NULL, &address));
        if (!g_ptr_array_find_with_equal_func(endpoints, address->endpoint, g_str_equal, &chosen))
            return fail(-EINVAL,
                        "%s is on several servers, which `pastfs status --json` lists; name one "
                        "in AWS_ENDPOINT_URL",
                        name);
    }
    return client_call(client, "remote-forget",
                       g_variant_new("(^ay^ay)", name, endpoints->pdata[chosen]), NULL, NULL);
}

/* A directory that is named as `status` names it is not looked at, since its disk may hang. */
int remote_forget(struct client *client, const char *text)
{
    g_autoptr(GVariant) reply = NULL;
    g_autofree char *name = NULL;
    TRY(as_usage(address_parse(text, &name)));
    TRY(client_call(client, "remotes", NULL, REMOTES_TYPE, &reply));
    g_autoptr(GPtrArray) as_typed = endpoints_of(reply, name);
    if (as_typed->len > 0)
        return forget_among(client, name, as_typed);

    g_autofree char *resolved = NULL;
    TRY(remote_spell(text, NULL, NULL, &resolved));
    g_autoptr(GPtrArray) endpoints = endpoints_of(reply, resolved);
    return forget_among(client, resolved, endpoints);
}

/* The store's owner decides what it remembers, so nobody else's keys go where it points. */
static int find_again(const struct status *status, const char *store, struct address **out)
{
    struct stat owned;
    if (stat(store, &owned) == 0 && owned.st_uid == geteuid())
        return address_resolve(status->name, status->endpoint, status->region, out);
    if (status->continuous)
        return address_resolve(status->name, NULL, NULL, out);
    return fail(-EPERM, "only the store's owner can reach %s by way of it", status->name);
}

int remotes_offer(struct client *client, const char *store)
{
    g_autoptr(GVariant) reply = NULL;
    TRY(client_call(client, "remotes", NULL, REMOTES_TYPE, &reply));
    GVariantIter list;
    g_variant_iter_init(&list, reply);
    for (struct status status; next_status(&list, &status);) {
        AUTO(address) address = NULL;
        GVariant *packed;
        if (address_is_s3(status.name) && find_again(&status, store, &address) == 0 &&
            remote_pack(client, address, &packed) == 0)
            TRY(client_call(client, "remote-offer", packed, NULL, NULL));
    }
    return 0;
}

static int verify(struct client *client, const struct status *status, const char *store)
{
    AUTO(address) address = NULL;
    g_autoptr(GVariant) reply = NULL;
    uint64_t pieces, damaged;
    TRY(find_again(status, store, &address));
    GVariant *packed;
    TRY(remote_pack(client, address, &packed));
    TRY(client_call(client, "remote-verify", packed, "(tt)", &reply));
    g_variant_get(reply, "(tt)", &pieces, &damaged);
    if (damaged > 0)
        note("%s: sent again what was damaged", status->name);
    else if (isatty(STDERR_FILENO))
        note("%s: verified %" G_GUINT64_FORMAT " objects: no faults", status->name, pieces);
    return 0;
}

int remotes_verify(struct client *client, const char *store)
{
    g_autoptr(GVariant) reply = NULL;
    TRY(client_call(client, "remotes", NULL, REMOTES_TYPE, &reply));
    GVariantIter list;
    if (g_variant_iter_init(&list, reply) == 0)
        return fail(-ENOENT, "this store has no remote; `pastfs push` makes one");
    int exit_status = 0;
    for (struct status status; next_status(&list, &status);) {
        int result = verify(client, &status, store);
        if (result != 0) {
            note("%s", failure(result));
            exit_status = 1;
        }
    }
    return exit_status;
}
