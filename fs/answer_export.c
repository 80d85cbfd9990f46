/*
 * Answers `export`: (a path, a time or TIME_NEVER for now) -> DATA frames of the steps in
 * lib/import_step.h, which describe one directory or one file, and then "t", the number of paths
 * that could not be given. Each of those has had a note.
 *
 * Unlike in an import, LEAVE has the directory's state and attributes, and ENTER only its name; and
 * a file that is damaged ends with REMOVE in place of PUT.
 */
#include "fs/answer.h"
#include "lib/import_step.h"
#include "lib/paths.h"
#include "lib/sorter.h"
#include "lib/wire.h"
#include "lib/xattrs.h"
#include "store/draft.h"
#include "store/id_set.h"
#include "store/query.h"

#include <unistd.h>

enum {
    SORT_MEMORY = 32 << 20,
    FRAME_SIZE = 128 << 10,
    READ_SIZE = 256 << 10,
};

/* What is sorted. */
struct item {
    uint64_t inode;
    struct state state;
};

/* A directory that was entered and not yet left. */
struct level {
    struct holder holder;
    struct state state;
};

struct outflow {
    struct call *call;
    struct history *history;
    const char *root;
    int64_t time;
    struct sorter *items;
    GByteArray *record, *steps;
    GArray *levels;
    struct id_set *sent; /* the files with several names */
    uint8_t *buffer;
    uint64_t total, missing;
};

static int flush(struct outflow *flow)
{
    int result = call_send(flow->call, FRAME_DATA, bytes_of_array(flow->steps));
    g_byte_array_set_size(flow->steps, 0);
    return result;
}

static int send_step(struct outflow *flow, const struct step *step)
{
    step_pack(flow->steps, step);
    return flow->steps->len < FRAME_SIZE ? 0 : flush(flow);
}

static int send_state(struct outflow *flow, enum step_kind kind, const struct state *state,
                      uint64_t number)
{
    g_autoptr(GBytes) xattrs = NULL;
    struct step step = {kind, .number = number, .state = *state};
    if (state->xattrs.size) {
        TRY(content_load(store_objects(flow->call->store), &state->xattrs, &xattrs));
        step.data = bytes_of_block(xattrs);
    }
    return send_step(flow, &step);
}

static int send_range(struct outflow *flow, struct draft *draft, uint64_t offset, uint64_t end)
{
    while (offset < end) {
        ssize_t size = draft_read(draft, offset, flow->buffer, MIN(end - offset, READ_SIZE));
        if (size <= 0)
            return size ? (int)size : -EIO;
        TRY(send_step(flow, &(struct step){STEP_DATA, .number = offset,
                                           .data = bytes_of(flow->buffer, (size_t)size)}));
        offset += (uint64_t)size;
    }
    return 0;
}

static int send_content(struct outflow *flow, const struct state *state)
{
    const struct content *content = &state->content;
    AUTO(draft) draft = draft_new(store_objects(flow->call->store), content);
    if (content->filled == content->size || !S_ISREG(state->mode))
        return send_range(flow, draft, 0, content->size);

    for (int64_t hole = 0;;) {
        int64_t data = draft_seek(draft, (uint64_t)hole, SEEK_DATA);
        if (data < 0)
            return data == -ENXIO ? 0 : (int)data;
        hole = draft_seek(draft, (uint64_t)data, SEEK_HOLE);
        TRY(hole < 0 ? (int)hole : send_range(flow, draft, (uint64_t)data, (uint64_t)hole));
    }
}

static int note_missing(struct outflow *flow, const char *path, const char *why)
{
    flow->missing++;
    return call_note(flow->call, "not exported: %s: %s", path, why);
}

static int send_file(struct outflow *flow, const char *path, const struct item *item)
{
    const char *name = path_name(path);
    if (id_set_has(flow->sent, item->inode))
        return send_step(flow, &(struct step){STEP_LINK, name, .number = item->inode});

    uint32_t links = 1;
    if (flow->levels->len)
        TRY(history_links(flow->history, item->inode, flow->time, &links));
    TRY(send_step(flow, &(struct step){STEP_OPEN, name, .state = item->state}));
    int result = send_content(flow, &item->state);
    if (result == 0)
        result = send_state(flow, STEP_PUT, &item->state, links > 1 ? item->inode : 0);
    if (result == 0 && links > 1)
        id_set_add(flow->sent, item->inode);
    if (result != -EIO)
        return result;
    TRY(note_missing(flow, path, failure(result)));
    return send_step(flow, &(struct step){STEP_REMOVE});
}

static struct level *innermost(const struct outflow *flow)
{
    return &g_array_index(flow->levels, struct level, flow->levels->len - 1);
}

static int leave_down_to(struct outflow *flow, size_t depth)
{
    for (; flow->levels->len > depth; flow->levels->len--)
        TRY(send_state(flow, STEP_LEAVE, &innermost(flow)->state, 0));
    return 0;
}

