#include "remote/head.h"

#include <inttypes.h>

#define MAGIC "pastfs remote, format "
#define FORMAT "1\n"

/* Times stay clear of TIME_NEVER, so that the next instant can be counted to. */
static const int64_t TIME_LATEST = TIME_NEVER - 365 * 86400 * SECOND;

static const char *const FOLDERS[PIECE_KINDS] = {"journal", "packs", "pages"};

struct piece_name piece_name(const struct piece *piece)
{
    struct piece_name name;
    struct reader digest = reader_of(bytes_of(piece->digest.bytes, DIGEST_SIZE));
    uint64_t high = get_u64(&digest), low = get_u64(&digest);
    g_snprintf(name.text, sizeof name.text, "%s/%012" PRIu64 "-%016" PRIx64 "%016" PRIx64,
               FOLDERS[piece->kind], piece->sequence, high, low);
    return name;
}

bool piece_name_parse(const char *name, enum piece_kind *kind, uint64_t *sequence)
{
    for (*kind = 0; *kind < PIECE_KINDS; ++*kind) {
        size_t size = strlen(FOLDERS[*kind]);
        if (!g_str_has_prefix(name, FOLDERS[*kind]) || name[size] != '/')
            continue;
        char *end;
        *sequence = g_ascii_strtoull(name + size + 1, &end, 10);
        return *end == '-' && strspn(end + 1, "0123456789abcdef") == 32 && !strchr(end, '/');
    }
    return false;
}

struct head *head_new(void)
{
    struct head *head = g_new(struct head, 1);
    *head = (struct head){.next_id = 1, .mark = {TIME_DAWN}, .notes = g_bytes_new_static("", 0)};
    for (enum piece_kind kind = 0; kind < PIECE_KINDS; kind++)
        head->pieces[kind] = g_array_new(false, false, sizeof(struct piece));
    return head;
}

struct head *head_copy(const struct head *head)
{
    struct head *copy = g_memdup2(head, sizeof *head);
    g_bytes_ref(copy->notes);
    for (enum piece_kind kind = 0; kind < PIECE_KINDS; kind++)
        copy->pieces[kind] = g_array_copy(head->pieces[kind]);
    return copy;
}

void head_free(struct head *head)
{
    g_bytes_unref(head->notes);
    for (enum piece_kind kind = 0; kind < PIECE_KINDS; kind++)
        g_array_unref(head->pieces[kind]);
    g_free(head);
}

static void append_piece(GByteArray *out, const struct piece *piece)
{
    WRITER(bytes, DIGEST_SIZE + 7 * VARINT_MAX);
    put_u8(&bytes, piece->kind);
    put_varint(&bytes, piece->sequence);
    put_varint(&bytes, piece->size);
    put_varint(&bytes, piece->covered);
    put_bytes(&bytes, bytes_of(piece->digest.bytes, DIGEST_SIZE));
    put_varint(&bytes, piece->count);
    put_signed(&bytes, piece->first);
    put_signed(&bytes, piece->last);
    append_bytes(out, written(&bytes));
}

static struct piece get_piece(struct reader *in)
{
    struct piece piece = {.kind = get_u8(in)};
    piece.sequence = get_varint(in);
    piece.size = get_varint(in);
    piece.covered = get_varint(in);
    struct bytes digest = get_bytes(in, DIGEST_SIZE);
    memcpy(piece.digest.bytes, digest.data, digest.size);
    piece.count = get_varint(in);
    piece.first = get_signed(in);
    piece.last = get_signed(in);
    in->bad |= piece.kind >= PIECE_KINDS || piece.size > PIECE_SIZE_MAX ||
               piece.covered > PIECE_SIZE_MAX || piece.count == 0 || piece.count > piece.covered;
    in->bad |= piece.kind == PIECE_PACK &&
               (piece.covered >= piece.size || piece.first < 1 || piece.last < piece.first ||
                (uint64_t)piece.last >= OBJECT_ID_MAX);
    return piece;
}

