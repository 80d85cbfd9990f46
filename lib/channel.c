#include "lib/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    HEADER_SIZE = 5,
    ERRNO_MAX = 4095
};

struct channel {
    int fd;
    GByteArray *body; /* of the last frame received */
};

struct channel *channel_new(int fd)
{
    struct channel *channel = g_new(struct channel, 1);
    *channel = (struct channel){fd, g_byte_array_sized_new(1)};
    return channel;
}

void channel_free(struct channel *channel)
{
    close(channel->fd);
    g_byte_array_unref(channel->body);
    g_free(channel);
}

int channel_fd(const struct channel *channel)
{
    return channel->fd;
}

/* Goes through a descriptor, because a store's path may be longer than an address can be. */
static struct sockaddr_un address_in(int directory)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" CHANNEL_SOCKET,
               directory);
    return address;
}

int channel_connect(const char *store, struct channel **out)
{
    AUTO_FD directory = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD fd = directory < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_in(directory);

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        if (errno == ENOENT || errno == ENOTDIR)
            errno = ECONNREFUSED;
        return fail_errno("cannot reach the daemon of %s", store);
    }
    *out = channel_new(fd);
    fd = -1;
    return 0;
}

int channel_listen(const char *store)
{
    AUTO_FD directory = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || (unlinkat(directory, CHANNEL_SOCKET, 0) != 0 && errno != ENOENT))
        return fail_errno("cannot replace the socket in %s", store);

    /* The daemon may be root's and the store another's. The store's own mode keeps others out. */
    AUTO_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = address_in(directory);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        fchmodat(directory, CHANNEL_SOCKET, 0666, AT_SYMLINK_NOFOLLOW) != 0 ||
        listen(fd, SOMAXCONN) != 0)
        return fail_errno("cannot listen for commands in %s", store);

    int listener = fd;
    fd = -1;
    return listener;
}

static int broken(void)
{
    if (errno == EPIPE || errno == ECONNRESET)
        return fail(-ECONNRESET, "the store was closed, or its daemon died, during this command");
    return fail_errno("the command channel failed");
}

int channel_send(struct channel *channel, enum frame_type type, struct bytes body)
{
    if (body.size > FRAME_SIZE_MAX)
        return fail(-EMSGSIZE, "a message of %zu bytes is past the limit of %d", body.size,
                    FRAME_SIZE_MAX);

    uint8_t header[HEADER_SIZE] = {body.size >> 24, body.size >> 16, body.size >> 8, body.size,
                                   type};
    struct iovec parts[] = {{header, sizeof header}, {(void *)body.data, body.size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};

    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(channel->fd, &message, MSG_NOSIGNAL));
        if (sent < 0)
            return broken();
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t step = MIN(part->iov_len, (size_t)sent);
            *part = (struct iovec){(char *)part->iov_base + step, part->iov_len - step};
            sent -= (ssize_t)step;
        }
    }
    return 0;
}

int channel_send_value(struct channel *channel, enum frame_type type, GVariant *value)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(value);
    return channel_send(channel, type,
                        bytes_of(g_variant_get_data(held), g_variant_get_size(held)));
}

int channel_send_status(struct channel *channel, enum frame_type type, int error)
{
    return channel_send_value(channel, type,
                              g_variant_new("(i^ay)", error, error ? failure(error) : ""));
}

static int receive_all(int fd, uint8_t *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + done, size - done));
        if (got == 0)
            errno = ECONNRESET;
        if (got <= 0)
            return broken();
        done += (size_t)got;
    }
    return 0;
}

int channel_receive(struct channel *channel, struct frame *out)
{
    uint8_t header[HEADER_SIZE];
    TRY(receive_all(channel->fd, header, sizeof header));

    uint32_t size;
    memcpy(&size, header, sizeof size);
    size = GUINT32_FROM_BE(size);
    if (size > FRAME_SIZE_MAX || header[sizeof size] >= FRAME_TYPES)
        return fail(-EPROTO, "a message on the command channel is malformed or too long");

    g_byte_array_set_size(channel->body, size);
    *out = (struct frame){header[sizeof size], bytes_of(channel->body->data, size)};
    return receive_all(channel->fd, channel->body->data, size);
}

static bool happens(struct channel *channel, short events, int wait_ms)
{
    struct pollfd watch = {.fd = channel->fd, .events = events};
    return TEMP_FAILURE_RETRY(poll(&watch, 1, wait_ms)) > 0;
}

bool channel_ready(struct channel *channel, int wait_ms)
{
    return happens(channel, POLLIN, wait_ms);
}

bool channel_deserted(struct channel *channel)
{
    return happens(channel, POLLRDHUP, 0);
}

int frame_value(const struct frame *frame, const char *type, GVariant **out)
{
    g_autoptr(GBytes) copy = g_bytes_new(frame->body.data, frame->body.size);
    g_autoptr(GVariant) value =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), copy, false));
    if (!g_variant_is_normal_form(value))
        return frame_unexpected(frame);
    *out = g_steal_pointer(&value);
    return 0;
}

int frame_status(const struct frame *frame)
{
    g_autoptr(GVariant) value = NULL;
    TRY(frame_value(frame, "(iay)", &value));

    int error;
    const char *message;
    g_variant_get(value, "(i^&ay)", &error, &message);
    if (error > 0 || error < -ERRNO_MAX)
        return frame_unexpected(frame);
    return error ? fail(error, "%s", message) : 0;
}

int frame_unexpected(const struct frame *frame)
{
    return fail(-EPROTO, "a message of type %d on the command channel is malformed or out of turn",
                frame->type);
}
