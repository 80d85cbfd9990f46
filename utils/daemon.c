#include "utils/daemon.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    CLIENT_FD = 3
};

/* The one beside this program, as in a build tree, or else the installed one. */
static char *daemon_program(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(self ? self : PKGLIBEXECDIR "/");
    g_autofree char *beside = g_build_filename(directory, "pastfsd", NULL);
    return access(beside, X_OK) == 0 ? g_steal_pointer(&beside)
                                     : g_strdup(PKGLIBEXECDIR "/pastfsd");
}

static void add_option(GPtrArray *argv, const char *name, const char *value)
{
    if (value)
        g_ptr_array_add(argv, g_strconcat(name, "=", value, NULL));
}

/* A job without a store only has its options checked. */
static char **daemon_arguments(const struct daemon_job *job, bool has_client)
{
    GPtrArray *argv = g_ptr_array_new();
    g_ptr_array_add(argv, daemon_program());
    add_option(argv, "--store", job->store);
    add_option(argv, "--mount", job->directory);
    add_option(argv, "--options", job->options);
    if (!job->store)
        g_ptr_array_add(argv, g_strdup("--check"));
    if (job->create)
        g_ptr_array_add(argv, g_strdup("--create"));
    if (job->mending)
        g_ptr_array_add(argv, g_strdup(job->mending));
    if (has_client)
        g_ptr_array_add(argv, g_strdup_printf("--client=%d", CLIENT_FD));
    g_ptr_array_add(argv, NULL);
    return (char **)g_ptr_array_free(argv, false);
}

static void leave_session(void *context G_GNUC_UNUSED)
{
    setsid();
}

int daemon_start(const struct daemon_job *job, struct channel **out)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno("cannot start the daemon");
    AUTO(channel) channel = channel_new(ends[0]);
    AUTO_FD theirs = ends[1];

    g_auto(GStrv) argv = daemon_arguments(job, true);
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)argv, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, leave_session, NULL,
            -1, -1, -1, &theirs, &(int){CLIENT_FD}, 1, NULL, NULL, NULL, NULL, &error))
        return fail(-ENOEXEC, "cannot start the daemon: %s", error->message);
    *out = g_steal_pointer(&channel);
    return 0;
}

int daemon_mount(const struct daemon_job *job)
{
    AUTO(channel) channel = NULL;
    TRY(daemon_start(job, &channel));
    return daemon_greeting(channel, NULL);
}

int daemon_become(const struct daemon_job *job)
{
    g_auto(GStrv) argv = daemon_arguments(job, false);
    execv(argv[0], argv);
    return fail_errno("cannot run %s", argv[0]);
}

int daemon_check_options(const char *options)
{
    AUTO(channel) channel = NULL;
    struct frame frame;
    TRY(daemon_start(&(struct daemon_job){.options = options}, &channel));
    TRY(channel_receive(channel, &frame));
    return frame_status(&frame);
}

int daemon_greeting(struct channel *channel, bool *mounted)
{
    struct frame frame;
    TRY(channel_receive(channel, &frame));
    if (frame.type == FRAME_STATUS)
        TRY(frame_status(&frame));
    if (frame.type != FRAME_GREETING)
        return frame_unexpected(&frame);

    g_autoptr(GVariant) greeting = NULL;
    TRY(frame_value(&frame, "(ub)", &greeting));
    uint32_t protocol;
    gboolean has_mount;
    g_variant_get(greeting, "(ub)", &protocol, &has_mount);
    if (protocol != CHANNEL_PROTOCOL)
        return fail(-EPROTO, "the store's daemon is of another release; unmount with "
                             "'fusermount3 -u' and mount again");
    if (mounted)
        *mounted = has_mount;
    return 0;
}
