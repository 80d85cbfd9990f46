/* A head that lists more pieces than it holds itself, as that of a remote of over 8 GiB does. */
#include "lib/files.h"
#include "remote/remote.h"
#include "tests/ok.h"

#include <unistd.h>

static char *directory;

static int never_abandoned(void *context G_GNUC_UNUSED)
{
    return 0;
}

static struct remote *open_remote(void)
{
    AUTO(address) address = NULL;
    struct remote *remote;
    OK(address_resolve(directory, NULL, NULL, &address));
    OK(remote_open(address, (struct patience){SECOND, SECOND, never_abandoned}, &remote));
    return remote;
}

/* They are listed, but never uploaded. */
static void add_pieces(struct head *draft, enum piece_kind kind, unsigned count)
{
    while (count--) {
        unsigned number = draft->pieces[kind]->len + 1;
        struct piece piece = piece_of(kind, bytes_of(&number, sizeof number), 1);
        piece.sequence = draft->sequence;
        piece.size = PIECE_SIZE_MAX;
        piece.first = piece.last = number;
        g_array_append_val(draft->pieces[kind], piece);
    }
}

static void assert_listed(const struct head *expected, unsigned pages)
{
    AUTO(remote) reader = open_remote();
    OK(remote_refresh(reader));
    g_assert_cmpuint(reader->head->pieces[PIECE_PAGE]->len, ==, pages);
    for (enum piece_kind kind = 0; kind < PIECE_KINDS; kind++) {
        const GArray *found = reader->head->pieces[kind];
        g_assert_cmpuint(found->len, ==, expected->pieces[kind]->len);
        for (unsigned i = 0; i < found->len; i++) {
            struct piece_name name = piece_name(PIECE(found, i));
            struct piece_name wanted = piece_name(PIECE(expected->pieces[kind], i));
            g_assert_cmpstr(name.text, ==, wanted.text);
        }
    }
}

static char *path_of_page(const struct head *head, unsigned number)
{
    struct piece_name name = piece_name(PIECE(head->pieces[PIECE_PAGE], number));
    return g_build_filename(directory, name.text, NULL);
}

static void test_pages(void)
{
    AUTO(remote) writer = open_remote();
    AUTO(head) draft = head_new();
    draft->sequence = draft->generation = 1;
    add_pieces(draft, PIECE_SEGMENT, PAGE_LENGTH);
    add_pieces(draft, PIECE_PACK, 3 * PAGE_LENGTH - 1);
    OK(remote_commit(writer, draft));
    assert_listed(draft, 3);
    g_autofree char *kept = path_of_page(draft, 1);
    g_autofree char *replaced = path_of_page(draft, 2);

    add_pieces(draft, PIECE_PACK, 1);
    OK(remote_commit(writer, draft));
    assert_listed(draft, 4);

    g_array_remove_index(draft->pieces[PIECE_PACK], PAGE_LENGTH);
    OK(remote_commit(writer, draft));
    assert_listed(draft, 3);
    g_assert_false(g_file_test(replaced, G_FILE_TEST_EXISTS));

    g_assert_cmpint(unlink(kept), ==, 0);
    AUTO(remote) reader = open_remote();
    g_assert_cmpint(remote_refresh(reader), ==, -EBADMSG);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    directory = g_dir_make_tmp("remote-XXXXXX", NULL);
    g_assert_nonnull(directory);
    g_test_add_func("/remote/long lists go on pages, which change only with what they list",
                    test_pages);
    int status = g_test_run();
    remove_tree(directory);
    g_free(directory);
    return status;
}
