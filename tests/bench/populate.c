/*
 * Makes a store with a long history, without a mount.
 *
 *     populate STORE VERSIONS FILES
 *
 * The files are src/dN/fN.c, a hundred to a directory. Each is saved once, and then they are saved
 * at random, one every STEP from START. Ten more, in quiet/, never change. With as many files as
 * versions, they all go into one directory, src/d0.
 */
#include "lib/times.h"
#include "store/draft.h"
#include "store/tree.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define START (INT64_C(1700000000) * SECOND)
#define STEP (SECOND / 100)

enum {
    FILES_PER_DIRECTORY = 100,
    QUIET_FILES = 10,
};

static struct store *store;
static struct act act = {{0, NO_USER, 1, "populate"}, ACT_AT, START};

static void require(int result)
{
    if (result != 0)
        errx(1, "%s", failure(result));
}

static uint64_t make_directory(uint64_t parent, const char *name)
{
    struct inode inode = {.state = {S_IFDIR | 0755, .mtime = timespec_of(act.time)}};
    require(tree_create(store, &act, parent, name, 0, &inode));
    return inode.id;
}

/* Saves new text in the file `id`, or if that is 0 in a new one. Returns the file. */
static uint64_t save(uint64_t dir, long number, uint64_t id)
{
    char text[64];
    snprintf(text, sizeof text, "saved at %" G_GINT64_FORMAT "\n", act.time);
    struct inode inode = {id, .state = {S_IFREG | 0644, .mtime = timespec_of(act.time)}};
    AUTO(draft) kept = NULL;
    require(draft_of_bytes(store_objects(store), bytes_of_text(text), &inode.state.content, &kept));

    snprintf(text, sizeof text, "f%ld.c", number);
    require(id ? tree_save(store, &act, &inode) : tree_create(store, &act, dir, text, 0, &inode));
    act.time += STEP;
    return inode.id;
}

int main(int argc, char **argv)
{
    long versions = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    long count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    if (count <= 0 || versions < count)
        errx(2, "usage: populate STORE VERSIONS FILES");
    require(store_open(argv[1], true, &store));

    uint64_t dir = make_directory(TOP_INODE, "quiet");
    for (long i = 0; i < QUIET_FILES; i++)
        save(dir, i, 0);

    uint64_t source = make_directory(TOP_INODE, "src");
    g_autofree uint64_t *files = g_new(uint64_t, count);
    for (long i = 0; i < count; i++) {
        if (i == 0 || (i % FILES_PER_DIRECTORY == 0 && versions > count)) {
            g_autofree char *name = g_strdup_printf("d%ld", i / FILES_PER_DIRECTORY);
            dir = make_directory(source, name);
        }
        files[i] = save(dir, i, 0);
    }

    g_autoptr(GRand) generator = g_rand_new_with_seed(1);
    for (long i = count; i < versions; i++)
        save(0, 0, files[g_rand_int_range(generator, 0, (int32_t)count)]);
    require(store_close(store));
    return 0;
}
