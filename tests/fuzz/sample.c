#include "tests/fuzz/sample.h"

#include "lib/files.h"
#include "store/check.h"
#include "store/draft.h"
#include "store/query.h"
#include "store/tags.h"
#include "store/tree.h"

/* The instants are fixed, so that an input does the same each time. */
static struct act at(int64_t seconds)
{
    return (struct act){.when = ACT_AT, seconds * SECOND};
}

static struct inode add(struct store *store, struct act act, uint64_t dir, const char *name,
                        uint32_t mode)
{
    struct inode inode = {.state.mode = mode};
    g_assert_cmpint(tree_create(store, &act, dir, name, 0, &inode), ==, 0);
    return inode;
}

static void save(struct store *store, struct act act, struct inode *file, const char *text)
{
    AUTO(draft) draft = NULL;
    g_assert_cmpint(
        draft_of_bytes(store_objects(store), bytes_of_text(text), &file->state.content, &draft), ==,
        0);
    g_assert_cmpint(tree_save(store, &act, file), ==, 0);
}

struct store *sample_empty(void)
{
    g_autofree char *directory = g_dir_make_tmp("pastfs-fuzz.XXXXXX", NULL);
    struct store *store;
    g_assert_cmpint(store_open(directory, true, &store), ==, 0);
    return store;
}

struct store *sample_filled(void)
{
    struct store *store = sample_empty();
    struct inode dir = add(store, at(1), TOP_INODE, "c", S_IFDIR);
    struct inode sub = add(store, at(2), dir.id, "s", S_IFDIR);
    struct inode file = add(store, at(3), TOP_INODE, "a", S_IFREG), other;
    add(store, at(4), dir.id, "b", S_IFIFO);
    add(store, at(5), sub.id, "gone", S_IFREG);
    save(store, at(6), &file, "one");

    struct act acts[] = {at(7), at(8), at(9)};
    struct tree_move move = {TOP_INODE, TOP_INODE, "c", "d"};
    g_assert_cmpint(tree_link(store, &acts[0], file.id, sub.id, "link", 0, &file), ==, 0);
    g_assert_cmpint(tree_rename(store, &acts[1], &move, &dir, &other), ==, 0);
    g_assert_cmpint(tree_remove(store, &acts[2], sub.id, "gone", &other), ==, 0);
    save(store, at(10), &file, "two");
    g_assert_cmpint(tag_set(store, "tag", 7 * SECOND, false), ==, 0);
    return store;
}

void sample_remove(struct store *store)
{
    g_autofree char *directory = g_strdup(store_path(store));
    store_close(store);
    remove_tree(directory);
}

static int ignore_fault(void *context G_GNUC_UNUSED, const struct fault *fault G_GNUC_UNUSED)
{
    return 0;
}

static int ignore_version(void *context G_GNUC_UNUSED, const struct version *version G_GNUC_UNUSED)
{
    return 0;
}

void sample_read(struct store *store)
{
    store_check(store, &(struct check_request){true, ignore_fault}, &(struct check_summary){0});
    AUTO(history) history = NULL;
    if (history_open(store, TIME_NEVER, &history) != 0)
        return;
    for (enum plan plan = 0; plan < PLANS; plan++) {
        struct query query = {WINDOW_ALL, .types = TYPES_ALL, .plan = plan, .details = true};
        query_visit_sorted(history, &query, ignore_version, NULL);
    }
}
