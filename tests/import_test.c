/* What no command can be made to send: a source that fails verification, and steps out of place. */
#include "store/import.h"

#define STEPS(...)                                                                                 \
    (const struct step[])                                                                          \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            STEP_KINDS                                                                             \
        }                                                                                          \
    }
#define DATA(offset, text)                                                                         \
    {                                                                                              \
        STEP_DATA, .number = (offset), .data = {(const uint8_t *)(text), sizeof(text) - 1 }        \
    }
#define PUT(bytes)                                                                                 \
    {                                                                                              \
        STEP_PUT, .state = { S_IFREG | 0644, .content.size = (bytes) }                             \
    }
#define FAR (1 << 24)

static struct store *new_store(void)
{
    g_autofree char *path = g_dir_make_tmp(NULL, NULL);
    struct store *store;
    g_assert_cmpint(store_open(path, true, &store), ==, 0);
    return store;
}

/* Imports a top directory that holds what the steps describe. */
static int import_top(struct store *store, enum import_style style, const struct step *steps)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    step_pack(packed, &(struct step){STEP_WHOLE, .time = SECOND});
    step_pack(packed, &(struct step){STEP_ENTER, .state.mode = S_IFDIR | 0755});
    for (; steps->kind != STEP_KINDS; steps++)
        step_pack(packed, steps);
    step_pack(packed, &(struct step){STEP_LEAVE});
    step_pack(packed, &(struct step){STEP_FINISH});

    AUTO(import) import = import_new(store, style, &(struct who){0}, NULL);
    TRY(import_apply(import, bytes_of(packed->data, packed->len)));
    return import_finish(import);
}

static void test_verification(void)
{
    const struct step open = {STEP_OPEN, "f"};
    const struct step *original = STEPS(open, DATA(0, "head"), DATA(FAR, "tail"), PUT(FAR + 9));
    const struct step *others[] = {
        STEPS(open, DATA(0, "heaD"), DATA(FAR, "tail"), PUT(FAR + 9)),
        STEPS(open, DATA(FAR, "tail"), PUT(FAR + 9)),
        STEPS(open, DATA(0, "head"), PUT(FAR + 9)),
        STEPS(open, DATA(0, "head"), DATA(99, "more"), DATA(FAR, "tail"), PUT(FAR + 9)),
        STEPS(open, DATA(0, "head"), DATA(FAR, "tail"), PUT(FAR + 8)),
        STEPS(open, DATA(0, "head"), DATA(FAR, "tail"),
              {STEP_PUT, .state = {S_IFREG | 0600, .content.size = FAR + 9}}),
        STEPS(open, DATA(0, "head"), DATA(FAR, "tail"), PUT(FAR + 9), {STEP_OPEN, "g"}, PUT(0)),
        STEPS({STEP_KINDS}),
    };
    AUTO(store) store = new_store();
    g_assert_cmpint(import_top(store, IMPORT_EXACT, original), ==, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_assert_cmpint(import_top(store, IMPORT_VERIFY, others[i]), ==, -EBUSY);
        g_assert_cmpint(import_top(store, IMPORT_VERIFY, original), ==, 0);
    }
}

static void test_steps_out_of_place(void)
{
    const struct step open = {STEP_OPEN, "f"};
    const struct step *wrong[] = {
        STEPS(DATA(0, "no file")),
        STEPS(PUT(0)),
        STEPS(open),
        STEPS(open, DATA(5, "back"), DATA(0, "wards"), PUT(9)),
        STEPS(open, DATA(0, "too long"), PUT(1)),
        STEPS(open, {STEP_PUT, .state.mode = 0644}),
        STEPS(open, {STEP_PUT, .state.mode = S_IFLNK | 0777}),
        STEPS({STEP_ENTER, "d", .state.mode = S_IFREG}),
        STEPS({STEP_LINK, "f", .number = 7}),
        STEPS({STEP_LEAVE}),
        STEPS({STEP_WHOLE}),
    };
    AUTO(store) store = new_store();
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_cmpint(import_top(store, IMPORT_EXACT, wrong[i]), ==, -EPROTO);
    g_assert_cmpint(import_top(store, IMPORT_EXACT, STEPS({STEP_OPEN, ".."}, PUT(0))), ==, -EINVAL);

    struct store_summary summary;
    store_summarize(store, &summary);
    g_assert_cmpuint(summary.files + summary.directories, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/import/verification", test_verification);
    g_test_add_func("/import/steps-out-of-place", test_steps_out_of_place);
    return g_test_run();
}
