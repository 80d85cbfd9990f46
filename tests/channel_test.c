/* Frames, and the queries and rows that travel in them. */
#include "lib/channel.h"
#include "lib/wire.h"

#include <sys/socket.h>
#include <unistd.h>

static void make_pair(struct channel **a, struct channel **b)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    *a = channel_new(ends[0]);
    *b = channel_new(ends[1]);
}

static void *echo(void *channel)
{
    for (struct frame frame; channel_receive(channel, &frame) == 0;)
        g_assert_cmpint(channel_send(channel, frame.type, frame.body), ==, 0);
    return NULL;
}

static void test_frames_of_every_size(void)
{
    AUTO(channel) near = NULL;
    AUTO(channel) far = NULL;
    pthread_t thread;
    make_pair(&near, &far);
    g_assert_cmpint(pthread_create(&thread, NULL, echo, far), ==, 0);

    g_autofree uint8_t *body = g_malloc(FRAME_SIZE_MAX + 1);
    for (size_t i = 0; i < FRAME_SIZE_MAX; i++)
        body[i] = (uint8_t)(i % 251);

    const size_t sizes[] = {0, 1, 65537, FRAME_SIZE_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        struct frame frame;
        g_assert_cmpint(channel_send(near, FRAME_DATA, bytes_of(body, sizes[i])), ==, 0);
        g_assert_cmpint(channel_receive(near, &frame), ==, 0);
        g_assert_cmpint(frame.type, ==, FRAME_DATA);
        g_assert_cmpmem(frame.body.data, frame.body.size, body, sizes[i]);
    }
    g_assert_cmpint(channel_send(near, FRAME_DATA, bytes_of(body, FRAME_SIZE_MAX + 1)), ==,
                    -EMSGSIZE);

    shutdown(channel_fd(near), SHUT_WR);
    pthread_join(thread, NULL);
    g_assert_true(channel_deserted(far));
}

static int receive_raw(const char *bytes, size_t size)
{
    AUTO(channel) near = NULL;
    AUTO(channel) far = NULL;
    struct frame frame;
    make_pair(&near, &far);
    g_assert_cmpint(write(channel_fd(near), bytes, size), ==, size);
    shutdown(channel_fd(near), SHUT_WR);
    return channel_receive(far, &frame);
}

static void test_malformed_frames(void)
{
    g_assert_cmpint(receive_raw("\0\0\0\1\3x", 6), ==, 0);
    g_assert_cmpint(receive_raw("\0\0\0\2\3x", 6), ==, -ECONNRESET);
    g_assert_cmpint(receive_raw("\1\0\0\1\3x", 6), ==, -EPROTO);
    g_assert_cmpint(receive_raw("\0\0\0\1\77x", 6), ==, -EPROTO);
    g_assert_cmpint(frame_status(&(struct frame){FRAME_STATUS, bytes_of("", 0)}), ==, -EPROTO);
    g_assert_cmpint(frame_status(&(struct frame){FRAME_STATUS, bytes_of("\1\1\1\1", 5)}), ==,
                    -EPROTO);
}

static int unpack_again(const struct query *query, struct query *out)
{
    g_autoptr(GVariant) packed = g_variant_ref_sink(query_pack(query));
    query_clear(out);
    return query_unpack(packed, out);
}

static void test_queries_are_checked(void)
{
    const char *paths[] = {"", "a/..b/\xff", NULL};
    struct query query = {{1, 2}, (char **)paths, .program = (char *)"vim", .by_user = true};
    AUTO_QUERY copy = {0};

    g_assert_cmpint(unpack_again(&query, &copy), ==, 0);
    g_assert_cmpstrv(copy.paths, paths);
    g_assert_cmpstr(copy.program, ==, "vim");
    g_assert_true(copy.by_user);

    const char *const bad[] = {"/a", "a/", "a//b", ".", "a/../b"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        paths[1] = bad[i];
        g_assert_cmpint(unpack_again(&query, &copy), ==, -EINVAL);
    }
    g_assert_cmpint(unpack_again(&(struct query){{2, 1}}, &copy), ==, -EINVAL);
    g_assert_cmpint(unpack_again(&(struct query){.plan = PLANS}, &copy), ==, -EINVAL);
}

static int pack_again(void *rows, const struct version *version)
{
    row_pack(rows, version, true);
    return 0;
}

static void test_the_largest_row_and_its_prefixes(void)
{
    const struct who who = {UINT32_MAX, UINT32_MAX, UINT32_MAX, "fifteen letters"};
    const struct version version = {
        .begin = TIME_DAWN,
        .end = TIME_NEVER,
        .path = "a/b",
        .path_size = 3,
        .state = {S_IFSOCK | ALLPERMS, UINT32_MAX, UINT32_MAX, UINT64_MAX,
                  .mtime = {INT64_MIN, SECOND - 1}, .content.size = UINT64_MAX, .partial = true},
        .inode = UINT64_MAX,
        .serial = UINT64_MAX,
        .by = who,
        .ended_by = who,
        .ending = ENDING_RENAMED,
    };
    g_autoptr(GByteArray) row = g_byte_array_new();
    g_autoptr(GByteArray) again = g_byte_array_new();
    row_pack(row, &version, true);

    for (size_t size = 1; size < row->len; size++)
        g_assert_cmpint(rows_visit(bytes_of(row->data, size), pack_again, again), ==, -EPROTO);
    g_assert_cmpint(rows_visit(bytes_of(row->data, row->len), pack_again, again), ==, 0);
    g_assert_cmpmem(again->data, again->len, row->data, row->len);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/channel/frames-of-every-size", test_frames_of_every_size);
    g_test_add_func("/channel/malformed-frames", test_malformed_frames);
    g_test_add_func("/wire/queries-are-checked", test_queries_are_checked);
    g_test_add_func("/wire/largest-row-and-its-prefixes", test_the_largest_row_and_its_prefixes);
    return g_test_run();
}
