#include "tests/content_fixture.h"

#include "store/collector.h"
#include "store/content_check.h"
#include "store/deltas.h"
#include "store/shares.h"

#include <stdatomic.h>

static struct swept sweep(struct collector *collector)
{
    struct swept swept;
    OK(collector_sweep(collector, NULL, &swept));
    return swept;
}

static struct swept collect(const struct content *roots, size_t count)
{
    AUTO(collector) collector = collector_begin(objects);
    for (size_t i = 0; i < count; i++)
        OK(collector_mark(collector, &roots[i]));
    return sweep(collector);
}

static void assert_sound(const struct content *content, const void *data, size_t size)
{
    AUTO(content_check) check = content_check_new(objects, true);
    OK(content_check(check, content));
    assert_holds(content, data, size);
}

static size_t keys_in(enum db_family family)
{
    AUTO(db_cursor) cursor = db_cursor_new(db, NULL, family, bytes_of_text(""));
    size_t count = 0;
    for (bool on = db_seek(cursor, bytes_of_text("")); on; on = db_next(cursor))
        count++;
    return count;
}

static void test_held_alone(void)
{
    g_autofree uint8_t *data = random_bytes(4 * MIB);
    struct content stays = save_bytes(data, 3 * MIB), goes = save_bytes(data + MIB, 3 * MIB);
    AUTO(shares) shares = shares_new(objects, id_set_new());
    g_autoptr(GArray) requests = g_array_new(false, true, sizeof(uint32_t));
    uint64_t alone = 0;
    bool wanted;
    OK(shares_add(shares, &goes, g_array_set_size(requests, 1), &wanted));
    OK(shares_add(shares, &goes, requests, &wanted));
    OK(shares_add(shares, &stays, g_array_set_size(requests, 0), &wanted));
    g_assert_true(wanted);
    OK(shares_weigh(shares, &alone));
    g_assert_true(alone > MIB && alone < MIB + 200 * KIB);

    size_t before = stored_size();
    g_assert_cmpuint(collect(&stays, 1).bytes, ==, alone);
    g_assert_cmpuint(stored_size(), ==, before - alone);
    assert_sound(&stays, data, 3 * MIB);
}

static void test_nothing_leaks(void)
{
    AUTO(edits) edits = edits_new(10, 400 * KIB);
    store_deltas(edits);
    size_t count = stored_count();
    g_assert_cmpuint(collect(NULL, 0).objects, ==, count);
    g_assert_cmpuint(keys_in(DB_OBJECTS), ==, 1); /* the floor */
    g_assert_cmpuint(keys_in(DB_HASHES), ==, 0);
    g_autoptr(GBytes) bytes = NULL;
    g_assert_cmpint(content_load(objects, &edits->contents[9], &bytes), ==, -EIO);

    reopen();
    g_assert_cmpuint(save_bytes("new", 3).root, ==, count + 1);
}

static void test_open_drafts(void)
{
    g_autofree uint8_t *data = random_bytes(20 * MIB);
    struct content first = save_bytes(data, MIB), second = save_bytes("second", 6), saved;
    AUTO(draft) changed = draft_new(objects, &first);
    OK(draft_write(changed, MIB, bytes_of(data + MIB, 19 * MIB)));

    AUTO(collector) collector = collector_begin(objects);
    AUTO(draft) late = draft_new(objects, &second);
    g_assert_cmpuint(sweep(collector).objects, ==, 0);
    g_clear_pointer(&collector, collector_free);
    OK(draft_save(changed, &saved));
    assert_sound(&saved, data, 20 * MIB);
    assert_sound(&second, "second", 6);
}

static void test_shared_while_marking(void)
{
    AUTO(edits) edits = edits_new(2, 400 * KIB);
    store_deltas(edits);
    AUTO(collector) collector = collector_begin(objects);
    struct content again = save_bytes(edits->texts[0], edits->size);
    g_assert_cmpuint(again.root, ==, edits->contents[0].root);
    g_assert_cmpuint(sweep(collector).objects, >, 0);
    g_clear_pointer(&collector, collector_free);
    assert_sound(&again, edits->texts[0], edits->size);
}