void head_encode(const struct head *head, GByteArray *out)
{
    WRITER(fields, 128);
    put_bytes(&fields, bytes_of_text(MAGIC FORMAT));
    put_u64(&fields, head->id);
    put_u64(&fields, head->sequence);
    put_u64(&fields, head->stamp);
    put_u64(&fields, head->generation);
    put_u64(&fields, head->next_id);
    put_time(&fields, head->mark.until);
    put_u64(&fields, head->mark.revision);
    put_u64(&fields, head->mark.notes);
    append_bytes(out, written(&fields));
    append_string(out, bytes_of_block(head->notes));

    for (enum piece_kind kind = 0; kind < PIECE_KINDS; kind++) {
        const GArray *pieces = head->pieces[kind];
        unsigned paged = kind == PIECE_PAGE ? 0 : pieces->len - pieces->len % PAGE_LENGTH;
        for (unsigned i = paged; i < pieces->len; i++)
            append_piece(out, PIECE(pieces, i));
    }
    struct digest digest = digest_of(bytes_of_array(out));
    append_bytes(out, bytes_of(digest.bytes, DIGEST_SIZE));
}

static int open_head(struct bytes bytes, struct reader *in)
{
    if (bytes.size < strlen(MAGIC FORMAT) + DIGEST_SIZE)
        return -EBADMSG;
    struct bytes body = bytes_of(bytes.data, bytes.size - DIGEST_SIZE);
    struct digest digest = digest_of(body);
    *in = reader_of(body);
    if (memcmp(digest.bytes, body.data + body.size, DIGEST_SIZE) != 0 ||
        bytes_compare(get_bytes(in, strlen(MAGIC)), bytes_of_text(MAGIC)) != 0)
        return -EBADMSG;
    if (bytes_compare(get_bytes(in, strlen(FORMAT)), bytes_of_text(FORMAT)) != 0)
        return fail(-ENOTSUP, "the remote has a newer format than this pastfs reads; upgrade it");
    return 0;
}

int head_decode(struct bytes bytes, struct head **out)
{
    struct reader in;
    TRY(open_head(bytes, &in));
    AUTO(head) head = head_new();
    head->id = get_u64(&in);
    head->sequence = get_u64(&in);
    head->stamp = get_u64(&in);
    head->generation = get_u64(&in);
    head->next_id = get_u64(&in);
    head->mark.until = get_time(&in);
    head->mark.revision = get_u64(&in);
    head->mark.notes = get_u64(&in);
    struct bytes notes = get_string(&in);
    g_bytes_unref(head->notes);
    head->notes = g_bytes_new(notes.data, notes.size);

    while (!in.bad && reader_left(&in) > 0) {
        struct piece piece = get_piece(&in);
        if (!in.bad)
            g_array_append_val(head->pieces[piece.kind], piece);
    }
    if (in.bad || head->next_id >= OBJECT_ID_MAX || head->mark.until > TIME_LATEST ||
        !head->generation)
        return -EBADMSG;
    *out = g_steal_pointer(&head);
    return 0;
}

void page_encode(const struct piece *pieces, GByteArray *out)
{
    for (unsigned i = 0; i < PAGE_LENGTH; i++)
        append_piece(out, &pieces[i]);
}

int page_decode(struct bytes bytes, struct head *head)
{
    g_autofree struct piece *pieces = g_new(struct piece, PAGE_LENGTH);
    struct reader in = reader_of(bytes);
    for (unsigned i = 0; i < PAGE_LENGTH; i++) {
        pieces[i] = get_piece(&in);
        in.bad |= pieces[i].kind != pieces[0].kind || pieces[i].kind == PIECE_PAGE;
    }
    if (!reader_done(&in))
        return -EBADMSG;
    g_array_prepend_vals(head->pieces[pieces[0].kind], pieces, PAGE_LENGTH);
    return 0;
}