static int enter(struct outflow *flow, const char *name)
{
    /* A query does not give the mtime that a directory had at an instant. */
    struct version version;
    struct level level;
    TRY(history_child(flow->history, &innermost(flow)->holder, name, flow->time, &version,
                      &level.holder));
    level.state = version.state;
    g_array_append_val(flow->levels, level);
    return send_step(flow, &(struct step){STEP_ENTER, name});
}

/* A record is the path with NULs for slashes, to sort as a walk goes; two NULs; the item. */
static int add_item(void *context, const struct version *version)
{
    struct outflow *flow = context;
    if (!*path_below(flow->root, version->path))
        return 0;
    GByteArray *record = g_byte_array_set_size(flow->record, 0);
    append_bytes(record, bytes_of(version->path, version->path_size));
    for (guint i = 0; i < record->len; i++)
        record->data[i] = record->data[i] == '/' ? '\0' : record->data[i];
    g_byte_array_append(record, (const uint8_t[]){0, 0}, 2);
    struct item item = {version->inode, version->state};
    append_bytes(record, bytes_of(&item, sizeof item));
    TRY(progress_report(&flow->call->progress, "listing", ++flow->total, 0));
    return sorter_add(flow->items, 0, bytes_of_array(record));
}

static int send_item(struct outflow *flow, struct bytes record)
{
    struct item item;
    size_t size = record.size - sizeof item - 2;
    g_autofree char *path = g_memdup2(record.data, size + 1);
    memcpy(&item, record.data + size + 2, sizeof item);

    size_t depth = 1;
    for (size_t i = 0; i < size; i++)
        if (!path[i]) {
            path[i] = '/';
            depth += i > strlen(flow->root);
        }
    TRY(leave_down_to(flow, depth));
    return S_ISDIR(item.state.mode) ? enter(flow, path_name(path)) : send_file(flow, path, &item);
}

static int note_gap(void *flow, const struct version *gap)
{
    return note_missing(flow, gap->path, "what it held was pruned or purged");
}

static int send_directory(struct outflow *flow, const struct state *state)
{
    struct query query = {{flow->time, flow->time},
                          (char *[]){(char *)flow->root, NULL},
                          .types = TYPES_ALL,
                          .details = true};
    TRY(query_visit(flow->history, &query, add_item, flow));
    query.gaps = true;
    if (history_gaps(flow->history))
        TRY(query_visit(flow->history, &query, note_gap, flow));

    struct level top = {.state = *state};
    TRY(history_holder(flow->history, flow->root, flow->time, &top.holder));
    g_array_append_val(flow->levels, top);
    TRY(send_step(flow, &(struct step){STEP_ENTER, path_name(flow->root)}));

    struct bytes record;
    int taken;
    TRY(sorter_rewind(flow->items));
    for (uint64_t done = 0; (taken = sorter_next(flow->items, &(int64_t){0}, &record)) == 1;) {
        TRY(progress_report(&flow->call->progress, "exporting", done++, flow->total));
        TRY(send_item(flow, record));
    }
    return taken ? taken : leave_down_to(flow, 0);
}

static int send_root(struct outflow *flow)
{
    struct version root;
    int found = history_at(flow->history, flow->root, flow->time, &root);
    if (found == -ENOENT && history_gaps(flow->history))
        return fail(found, "what '%s' held then was pruned or purged", flow->root);
    if (found == -ENOENT)
        return fail(found, "'%s' was not there then; pastfs query ..now lists when it was",
                    *flow->root ? flow->root : ".");
    TRY(found);
    if (S_ISDIR(root.state.mode))
        return send_directory(flow, &root.state);
    return send_file(flow, flow->root, &(struct item){root.inode, root.state});
}

int answer_export(struct call *call, GVariant *arguments)
{
    char *path;
    int64_t time;
    g_variant_get(arguments, "(^&ayx)", &path, &time);
    TRY(path_check(path));
    if (time == TIME_NEVER && call->mount)
        TRY(mount_save_open_files_under(call->mount, (char *[]){path, NULL}));

    AUTO(history) history = NULL;
    TRY(call_open_history(call, time, &history));
    TRY(call_require_paths(call, history, (char *[]){path, NULL}));

    AUTO(sorter) items = sorter_new(store_path(call->store), SORT_MEMORY);
    g_autoptr(GByteArray) record = g_byte_array_new();
    g_autoptr(GByteArray) steps = g_byte_array_new();
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(struct level));
    AUTO(id_set) sent = id_set_new();
    g_autofree uint8_t *buffer = g_malloc(READ_SIZE);
    struct outflow flow = {call,   history, path,  history_until(history), items, record, steps,
                           levels, sent,    buffer};
    TRY(send_root(&flow));
    TRY(flush(&flow));
    return call_reply(call, g_variant_new_uint64(flow.missing));
}