struct latecomer {
    struct content garbage, again;
};

static int come_late(void *context, const char *stage, uint64_t done, uint64_t total)
{
    (void)stage, (void)done, (void)total;
    struct latecomer *late = context;
    AUTO(draft) old = draft_new(objects, &late->garbage);
    AUTO(draft) copy = draft_new(objects, NULL);
    g_assert_cmpint(draft_copy(copy, 0, old, 0, 7), ==, -EIO);
    late->again = save_bytes("garbage", 7);
    return 0;
}

static void test_too_late(void)
{
    AUTO(edits) edits = edits_new(2, 10 * KIB);
    store_deltas(edits);
    struct latecomer late = {save_bytes("garbage", 7)};
    AUTO(collector) collector = collector_begin(objects);
    OK(collector_mark(collector, &edits->contents[0]));
    struct swept swept;
    OK(collector_sweep(collector, &(struct progress){come_late, &late}, &swept));
    g_clear_pointer(&collector, collector_free);
    assert_sound(&late.again, "garbage", 7);

    AUTO(draft) old = draft_new(objects, &late.garbage);
    AUTO(draft) copy = draft_new(objects, NULL);
    g_assert_cmpint(draft_copy(copy, 0, old, 0, 7), ==, -EIO);
    g_assert_cmpuint(collect(&late.again, 1).objects, ==, 1);
}

static void compact(void)
{
    for (enum db_family family = 0; family < DB_FAMILIES; family++)
        OK(db_flush(db, family));
    OK(db_compact(db, DB_OBJECTS));
}

static void test_purged_base(void)
{
    g_autofree uint8_t *data = random_bytes(12 * KIB);
    struct content contents[] = {save_bytes(data, 10 * KIB), save_bytes(data, 11 * KIB),
                                 save_bytes(data, 12 * KIB)};
    OK(deltas_store(objects, &contents[0], &contents[1]));
    OK(deltas_store(objects, &contents[1], &contents[2]));
    const uint8_t *secret = data + 11 * KIB;
    g_assert_true(on_disk(secret, 32));

    collect((struct content[]){contents[0], contents[2]}, 2);
    g_assert_cmpuint(stored_size(), <, 13 * KIB);
    assert_sound(&contents[0], data, 10 * KIB);

    collect(contents, 1);
    compact();
    g_assert_false(on_disk(secret, 32));
    assert_sound(&contents[0], data, 10 * KIB);
}

static void test_overwritten_bytes_go(void)
{
    g_autofree uint8_t *data = random_bytes(MIB);
    struct content content = save_bytes(data, MIB);
    AUTO(draft) draft = draft_new(objects, &content);
    OK(draft_punch(draft, 500000, 32));
    OK(draft_save(draft, &content));
    collect(NULL, 0);
    compact();
    g_assert_false(on_disk(data + 500000, 32));
    g_assert_true(on_disk(data + 500032, 32));
}

static void test_damaged_list(void)
{
    g_autofree uint8_t *data = random_bytes(MIB);
    struct content content = save_bytes(data, MIB);
    size_t count = stored_count();
    damage(content.root, 0);
    AUTO(collector) collector = collector_begin(objects);
    g_assert_cmpint(collector_mark(collector, &content), ==, -EIO);
    struct swept swept;
    g_assert_cmpint(collector_sweep(collector, NULL, &swept), ==, -EIO);
    g_assert_cmpuint(stored_count(), ==, count);
}

static void test_damaged_garbage(void)
{
    g_autofree uint8_t *data = random_bytes(6 * MIB);
    save_bytes(data, 6 * MIB);
    size_t count = stored_count();
    damage_tables(3 * MIB);
    g_assert_cmpuint(collect(NULL, 0).objects, ==, count);
}

