#include "tests/content_fixture.h"

#include "store/chains.h"
#include "store/content_check.h"

static int check(const struct content *content, bool rehash)
{
    AUTO(content_check) checking = content_check_new(objects, rehash);
    return content_check(checking, content);
}

static void assert_fault(const struct content *content, bool rehash, const char *message)
{
    g_assert_cmpint(check(content, rehash), ==, -EIO);
    g_assert_cmpstr(failure(-EIO), ==, message);
}

static void test_each_once(void)
{
    AUTO(edits) edits = edits_new(5, MIB);
    store_deltas(edits);
    AUTO(content_check) checking = content_check_new(objects, true);
    for (size_t i = 0; i < 2 * edits->count; i++)
        OK(content_check(checking, &edits->contents[i / 2]));
    g_assert_cmpuint(content_check_objects(checking), ==, stored_count());
    g_assert_cmpuint(content_check_damaged(checking), ==, 0);

    struct content longer = edits->contents[0];
    longer.size++;
    g_assert_cmpint(content_check(checking, &longer), ==, -EIO);
}

static void test_shared_damage(void)
{
    g_autofree uint8_t *data = random_bytes(MIB);
    struct content contents[] = {save_bytes(data, MIB), save_bytes(data, MIB / 2)};
    lose(2);
    AUTO(content_check) checking = content_check_new(objects, false);
    for (int i = 0; i < 2; i++) {
        failure_clear();
        g_assert_cmpint(content_check(checking, &contents[i]), ==, -EIO);
        g_assert_cmpstr(failure(-EIO), ==, "object 2 is missing");
    }
    g_assert_cmpuint(content_check_damaged(checking), ==, 3);
}

static void test_changed_bytes(void)
{
    g_autofree uint8_t *data = random_bytes(MIB);
    struct content content = save_bytes(data, MIB);
    damage(3, 500);
    OK(check(&content, false));
    assert_fault(&content, true, "object 3 does not match its digest");
    damage(3, 0);
    assert_fault(&content, false, "object 3 has a malformed record");
    damage(3, 0);

    struct content again = save_bytes(data, MIB);
    OK(check(&again, true));
    assert_holds(&again, data, MIB);
    damage(again.root, 5);
    g_assert_cmpint(check(&again, false), ==, -EIO);
}

static void test_lost_base(void)
{
    AUTO(edits) edits = edits_new(3, 10 * KIB);
    store_deltas(edits);
    lose(3);
    assert_fault(&edits->contents[0], false, "object 3 is missing");
    struct content again = save_bytes(edits->texts[0], edits->size);
    OK(check(&again, true));
}

static void test_rebuild(void)
{
    AUTO(edits) edits = edits_new(10, 10 * KIB);
    store_deltas(edits);
    AUTO(db_batch) batch = db_batch_new(db);
    db_delete_range(batch, DB_HASHES, bytes_of_text(""), bytes_of_text("\xff\xff\xff"));
    link_put(batch, 4, (struct link){0});
    link_put(batch, 10, (struct link){0});
    OK(db_write(batch));
    assert_fault(&edits->contents[0], false, "object 4 is a delta whose link is wrong");

    uint64_t unreadable;
    OK(objects_rebuild(objects, NULL, &unreadable));
    g_assert_cmpuint(unreadable, ==, 0);
    OK(check(&edits->contents[0], true));
    struct link link;
    OK(link_get(objects, 10, &link));
    g_assert_cmpuint(link.below, ==, 9);
    for (size_t i = 0; i < edits->count; i++)
        g_assert_cmpuint(save_bytes(edits->texts[i], edits->size).root, ==, i + 1);
}

static void test_rebuild_past_damage(void)
{
    g_autofree uint8_t *data = random_bytes(6 * MIB);
    struct content content = save_bytes(data, 6 * MIB);
    damage_tables(3 * MIB);
    g_assert_cmpint(check(&content, false), ==, -EIO);

    uint64_t unreadable;
    OK(objects_rebuild(objects, NULL, &unreadable));
    g_assert_cmpuint(unreadable, ==, 1);
    uint64_t next = objects->next_id;
    struct content again = save_bytes(data, 6 * MIB);
    g_assert_cmpuint(objects->next_id - next, ==, 3); /* a chunk, and the lists above it */
    OK(check(&again, true));
}

static void test_rebuild_damaged_hashes(void)
{
    AUTO(db_batch) batch = db_batch_new(db);
    for (uint64_t i = 0; i < 20000; i++)
        objects_put_hint(batch, &(struct digest){{i >> 8, i & 0xff}}, i);
    OK(db_write(batch));
    struct content content = save_bytes("kept", 4);
    damage_tables(100 * KIB);

    uint64_t unreadable;
    OK(objects_rebuild(objects, NULL, &unreadable));
    OK(db_compact(db, DB_HASHES));
    save_bytes("still writable", 14);
    reopen();
    g_assert_cmpuint(disk_size(".sst"), <, 100 * KIB);
    g_assert_cmpuint(save_bytes("kept", 4).root, ==, content.root);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/content-check/each-once", test_each_once);
    add_test("/content-check/shared-damage", test_shared_damage);
    add_test("/content-check/changed-bytes", test_changed_bytes);
    add_test("/content-check/lost-base", test_lost_base);
    add_test("/content-check/rebuild", test_rebuild);
    add_test("/content-check/rebuild-past-damage", test_rebuild_past_damage);
    add_test("/content-check/rebuild-damaged-hashes", test_rebuild_damaged_hashes);
    return g_test_run();
}
