#include "fs/control.h"

#include "fs/callers.h"
#include "lib/log.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PAUSE_MS = 10
};

struct control {
    const struct service *service;
    int listener;
    int ended; /* an eventfd, which a connection's thread signals as it ends */
    GQueue connections;
};

struct connection {
    const struct control *control;
    struct channel *channel;
    pthread_t thread;
    atomic_bool ended;
};

int control_open(const struct service *service, struct control **out)
{
    AUTO_FD ended = eventfd(0, EFD_CLOEXEC);
    if (ended < 0)
        return fail_errno("cannot listen for commands");
    int listener = channel_listen(store_path(service->store));
    if (listener < 0)
        return listener;

    *out = g_new(struct control, 1);
    **out = (struct control){service, listener, ended, G_QUEUE_INIT};
    ended = -1;
    return 0;
}

int control_check_user(const struct store *store, uid_t uid)
{
    if (uid != 0 && uid != store_owner(store))
        return fail(-EACCES, "%s and its history are only for its owner (uid %u) and root",
                    store_path(store), store_owner(store));
    return 0;
}

static int identify(const struct connection *connection, struct who *who)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(channel_fd(connection->channel), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return fail_errno("cannot tell who is calling");
    TRY(control_check_user(connection->control->service->store, peer.uid));
    *who = (struct who){peer.uid, login_uid_of((uint32_t)peer.pid), (uint32_t)peer.pid, "pastfs"};
    return 0;
}

static void *converse(void *context)
{
    struct connection *connection = context;
    const struct service *service = connection->control->service;
    struct channel *channel = connection->channel;
    struct who who;

    int refusal = identify(connection, &who);
    if (refusal)
        channel_send_status(channel, FRAME_STATUS, refusal);
    else if (channel_send_value(channel, FRAME_GREETING,
                                g_variant_new("(ub)", CHANNEL_PROTOCOL, !!service->mount)) == 0)
        answer_requests(service, channel, &who);

    connection->ended = true;
    eventfd_write(connection->control->ended, 1);
    return NULL;
}

/* The last frame is never waited for: a client that wants it has left room. */
static void dismiss(struct connection *connection, enum frame_type type, int outcome)
{
    fcntl(channel_fd(connection->channel), F_SETFL, O_NONBLOCK);
    channel_send_status(connection->channel, type, outcome);
    channel_free(connection->channel);
    g_free(connection);
}

void control_admit(struct control *control, struct channel *channel)
{
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){control, channel};

    int error = pthread_create(&connection->thread, NULL, converse, connection);
    if (error)
        dismiss(connection, FRAME_STATUS, fail(-EUSERS, "too many commands are running at once"));
    else
        g_queue_push_tail(&control->connections, connection);
}

static void accept_client(struct control *control)
{
    int fd = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        control_admit(control, channel_new(fd));
    else if (errno != EAGAIN)
        poll(NULL, 0, PAUSE_MS); /* out of descriptors, until some client leaves */
}

/* Dismisses the clients that have left. At one that ends the daemon, stops and returns false. */
static bool reap(struct control *control)
{
    eventfd_t count;
    eventfd_read(control->ended, &count);

    for (GList *link = control->connections.head, *next; link; link = next) {
        struct connection *connection = link->data;
        next = link->next;
        if (!connection->ended)
            continue;
        if (!control->service->mount && control->connections.length == 1)
            return false;
        pthread_join(connection->thread, NULL);
        g_queue_delete_link(&control->connections, link);
        dismiss(connection, FRAME_CLOSED, 0);
    }
    return true;
}

void control_serve(struct control *control, int stop_fd)
{
    enum {
        STOP,
        UNMOUNTED,
        CALLER,
        LEAVER
    };
    const struct mount *mount = control->service->mount;
    struct pollfd events[] = {
        [STOP] = {stop_fd, POLLIN},
        [UNMOUNTED] = {mount ? mount_ended_fd(mount) : -1, POLLIN},
        [CALLER] = {control->listener, POLLIN},
        [LEAVER] = {control->ended, POLLIN},
    };

    while (mount || control->connections.length > 0) {
        if (poll(events, G_N_ELEMENTS(events), -1) < 0)
            continue;
        if (events[STOP].revents || events[UNMOUNTED].revents)
            return;
        if (events[CALLER].revents)
            accept_client(control);
        if (events[LEAVER].revents && !reap(control))
            return;
    }
}

/* A thread that is stuck on a client that does not read is cut off; any other ends by itself. */
static void await_end(const struct control *control, struct connection *connection)
{
    struct pollfd room = {channel_fd(connection->channel), POLLOUT};
    struct pollfd ended = {control->ended, POLLIN};
    eventfd_t count;

    while (!connection->ended) {
        if (poll(&ended, 1, PAUSE_MS) > 0)
            eventfd_read(control->ended, &count);
        else if (poll(&room, 1, 0) == 0)
            shutdown(room.fd, SHUT_RDWR);
    }
    pthread_join(connection->thread, NULL);
}

void control_stop(struct control *control)
{
    g_autofree char *path =
        g_build_filename(store_path(control->service->store), CHANNEL_SOCKET, NULL);
    if (unlink(path) != 0)
        log_line(LOG_WARNING, "cannot remove %s: %s", path, strerror(errno));
    close(control->listener);

    for (GList *link = control->connections.head; link; link = link->next) {
        const struct connection *connection = link->data;
        shutdown(channel_fd(connection->channel), SHUT_RD);
    }
    for (GList *link = control->connections.head; link; link = link->next)
        await_end(control, link->data);
}

void control_close(struct control *control, int outcome)
{
    /* Failing to reach one client must not change what the next is told. */
    g_autofree char *message = g_strdup(outcome ? failure(outcome) : "");
    for (struct connection *connection; (connection = g_queue_pop_head(&control->connections));)
        dismiss(connection, FRAME_CLOSED, fail(outcome, "%s", message));
    close(control->ended);
    g_free(control);
}
