/*
 * Reads any bytes as what a remote holds, or a server says. Digests are made to fit, as whoever can
 * write to a remote could. Nothing is contacted: the transport here serves the input.
 */
#include "remote/pack.h"
#include "remote/s3_reply.h"
#include "tests/fuzz/target.h"

static struct bytes served;

static int serve(struct transport *transport G_GNUC_UNUSED, const struct download *download)
{
    g_byte_array_set_size(download->into, 0);
    append_bytes(download->into, served);
    return 0;
}

static void try_head(struct bytes fields)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    append_bytes(bytes, bytes_of_text("pastfs remote, format 1\n"));
    append_bytes(bytes, fields);
    append_bytes(bytes, bytes_of(digest_of(bytes_of_array(bytes)).bytes, DIGEST_SIZE));
    AUTO(head) head = NULL;
    if (head_decode(bytes_of_array(bytes), &head) != 0)
        return;
    page_decode(fields, head);

    AUTO(head) again = NULL;
    head_encode(head, g_byte_array_set_size(bytes, 0));
    g_assert_cmpint(head_decode(bytes_of_array(bytes), &again), ==, 0);
    g_assert_true(journal_marks_equal(&again->mark, &head->mark));
}

/* Its first two bytes say how many objects it has, and how much of it is the table. */
static void try_pack(struct bytes input)
{
    struct reader in = reader_of(input);
    struct piece pack = {PIECE_PACK, .first = 1, .last = 1000};
    pack.count = get_u8(&in);
    pack.covered = get_u8(&in);
    served = get_bytes(&in, reader_left(&in));
    pack.size = served.size;
    if (pack.count == 0 || pack.covered >= pack.size)
        return;
    pack.digest = digest_of(bytes_of(served.data + pack.size - pack.covered, pack.covered));

    struct transport transport = {&(struct transport_functions){.get = serve}};
    struct remote remote = {"fuzzed", &transport};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    AUTO(table) table = NULL;
    if (pack_get(&remote, &pack, bytes, &table) != 0)
        return;
    for (uint64_t i = 0; i < pack.count; i++)
        pack_take(&remote, table, &table->items[i], bytes, 0, &(struct parcel){0});
}

static int try_name(void *context G_GNUC_UNUSED, const char *name)
{
    piece_name_parse(name, &(enum piece_kind){0}, &(uint64_t){0});
    return 0;
}

static void try_reply(struct bytes body)
{
    g_autofree char *cursor = NULL;
    s3_read_listing(body, "", &cursor, try_name, NULL);
    int error = s3_refusal(&(struct address){(char[]){"s3://fuzzed"}}, 400, body);
    for (const char *at = failure(error); *at; at++)
        g_assert_false(g_ascii_iscntrl(*at));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = bytes_of(data, size);
    try_head(input);
    try_pack(input);
    try_reply(input);
    parcel_verify((struct parcel){1, input}, &(struct record){0});
    return 0;
}
