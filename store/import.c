/* Follows the steps of an import through instants and directories. */
#include "store/import_private.h"
#include "store/journal_private.h"
#include "store/lookout.h"

struct import *import_new(struct store *store, enum import_style style, const struct who *who,
                          const struct import_watcher *watcher)
{
    lookout_begin_import(store);
    struct import *import = g_new(struct import, 1);
    *import = (struct import){
        .store = store,
        .style = style,
        .act = {*who, ACT_AT},
        .levels = g_array_new(false, false, sizeof(struct import_level)),
        .families = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, family_free),
        .claimed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    if (watcher)
        import->watcher = *watcher;
    journal_import_begin(store);
    return import;
}

void import_free(struct import *import)
{
    lookout_end_import(import->store);
    journal_notice_write(import->store);
    g_clear_pointer(&import->draft, draft_free);
    g_clear_pointer(&import->named, sorter_free);
    g_array_unref(import->levels);
    g_hash_table_unref(import->families);
    g_hash_table_unref(import->claimed);
    g_free(import);
}

static const char *bookmark_name(enum import_style style)
{
    return style == IMPORT_GIT ? "import.git" : "import.directory";
}

int import_bookmark(struct store *store, enum import_style style, GBytes **out)
{
    int error = store_get_note(store, bookmark_name(style), out);
    if (error == -ENOENT)
        *out = g_bytes_new_static("", 0);
    return error == -ENOENT ? 0 : error;
}

static int check_time(struct import *import)
{
    struct store_summary summary;
    store_summarize(import->store, &summary);
    return import_check_time(import->act.time, summary.last_save, store_now(import->store));
}

static int begin_instant(struct import *import, const struct step *step)
{
    import->act.time = step->time;
    TRY(check_time(import));
    TRY(journal_import_at(import->store, step->time));
    import->begun = true;
    if (step->kind == STEP_WHOLE)
        import->named = sweep_sorter(import);
    return 0;
}

static int finish_instant(struct import *import, struct bytes bookmark)
{
    if (import->named)
        TRY(sweep_run(import));
    g_clear_pointer(&import->named, sorter_free);
    g_hash_table_remove_all(import->families);
    g_hash_table_remove_all(import->claimed);
    import->begun = false;
    return bookmark.size ? store_set_note(import->store, bookmark_name(import->style), bookmark)
                         : 0;
}

static struct import_level *innermost(const struct import *import)
{
    return &g_array_index(import->levels, struct import_level, import->levels->len - 1);
}

static struct spot spot_of(const struct import *import, const char *name)
{
    return (struct spot){innermost(import)->dir, name};
}

static int update_directory(struct import *import, struct inode *inode, const struct state *state)
{
    bool same;
    TRY(import_same_metadata(import, &inode->state, state, &same));
    if (same || import->style == IMPORT_GIT)
        return 0;
    inode->state = *state;
    return import_save(import, inode);
}

/* Makes `name`, or the top if none has been entered, the directory that a step describes. */
static int settle_directory(struct import *import, const char *name, const struct step *step,
                            struct import_level *out)
{
    AUTO(draft) xattrs = NULL;
    struct inode old;
    struct inode inode = {.state = step->state};
    if (!S_ISDIR(inode.state.mode) || inode.state.content.size)
        return -EPROTO;

    TRY(import_take_xattrs(import, step->data, &inode.state, &xattrs));
    TRY(import->levels->len ? import_find(import, spot_of(import, name), &old)
                            : tree_inode(import->store, TOP_INODE, &old));
    if (S_ISDIR(old.state.mode)) {
        *out = (struct import_level){old.id};
        return update_directory(import, &old, &inode.state);
    }
    TRY(import_create(import, spot_of(import, name), &old, &inode));
    *out = (struct import_level){inode.id, .fresh = true};
    return 0;
}

static int enter(struct import *import, const struct step *step)
{
    struct import_level level;
    TRY(settle_directory(import, step->name, step, &level));
    g_array_append_val(import->levels, level);
    return import->named ? sweep_note_directory(import, &level, step->state.mtime) : 0;
}

