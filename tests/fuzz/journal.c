/*
 * Replays a downloaded journal into a replica, and reads the result.
 *
 * The journal is a sample store's. Each three bytes of an input pick a byte of it, and add to that.
 * The input is also tried as the tags and rules.
 */
#include "store/journal.h"

#include "lib/codec.h"
#include "store/rules.h"
#include "store/tags.h"
#include "tests/fuzz/sample.h"
#include "tests/fuzz/target.h"

#include <stdlib.h>

static struct segment sound;
static struct store *replica;

static void remove_replica(void)
{
    g_clear_pointer(&replica, sample_remove);
}

static void take_journal(void)
{
    struct store *store = sample_filled();
    struct extract *extract;
    sound.events = g_byte_array_new();
    g_assert_cmpint(
        extract_open(store, &(struct journal_mark){TIME_DAWN}, store_now(store), true, &extract),
        ==, 0);
    g_assert_cmpint(extract_take(extract, TIME_NEVER - 1, &sound), >=, 0);
    g_assert_cmpuint(sound.count, >, 0);
    extract_free(extract);
    sample_remove(store);
    g_assert_cmpint(atexit(remove_replica), ==, 0);
}

static void try_notes(struct bytes notes)
{
    g_autoptr(GPtrArray) tags = NULL;
    g_autoptr(GVariant) rules = NULL;
    if (follower_set_notes(replica, notes, &(bool){0}) != 0)
        return;
    tags_list(replica, &tags);
    rules_list(replica, &rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!sound.events)
        take_journal();
    if (!replica) {
        replica = sample_empty();
        g_assert_cmpint(follower_begin(replica), ==, 0);
    }
    try_notes(bytes_of(data, size));

    size_t length = sound.events->len;
    g_autofree uint8_t *events = g_memdup2(sound.events->data, length);
    for (size_t i = 0; i + 2 < size; i += 3)
        events[(data[i] | (size_t)data[i + 1] << 8) % length] += data[i + 2];
    struct journal_position to = {1, sound.count, sound.last};
    int error = follower_replay(replica, bytes_of(events, length), 0, &to, NULL);
    g_assert_true(error == 0 || (error == -EBADMSG && size > 2));
    if (error == 0) {
        sample_read(replica);
        remove_replica();
    }
    return 0;
}
