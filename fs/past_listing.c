/*
 * Listing a directory of the past. Its names are sorted, on disk if they are many, which brings
 * repeats together and gives each the same offset in every listing.
 */
#include "fs/replies.h"
#include "fs/version_names.h"
#include "fs/views.h"
#include "lib/codec.h"
#include "lib/paths.h"
#include "lib/sorter.h"

enum {
    SORT_MEMORY = 8 << 20,
    DOTS = 2,
};

/* What a listing keeps of a version. */
struct kept {
    int64_t begin;
    uint64_t inode, serial;
    struct state state;
};

/* One line of a listing. */
struct item {
    char name[NAME_MAX + 1];
    bool is_version; /* or else the name has to be looked up */
    struct kept kept;
    char file_name[NAME_MAX + 1];
    bool clashes; /* the item before it has its name */
};

/* The kernel asks for one page of a handle at a time. */
struct listing {
    const struct past_node *directory;
    bool growing;
    struct sorter *sorter;
    uint64_t taken; /* from the sorter */
    char last_name[NAME_MAX + 1];
    GArray *recent; /* the items last taken, as the kernel may not have had room for them all */
};

static void free_listing(void *pointer)
{
    struct listing *listing = pointer;
    g_clear_pointer(&listing->sorter, sorter_free);
    g_array_unref(listing->recent);
    g_free(listing);
}

int past_opendir(fuse_req_t request, uint64_t id, struct fuse_file_info *file)
{
    struct mount *mount = mount_of(request);
    const struct past_node *directory;
    TRY(past_admit(request));
    TRY(past_node_find(mount, id, &directory));

    struct listing *listing = g_new0(struct listing, 1);
    listing->directory = directory;
    listing->growing = view_is_growing(mount, directory);
    listing->recent = g_array_new(false, false, sizeof(struct item));
    file->keep_cache = file->cache_readdir = !listing->growing;
    mount_give_handle(mount, file, listing, free_listing);
    fuse_reply_open(request, file);
    return 0;
}

/* A record is the name and a NUL; then for a version, a `struct kept` and the file's own name. */
static int add_record(void *sorter, const char *name, const struct version *version)
{
    WRITER(record, sizeof(struct item));
    put_bytes(&record, bytes_of(name, strlen(name) + 1));
    if (version) {
        struct kept kept = {version->begin, version->inode, version->serial, version->state};
        put_bytes(&record, bytes_of(&kept, sizeof kept));
        put_bytes(&record, bytes_of_text(path_name(version->path)));
    }
    return sorter_add(sorter, 0, written(&record));
}

static void read_record(struct bytes record, struct item *item)
{
    struct reader in = reader_of(record);
    get_bytes(&in, g_strlcpy(item->name, (const char *)record.data, sizeof item->name) + 1);
    item->is_version = reader_left(&in) > 0;
    if (item->is_version) {
        struct bytes kept = get_bytes(&in, sizeof item->kept);
        memcpy(&item->kept, kept.data, kept.size);
        get_text(&in, get_bytes(&in, reader_left(&in)), item->file_name, sizeof item->file_name);
    }
}

static int rewind_listing(struct listing *listing)
{
    listing->taken = 0;
    listing->last_name[0] = '\0';
    g_array_set_size(listing->recent, 0);
    return sorter_rewind(listing->sorter);
}

static int fill_listing(struct mount *mount, struct history *history, struct listing *listing)
{
    g_clear_pointer(&listing->sorter, sorter_free);
    AUTO(sorter) sorter = sorter_new(store_path(mount->store), SORT_MEMORY);
    TRY(view_list(history, listing->directory, add_record, sorter));
    listing->sorter = g_steal_pointer(&sorter);
    return rewind_listing(listing);
}

/* Takes one more item into `recent`. VISIT_STOP at the end. */
static int take_item(struct listing *listing)
{
    int64_t time;
    struct bytes record;
    int taken = sorter_next(listing->sorter, &time, &record);
    if (taken <= 0)
        return taken == 0 ? VISIT_STOP : taken;

    struct item item;
    read_record(record, &item);
    item.clashes = strcmp(item.name, listing->last_name) == 0;
    g_strlcpy(listing->last_name, item.name, sizeof listing->last_name);
    g_array_append_val(listing->recent, item);
    listing->taken++;
    return 0;
}

/* Leaves `recent` holding just the items taken from `position` on. */
static int seek_listing(struct listing *listing, uint64_t position)
{
    if (position < listing->taken - listing->recent->len)
        TRY(rewind_listing(listing));
    while (listing->taken < position) {
        g_array_set_size(listing->recent, 0);
        TRY(take_item(listing));
    }
    guint passed = listing->recent->len - (guint)(listing->taken - position);
    if (passed > 0)
        g_array_remove_range(listing->recent, 0, passed);
    return 0;
}

/* Gives a version that a directory may have taken the name of one under which it is found. */
static int avoid_clash(struct mount *mount, struct history *history,
                       const struct past_node *directory, struct item *item)
{
    for (unsigned attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        AUTO(past_node) node = NULL;
        version_name(item->file_name, item->kept.begin, attempt, item->name);
        TRY(view_find(mount, history, directory, item->name, &node));
        if (node->kind == PAST_STATE)
            break;
    }
    return 0;
}

static int node_of_item(struct mount *mount, struct history *history,
                        const struct past_node *directory, struct item *item,
                        struct past_node **out)
{
    if (!item->is_version)
        return item->clashes ? -ENOENT : view_find(mount, history, directory, item->name, out);
    if (item->clashes)
        TRY(avoid_clash(mount, history, directory, item));

    g_autofree char *path = path_join(directory->path, item->file_name);
    const struct kept *kept = &item->kept;
    struct version version = {kept->begin, .path = path, .state = kept->state, kept->inode,
                              kept->serial};
    return view_node_of(history, directory, &version, out);
}

static int add_item(struct page *page, struct history *history, const struct past_node *directory,
                    struct item *item, off_t next)
{
    struct mount *mount = mount_of(page->request);
    AUTO(past_node) node = NULL;
    int found = node_of_item(mount, history, directory, item, &node);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    if (!page_has_room(page, item->name))
        return VISIT_STOP;

    struct fuse_entry_param entry = past_entry(node);
    page_add(page, item->name, &entry, next);
    if (page->plus)
        past_node_publish(mount, g_steal_pointer(&node));
    return 0;
}

static int fill_page(struct page *page, struct history *history, struct listing *listing,
                     uint64_t position)
{
    TRY(seek_listing(listing, position));
    for (guint i = 0;; i++) {
        if (i == listing->recent->len)
            TRY(take_item(listing));
        struct item *item = &g_array_index(listing->recent, struct item, i);
        TRY(add_item(page, history, listing->directory, item, (off_t)(DOTS + position + i + 1)));
    }
}

int past_list(fuse_req_t request, const struct fuse_file_info *file, size_t size, off_t offset,
              bool plus)
{
    struct mount *mount = mount_of(request);
    struct listing *listing = handle_of(file);
    const struct past_node *directory = listing->directory;
    AUTO(history) history = NULL;
    TRY(view_open_history(mount, directory, &history));
    if (!listing->sorter || (offset == 0 && listing->growing)) {
        expect_delay();
        TRY(fill_listing(mount, history, listing));
    }

    AUTO(page) page = page_new(request, size, plus);
    page_add_plain(page, ".", directory->number, offset, 1);
    page_add_plain(page, "..", directory->parent_number, offset, DOTS);
    return reply_page(page, fill_page(page, history, listing, (uint64_t)MAX(offset, DOTS) - DOTS));
}