static int leave(struct import *import)
{
    struct import_level level = *innermost(import);
    g_array_set_size(import->levels, import->levels->len - 1);
    if (import->style != IMPORT_GIT || !level.shrunk || level.dir == TOP_INODE)
        return 0;

    struct inode inode;
    TRY(tree_inode(import->store, level.dir, &inode));
    int error = import_unlink(import, spot_of(import, inode.name));
    innermost(import)->shrunk |= error == 0;
    return error == -ENOTEMPTY ? 0 : error;
}

static int put_empty_directory(struct import *import, const struct step *step)
{
    struct import_level level;
    TRY(settle_directory(import, import->name, step, &level));
    return import_clear(import, level.dir);
}

static int put(struct import *import, const struct step *step)
{
    TRY(S_ISDIR(step->state.mode) ? put_empty_directory(import, step)
                                  : import_file_put(import, spot_of(import, import->name), step));
    g_clear_pointer(&import->draft, draft_free);
    return 0;
}

/* Checks the name of something that the present directory is to hold. */
static int take_name(struct import *import, const char *name)
{
    const char *fault = import_name_fault(bytes_of_text(name));
    if (fault)
        return fail(-EINVAL, "cannot import %s: %s", name, fault);
    if (!import->named || innermost(import)->fresh)
        return 0;
    return sweep_spare(import, spot_of(import, name));
}

static int apply_between_instants(struct import *import, const struct step *step)
{
    bool begins = step->kind == STEP_WHOLE || step->kind == STEP_CHANGES;
    return begins ? begin_instant(import, step) : -EPROTO;
}

static int apply_above_top(struct import *import, const struct step *step)
{
    if (step->kind == STEP_ENTER)
        return enter(import, step);
    return step->kind == STEP_FINISH ? finish_instant(import, step->data) : -EPROTO;
}

static int apply_in_directory(struct import *import, const struct step *step)
{
    struct spot spot = spot_of(import, step->name);
    switch (step->kind) {
    case STEP_ENTER:
        TRY(take_name(import, step->name));
        return import->levels->len < IMPORT_DEPTH_MAX ? enter(import, step) : -EPROTO;
    case STEP_LEAVE:
        return leave(import);
    case STEP_OPEN:
        TRY(take_name(import, step->name));
        return import_file_open(import, spot);
    case STEP_LINK:
        TRY(take_name(import, step->name));
        return import_file_link(import, spot, step->number);
    case STEP_REMOVE:
        innermost(import)->shrunk = true;
        return import_remove(import, spot);
    default:
        return -EPROTO;
    }
}

static int apply_in_file(struct import *import, const struct step *step)
{
    switch (step->kind) {
    case STEP_OPEN:
        return apply_in_directory(import, step);
    case STEP_DATA:
        return import_file_data(import, spot_of(import, import->name), step);
    case STEP_PUT:
        return put(import, step);
    default:
        return -EPROTO;
    }
}

static int apply(struct import *import, const struct step *step)
{
    if (!import->begun)
        return apply_between_instants(import, step);
    if (import->levels->len == 0)
        return apply_above_top(import, step);
    return import->draft ? apply_in_file(import, step) : apply_in_directory(import, step);
}

static int apply_all(struct import *import, struct bytes steps)
{
    for (struct reader in = reader_of(steps); reader_left(&in);) {
        struct step step;
        char name[NAME_MAX + 1];
        TRY(step_unpack(&in, &step, name));
        TRY(apply(import, &step));
    }
    return 0;
}

int import_apply(struct import *import, struct bytes steps)
{
    if (import->style != IMPORT_VERIFY)
        TRY(ahead_store(store_objects(import->store), steps, &import->ahead));
    int error = apply_all(import, steps);
    g_clear_pointer(&import->ahead, ahead_free);
    if (error == -ERANGE && import->begun)
        return fail(error, "something else saved to the store, so the import had to stop midway");
    return error;
}

int import_finish(struct import *import)
{
    return import->begun ? -EPROTO : store_sync(import->store);
}
