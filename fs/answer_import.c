/*
 * "import-facts" "(u)", a style: replies "(xtay)" with the last save, the bytes that the store has
 * room for, and that style's bookmark.
 *
 * "import" "(u)", a style: takes DATA frames of whole steps, as lib/import_step.h packs them, and
 * then END.
 */
#include "fs/answer.h"
#include "store/import.h"

/* Imports take turns. Nothing else waits for this, so it may be held while a client streams. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* Reads the style, and gets into the store whatever the mount's users have written. */
static int prepare(struct call *call, GVariant *arguments, enum import_style *style)
{
    uint32_t number;
    g_variant_get(arguments, "(u)", &number);
    if (number >= IMPORT_STYLES)
        return -EPROTO;
    *style = number;
    call_settle(call);
    return call->mount ? mount_save_open_files(call->mount) : 0;
}

static int gather_facts(struct call *call, GVariant *arguments, GVariant **out)
{
    LOCKED(&turn);
    enum import_style style;
    struct store_summary summary;
    struct statvfs room;
    g_autoptr(GBytes) bookmark = NULL;
    TRY(prepare(call, arguments, &style));
    TRY(store_room(call->store, &room));
    TRY(import_bookmark(call->store, style, &bookmark));
    store_summarize(call->store, &summary);
    *out = g_variant_new("(xt@ay)", summary.last_save, (uint64_t)room.f_bavail * room.f_frsize,
                         g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bookmark, false));
    return 0;
}

int answer_import_facts(struct call *call, GVariant *arguments)
{
    GVariant *facts;
    TRY(gather_facts(call, arguments, &facts));
    return call_reply(call, facts);
}

static void changed_name(void *mount, uint64_t dir, const char *name)
{
    mount_changed_name(mount, dir, name);
}

static void changed_inode(void *mount, uint64_t inode)
{
    mount_changed_inode(mount, inode);
}

static int apply_stream(struct call *call, struct import *import)
{
    for (;;) {
        struct frame frame;
        TRY(call_receive(call, &frame));
        if (frame.type == FRAME_END)
            return import_finish(import);
        TRY(frame.type == FRAME_DATA ? import_apply(import, frame.body) : frame_unexpected(&frame));
    }
}

int answer_import(struct call *call, GVariant *arguments)
{
    LOCKED(&turn);
    enum import_style style;
    TRY(prepare(call, arguments, &style));

    struct import_watcher watcher = {changed_name, changed_inode, call->mount};
    AUTO(import) import = import_new(call->store, style, &call->who, call->mount ? &watcher : NULL);
    int error = apply_stream(call, import);
    if (call->mount)
        mount_changed_past(call->mount);
    return error;
}