static int give_up(void *context, const char *stage, uint64_t done, uint64_t total)
{
    (void)context, (void)stage, (void)done, (void)total;
    return -ECANCELED;
}

/* Progress is reported after each write, so this stops at each state that a crash can leave. */
static void test_interrupted(void)
{
    AUTO(edits) edits = edits_new(24, 4 * KIB);
    store_deltas(edits);
    for (unsigned i = 0; i < 40000; i++)
        save_bytes(&i, sizeof i);

    int error, rounds = 0;
    do {
        AUTO(collector) collector = collector_begin(objects);
        for (size_t i = 0; i < edits->count; i += 4)
            OK(collector_mark(collector, &edits->contents[i]));
        struct swept swept;
        error = collector_sweep(collector, &(struct progress){give_up}, &swept);
        g_clear_pointer(&collector, collector_free);
        reopen();
        for (size_t i = 0; i < edits->count; i += 4)
            assert_sound(&edits->contents[i], edits->texts[i], edits->size);
        rounds++;
    } while (error == -ECANCELED);
    g_assert_cmpint(error, ==, 0);
    g_assert_cmpint(rounds, >, 8);
    g_assert_cmpuint(stored_count(), ==, 6);
}

enum {
    SAVERS = 2
};

/* Stands in for a store, in which each saver has one file. */
static struct {
    const struct edits *edits;
    pthread_mutex_t lock;
    struct content files[SAVERS];
    atomic_uint started, finished;
} race = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *keep_saving(void *unused)
{
    unsigned self = race.started++;
    g_autoptr(GRand) own = g_rand_new_with_seed(self);
    for (unsigned round = 0; round < 150; round++) {
        const uint8_t *text = race.edits->texts[g_rand_int(own) % race.edits->count];
        struct content content, before = race.files[self];
        AUTO(draft) draft = NULL;
        OK(draft_of_bytes(objects, bytes_of(text, race.edits->size), &content, &draft));
        if (round % 4 == 0)
            OK(deltas_store(objects, &before, &content));
        {
            LOCKED(&race.lock);
            race.files[self] = content;
        }
        g_clear_pointer(&draft, draft_free);
        assert_holds(&content, text, race.edits->size);
        if (round % 4 == 2)
            assert_sound(&content, text, race.edits->size);
    }
    race.finished++;
    return unused;
}

static void test_race(void)
{
    AUTO(edits) edits = edits_new(6, 300 * KIB);
    race.edits = edits;
    pthread_t savers[SAVERS];
    for (int i = 0; i < SAVERS; i++)
        pthread_create(&savers[i], NULL, keep_saving, NULL);
    uint64_t deleted = 0;
    for (; race.finished < SAVERS; g_usleep(500)) {
        AUTO(collector) collector = collector_begin(objects);
        struct content snapshot[SAVERS];
        {
            LOCKED(&race.lock);
            memcpy(snapshot, race.files, sizeof snapshot);
        }
        for (int i = 0; i < SAVERS; i++)
            OK(collector_mark(collector, &snapshot[i]));
        deleted += sweep(collector).objects;
    }
    for (int i = 0; i < SAVERS; i++)
        pthread_join(savers[i], NULL);
    g_assert_cmpuint(deleted, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/collector/held-alone", test_held_alone);
    add_test("/collector/nothing-leaks", test_nothing_leaks);
    add_test("/collector/open-drafts", test_open_drafts);
    add_test("/collector/shared-while-marking", test_shared_while_marking);
    add_test("/collector/too-late", test_too_late);
    add_test("/collector/purged-base", test_purged_base);
    add_test("/collector/overwritten-bytes-go", test_overwritten_bytes_go);
    add_test("/collector/damaged-list", test_damaged_list);
    add_test("/collector/damaged-garbage", test_damaged_garbage);
    add_test("/collector/interrupted", test_interrupted);
    add_test("/collector/race", test_race);
    return g_test_run();
}
