/*
 * pastfsd holds a store open, serves commands, and usually has the store mounted. `pastfs` starts
 * it, and has already checked and resolved the paths.
 *
 * With --client it is in the background. That connection then hears a greeting once all is ready,
 * or else the reason why not, by which time whatever the attempt made has been removed.
 */
#include "fs/control.h"
#include "fs/options.h"
#include "lib/log.h"
#include "lib/profiles.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long to wait for a store: while another daemon serves it; while one opens or closes it. */
#define PATIENCE_SERVING (3 * SECOND)
#define PATIENCE_CLOSING (120 * SECOND)

enum {
    RETRY_MS = 5,
    WALK_FDS = 16
};

struct daemon {
    char *path, *directory, *options;
    gboolean create, only_check, to_reindex, to_repair;
    struct channel *client; /* who started it, until the control takes that over */
    int signals;

    struct service service;
    struct control *control;
    GPtrArray *made;   /* directories, outermost first */
    bool store_is_new; /* and holds nothing */
};

static int parse_arguments(struct daemon *daemon, int argc, char **argv)
{
    int client = -1;
    const GOptionEntry entries[] = {
        {"store", 0, 0, G_OPTION_ARG_FILENAME, &daemon->path, "The store to open", "STORE"},
        {"create", 0, 0, G_OPTION_ARG_NONE, &daemon->create, "Create it if it is missing"},
        {"mount", 0, 0, G_OPTION_ARG_FILENAME, &daemon->directory, "Mount it here", "DIR"},
        {"options", 0, 0, G_OPTION_ARG_FILENAME, &daemon->options, "With these options", "OPTS"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &daemon->only_check, "Only check the options"},
        {"reindex", 0, 0, G_OPTION_ARG_NONE, &daemon->to_reindex, "Salvage a damaged index"},
        {"repair", 0, 0, G_OPTION_ARG_NONE, &daemon->to_repair, "Salvage all that is damaged"},
        {"client", 0, 0, G_OPTION_ARG_INT, &client, "The first client's socket", "FD"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- started by pastfs, not by hand");
    g_option_context_add_main_entries(context, entries, NULL);

    if (!g_option_context_parse(context, &argc, &argv, NULL) || argc > 1 ||
        !(daemon->path || daemon->only_check))
        return fail(-EUSAGE, "pastfsd is started by pastfs; see 'pastfs mount --help'");
    if (client >= 0) {
        fcntl(client, F_SETFD, FD_CLOEXEC);
        daemon->client = channel_new(client);
    }
    return 0;
}

/* Comes before any thread starts, so that each inherits the blocked signals. */
static int prepare_process(struct daemon *daemon)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    profiles_anchor();
    daemon->signals = signalfd(-1, &stops, SFD_CLOEXEC);
    return daemon->signals < 0 || chdir("/") != 0 ? fail_errno("cannot start the daemon") : 0;
}

static int make_directory(const char *path, GPtrArray *made)
{
    if (access(path, F_OK) == 0)
        return 0;
    g_autofree char *parent = g_path_get_dirname(path);
    TRY(make_directory(parent, made));
    if (mkdir(path, ACCESSPERMS) != 0)
        return fail_errno("cannot create %s", path);
    g_ptr_array_add(made, g_strdup(path));
    return 0;
}

static bool is_served(const char *store)
{
    AUTO(channel) channel = NULL;
    return channel_connect(store, &channel) == 0;
}

static int open_once(struct daemon *daemon)
{
    struct store **store = &daemon->service.store;
    if (!daemon->to_repair && !daemon->to_reindex)
        return store_open(daemon->path, daemon->create, store);
    return store_open_for(daemon->path, daemon->to_repair ? STORE_TO_REPAIR : STORE_TO_REINDEX,
                          store);
}

/* Waits out a daemon that is about to let go. -EAGAIN sends a command to one that is not. */
static int open_patiently(struct daemon *daemon)
{
    struct pollfd stops[] = {{daemon->signals, POLLIN},
                             {daemon->client ? channel_fd(daemon->client) : -1, POLLIN}};
    int64_t start = clock_steady();

    do {
        int error = open_once(daemon);
        if (error != -EBUSY)
            return error;

        bool served = is_served(daemon->path);
        if (served && !daemon->directory)
            return -EAGAIN;
        if (clock_steady() - start > (served ? PATIENCE_SERVING : PATIENCE_CLOSING))
            break;
    } while (poll(stops, G_N_ELEMENTS(stops), RETRY_MS) <= 0);

    return fail(-EBUSY,
                "the store %s is in use; unmount it, or let the command that uses it finish",
                daemon->path);
}

static int open_store(struct daemon *daemon)
{
    g_autoptr(GDir) before = g_dir_open(daemon->path, 0, NULL);
    bool missing = !g_file_test(daemon->path, G_FILE_TEST_EXISTS);
    bool empty = missing || (before && !g_dir_read_name(before));

    /* Root may open another's store, whose owner must be able to read what that leaves. */
    umask(S_IWGRP | S_IWOTH);
    TRY(open_patiently(daemon));

    struct store_summary summary;
    store_summarize(daemon->service.store, &summary);
    daemon->store_is_new = empty && summary.saves == 0 && summary.directories == 0;
    if (missing)
        g_ptr_array_add(daemon->made, g_strdup(daemon->path));
    return control_check_user(daemon->service.store, geteuid());
}

/* A new replica has much to fetch, which ends if the daemon is stopped or its starter leaves. */
static int check_wanted(void *context)
{
    const struct daemon *daemon = context;
    struct pollfd stops[] = {{daemon->signals, POLLIN},
                             {daemon->client ? channel_fd(daemon->client) : -1, POLLIN}};
    return poll(stops, G_N_ELEMENTS(stops), 0) > 0 ? -ECANCELED : 0;
}

static int open_agent(struct daemon *daemon)
{
    AUTO_OPTIONS options;
    TRY(options_parse(daemon->options, &options));
    return agent_open(daemon->service.store, &options.agent,
                      (struct patience){.check = check_wanted, .context = daemon},
                      &daemon->service.agent);
}

static int start(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    TRY(prepare_process(daemon));
    if (daemon->directory)
        TRY(make_directory(daemon->directory, daemon->made));
    TRY(open_store(daemon));
    TRY(open_agent(daemon));
    TRY(control_open(service, &daemon->control));
    if (!daemon->directory)
        return 0;
    TRY(mount_start(service->store, daemon->directory, daemon->options, &service->mount));
    struct agent_hooks hooks = mount_hooks(service->mount);
    agent_start(service->agent, &hooks);
    return 0;
}

/* Returns the first failure, with its message, having gone through every step. */
static int stop(struct daemon *daemon, int error)
{
    g_autofree char *message = error ? g_strdup(failure(error)) : NULL;
    if (daemon->service.agent)
        agent_stop(daemon->service.agent);
    if (daemon->control)
        control_stop(daemon->control);

    failure_clear();
    int unmounting = daemon->service.mount ? mount_stop(daemon->service.mount) : 0;
    if (unmounting && !error) {
        error = unmounting;
        message = g_strconcat("files that were open could not be saved: ", failure(error), NULL);
    }
    g_clear_pointer(&daemon->service.agent, agent_close);
    int closing = daemon->service.store ? store_close(daemon->service.store) : 0;
    if (closing && !error) {
        error = closing;
        message = g_strconcat("the store did not close cleanly: ", failure(error), NULL);
    }
    return error ? fail(error, "%s", message) : 0;
}

static int remove_inside(const char *path, const struct stat *status G_GNUC_UNUSED,
                         int kind G_GNUC_UNUSED, struct FTW *walk)
{
    return walk->level > 0 ? remove(path) : 0;
}

static void remove_what_was_made(const struct daemon *daemon)
{
    /* This is the store's own lock: another daemon may have been waiting to open it. */
    AUTO_FD lock = daemon->store_is_new ? open(daemon->path, O_RDONLY | O_CLOEXEC) : -1;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        nftw(daemon->path, remove_inside, WALK_FDS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    for (unsigned i = daemon->made->len; i-- > 0;)
        rmdir(daemon->made->pdata[i]);
}

/* Whoever reads the starting command's output waits until every copy of it is closed. */
static void leave_terminal(void)
{
    AUTO_FD nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    log_to_syslog();
    dup2(nothing, STDERR_FILENO);
}

static void report(struct daemon *daemon, int outcome)
{
    if (daemon->client)
        channel_send_status(daemon->client, FRAME_STATUS, outcome);
    else if (outcome)
        log_line(LOG_ERR, "%s", failure(outcome));
}

static int run(struct daemon *daemon)
{
    if (mount_check_options(daemon->options) != 0)
        return fail(-EUSAGE, "%s", failure(-EINVAL));
    if (daemon->only_check)
        return 0;

    int error = start(daemon);
    if (error) {
        error = stop(daemon, error);
        remove_what_was_made(daemon);
        return error;
    }
    bool logged = daemon->client && daemon->directory;
    if (daemon->client) {
        leave_terminal();
        control_admit(daemon->control, g_steal_pointer(&daemon->client));
    }
    if (logged)
        log_line(LOG_INFO, "mounted %s on %s", daemon->path, daemon->directory);
    control_serve(daemon->control, daemon->signals);

    /* A clone that got nothing leaves nothing. */
    struct store *store = daemon->service.store;
    bool in_vain = store_is_follower(store) && follower_position(store).events == 0;
    error = stop(daemon, 0);
    if (in_vain)
        remove_what_was_made(daemon);
    if (logged && !error)
        log_line(LOG_INFO, "unmounted %s and closed %s", daemon->directory, daemon->path);
    return error;
}

int main(int argc, char **argv)
{
    static struct daemon daemon;
    daemon.made = g_ptr_array_new_with_free_func(g_free);

    int outcome = parse_arguments(&daemon, argc, argv);
    if (!outcome)
        outcome = run(&daemon);
    report(&daemon, outcome);
    if (daemon.control)
        control_close(daemon.control, outcome);
    return outcome == -EUSAGE ? 2 : outcome != 0;
}
