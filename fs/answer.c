/* What answers share: the frames of one call, and its way into history. */
#include "fs/answer.h"

#include "lib/paths.h"
#include "lib/wire.h"
#include "store/tree.h"

enum {
    ROWS_FRAME_SIZE = 64 << 10
};

int call_check(struct call *call)
{
    if (channel_deserted(call->channel))
        return fail(-ECANCELED, "the store was closed during this command");
    return 0;
}

int call_flush(struct call *call)
{
    TRY(call_check(call));
    if (call->rows->len == 0)
        return 0;
    int error = channel_send(call->channel, FRAME_ROWS, bytes_of_array(call->rows));
    g_byte_array_set_size(call->rows, 0);
    return error;
}

int call_row(void *context, const struct version *version)
{
    const struct row_sink *sink = context;
    struct call *call = sink->call;
    row_pack(call->rows, version, sink->details);
    return call->rows->len < ROWS_FRAME_SIZE ? 0 : call_flush(call);
}

int call_send(struct call *call, enum frame_type type, struct bytes body)
{
    TRY(call_flush(call));
    return channel_send(call->channel, type, body);
}

int call_reply(struct call *call, GVariant *value)
{
    g_autoptr(GVariant) held = g_variant_ref_sink(value);
    TRY(call_flush(call));
    return channel_send_value(call->channel, FRAME_VALUE, held);
}

int call_note(struct call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return call_send(call, FRAME_NOTE, bytes_of_text(text));
}

int call_receive(struct call *call, struct frame *out)
{
    TRY(channel_receive(call->channel, out));
    return frame_is_streamed(out) ? 0 : frame_unexpected(out);
}

void call_settle(struct call *call)
{
    if (call->mount)
        mount_settle(call->mount);
}

int call_open_history(struct call *call, int64_t until, struct history **out)
{
    /* A close that returns while we settle must not find its instant already answered. */
    until = MIN(until, store_now(call->store));
    call_settle(call);
    return history_open(call->store, until, out);
}

int call_note_gaps(struct call *call, uint64_t gaps)
{
    if (!gaps)
        return 0;
    return call_note(call, "this answer has gaps, where versions were pruned or purged");
}

/* How much of a path is live, in bytes, and the mode of what that is. */
static size_t live_part(struct store *store, const char *path, uint32_t *mode)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    struct inode inode = {.id = TOP_INODE};
    size_t size = 0;
    *mode = S_IFDIR;
    for (char **name = names; *name; name++) {
        if (strlen(*name) > NAME_MAX || tree_lookup(store, inode.id, *name, &inode) != 0)
            break;
        size += (size > 0) + strlen(*name);
        *mode = inode.state.mode;
    }
    return size;
}

#define NO_SUCH_PATH "nothing in this store's history has the path '%s'; "

static int require_path(struct store *store, struct history *history, const char *path)
{
    /* A new file is live before its first save puts it in history. */
    uint32_t mode;
    size_t live = live_part(store, path, &mode);
    bool known = !path[live];
    if (!known)
        TRY(history_knows(history, path, &known));
    if (known)
        return 0;
    if (S_ISLNK(mode))
        return fail(-ENOENT, NO_SUCH_PATH "'%.*s' is a symbolic link, so name what it leads to",
                    path, (int)live, path);
    if (strpbrk(path_name(path), "*?["))
        return fail(-ENOENT,
                    NO_SUCH_PATH "a shell's wildcard finds no deleted file, but --name GLOB does, "
                                 "in pastfs query and pastfs undo",
                    path);
    return fail(-ENOENT, NO_SUCH_PATH "to search by name, use pastfs query ..now --name GLOB",
                path);
}

int call_require_paths(struct call *call, struct history *history, char *const *paths)
{
    for (char *const *path = paths; *path; path++)
        TRY(require_path(call->store, history, *path));
    return 0;
}

int call_open_query(struct call *call, const struct query *query, struct history **out)
{
    TRY(call_open_history(call, query->window.last, out));
    return call_require_paths(call, *out, query->paths);
}
