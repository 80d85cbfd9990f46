#include "tests/content_fixture.h"

#include "store/chains.h"
#include "store/content_check.h"
#include "store/deltas.h"

static void assert_all_there(const struct edits *edits)
{
    reopen();
    AUTO(content_check) check = content_check_new(objects, true);
    for (size_t i = 0; i < edits->count; i++) {
        OK(content_check(check, &edits->contents[i]));
        assert_holds(&edits->contents[i], edits->texts[i], edits->size);
    }
}

static unsigned longest_chain(const struct edits *edits)
{
    unsigned longest = 0, length;
    for (size_t i = 0; i < edits->count; i++) {
        uint64_t end;
        OK(chain_end(objects, edits->contents[i].root, &end, &length));
        longest = MAX(longest, length);
    }
    return longest;
}

static void test_edited_text(void)
{
    AUTO(edits) edits = edits_new(120, 20 * KIB);
    size_t whole = stored_size() / edits->count;
    store_deltas(edits);
    size_t size = stored_size();
    g_assert_cmpuint(size, <, 3 * whole + 120 * 120);
    g_assert_cmpuint(longest_chain(edits), ==, CHAIN_MAX);
    store_deltas(edits);
    g_assert_cmpuint(stored_size(), ==, size);
    assert_all_there(edits);
    g_assert_cmpuint(save_bytes(edits->texts[3], edits->size).root, ==, edits->contents[3].root);
}

static void test_large_text(void)
{
    AUTO(edits) edits = edits_new(20, 3 * MIB);
    size_t before = stored_size();
    store_deltas(edits);
    g_assert_cmpuint(stored_size(), <, before - 19 * 8 * KIB);
    assert_all_there(edits);
}

static void test_any_order(void)
{
    AUTO(edits) edits = edits_new(200, 2 * KIB);
    for (unsigned round = 0; round < 2000; round++) {
        size_t older = below(edits->count),
               newer = (older + edits->count + below(4) - 1) % edits->count;
        OK(deltas_store(objects, &edits->contents[older], &edits->contents[newer]));
    }
    g_assert_cmpuint(longest_chain(edits), >, CHAIN_MAX / 2);
    g_assert_cmpuint(longest_chain(edits), <=, CHAIN_MAX);
    assert_all_there(edits);
}

static void test_revert(void)
{
    AUTO(edits) edits = edits_new(3, 20 * KIB);
    size_t whole = stored_size() / edits->count;
    const struct content *contents = edits->contents;
    OK(deltas_store(objects, &contents[0], &contents[1]));
    OK(deltas_store(objects, &contents[1], &contents[0]));
    OK(deltas_store(objects, &contents[0], &contents[2]));
    g_assert_cmpuint(stored_size(), <, whole + whole / 8);
    assert_all_there(edits);
}

static void test_unrelated(void)
{
    g_autofree uint8_t *data = random_bytes(4 * MIB);
    struct content older = save_bytes(data, 2 * MIB), newer = save_bytes(data + 2 * MIB, 2 * MIB);
    size_t logged = disk_size(".log");
    OK(deltas_store(objects, &older, &newer));
    OK(deltas_store(objects, &newer, NULL));
    OK(deltas_store(objects, &(struct content){.size = 5}, &newer));
    g_assert_cmpuint(disk_size(".log"), ==, logged);
}

static void test_damaged_base(void)
{
    g_autofree uint8_t *data = random_bytes(10 * KIB);
    struct content older = save_bytes(data, 9 * KIB), newer = save_bytes(data, 10 * KIB);
    damage(newer.root, 100);
    g_assert_cmpint(deltas_store(objects, &older, &newer), ==, -EIO);
    damage(newer.root, 100);
    assert_holds(&older, data, 9 * KIB);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/deltas/edited-text", test_edited_text);
    add_test("/deltas/large-text", test_large_text);
    add_test("/deltas/any-order", test_any_order);
    add_test("/deltas/revert", test_revert);
    add_test("/deltas/unrelated", test_unrelated);
    add_test("/deltas/damaged-base", test_damaged_base);
    return g_test_run();
}
