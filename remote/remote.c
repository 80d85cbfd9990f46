#include "remote/remote.h"

#include "remote/pack.h"

#include <zstd.h>

#define PROBE_PREFIX "probe-"

enum {
    HEAD_SIZE_MAX = 256 << 20,
    LEVEL = 3,
    HEAD_READS_MAX = 8,
};

static GHashTable *pages_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_byte_array_unref);
}

int remote_open(const struct address *address, struct patience patience, struct remote **out)
{
    struct transport *transport;
    TRY(transport_open(address, patience, &transport));
    *out = g_new(struct remote, 1);
    **out = (struct remote){transport->address->name, transport, .pages = pages_new(),
                            .catalog = catalog_new(*out)};
    return 0;
}

void remote_close(struct remote *remote)
{
    catalog_free(remote->catalog);
    g_clear_pointer(&remote->head, head_free);
    g_free(remote->tag);
    g_hash_table_unref(remote->pages);
    transport_close(remote->transport);
    g_free(remote);
}

int remote_get_part(struct remote *remote, const struct piece *piece, uint64_t offset,
                    uint64_t size, GByteArray *into)
{
    struct piece_name name = piece_name(piece);
    int result = transport_get(remote->transport, &(struct download){name.text, size < piece->size,
                                                                     offset, size, NULL, into});
    if (result == -ENOENT)
        return remote_damaged(remote, piece, "is missing");
    if (result == -EBADMSG || (result == 0 && into->len != size))
        return remote_damaged(remote, piece, "has the wrong size");
    return result;
}

struct piece piece_of(enum piece_kind kind, struct bytes bytes, uint64_t count)
{
    return (struct piece){kind, .covered = bytes.size, .digest = digest_of(bytes), .count = count};
}

int remote_put(struct remote *remote, struct piece *piece, uint64_t sequence, struct bytes bytes)
{
    if (bytes.size > PIECE_SIZE_MAX)
        return fail(-EFBIG, "one instant of history is more than a remote can hold");
    size_t room = ZSTD_compressBound(bytes.size);
    g_autofree uint8_t *packed = g_malloc(room);
    piece->size = ZSTD_compress(packed, room, bytes.data, bytes.size, LEVEL);
    piece->sequence = sequence;
    if (ZSTD_isError(piece->size))
        return -ENOMEM;
    struct piece_name name = piece_name(piece);
    return transport_put(remote->transport,
                         &(struct upload){name.text, bytes_of(packed, piece->size)});
}

int remote_get(struct remote *remote, const struct piece *piece, GByteArray *out)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    TRY(remote_get_part(remote, piece, 0, piece->size, packed));
    size_t start = out->len;
    g_byte_array_set_size(out, start + piece->covered);
    size_t size = ZSTD_decompress(out->data + start, piece->covered, packed->data, packed->len);
    if (size != piece->covered || memcmp(digest_of(bytes_of(out->data + start, size)).bytes,
                                         &piece->digest, DIGEST_SIZE) != 0)
        return remote_damaged(remote, piece, "is damaged");
    return 0;
}

/* Takes all three over. `head` and `pages` are NULL if there is no sound head. */
static void set_head(struct remote *remote, struct head *head, char *tag, GHashTable *pages)
{
    g_clear_pointer(&remote->head, head_free);
    g_free(remote->tag);
    g_hash_table_unref(remote->pages);
    remote->head = head;
    remote->tag = tag;
    remote->pages = pages ?: pages_new();
    catalog_set(remote->catalog, head ? head->pieces[PIECE_PACK] : NULL);
}

static int read_page(struct remote *remote, const struct piece *page, struct head *head,
                     GHashTable *pages)
{
    struct piece_name name = piece_name(page);
    GByteArray *known = g_hash_table_lookup(remote->pages, name.text);
    GByteArray *bytes = known ? g_byte_array_ref(known) : g_byte_array_new();
    g_hash_table_insert(pages, g_strdup(name.text), bytes);
    if (!known)
        TRY(remote_get(remote, page, bytes));
    if (page_decode(bytes_of_array(bytes), head) != 0)
        return remote_damaged(remote, page, "is malformed");
    return 0;
}

static int read_head(struct remote *remote, struct bytes bytes, const char *tag)
{
    AUTO(head) head = NULL;
    g_autoptr(GHashTable) pages = pages_new();
    int result = head_decode(bytes, &head);
    if (result == -EBADMSG)
        return fail(result, "%s/" HEAD_NAME " is damaged, or is not of a pastfs remote",
                    remote->name);
    TRY(result);
    for (unsigned i = head->pieces[PIECE_PAGE]->len; i-- > 0;)
        TRY(read_page(remote, PIECE(head->pieces[PIECE_PAGE], i), head, pages));
    set_head(remote, g_steal_pointer(&head), g_strdup(tag), g_steal_pointer(&pages));
    return 0;
}

/* A page that has gone may mean a newer head, so a damaged one is read until it stays the same. */
int remote_refresh(struct remote *remote)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (unsigned reads = 1;; reads++) {
        g_autofree char *tag = NULL;
        struct download download = {HEAD_NAME, .size = HEAD_SIZE_MAX,
                                    .unless = remote->head ? remote->tag : NULL, bytes, &tag};
        int result = transport_get(remote->transport, &download);
        if (result == -ENOENT) {
            set_head(remote, NULL, NULL, NULL);
            return fail(result, "nothing has been pushed to %s", remote->name);
        }
        if (result != 0)
            return result == -EALREADY ? 0 : result;

        result = read_head(remote, bytes_of_array(bytes), tag);
        if (result != -EBADMSG || g_strcmp0(tag, remote->tag) == 0)
            return result;
        set_head(remote, NULL, g_steal_pointer(&tag), NULL);
        if (reads == HEAD_READS_MAX)
            return fail(-EREMOTEIO,
                        "%s/" HEAD_NAME " is unsound, and another at each reading; is "
                        "the endpoint that of an S3 server?",
                        remote->name);
    }
}

bool remote_moved_on(struct remote *remote, int error)
{
    if (error != -EBADMSG || !remote->head)
        return false;
    g_autofree char *message = g_strdup(failure(error));
    uint64_t sequence = remote->head->sequence;
    bool moved = remote_refresh(remote) == 0 && remote->head && remote->head->sequence != sequence;
    fail(error, "%s", message);
    return moved;
}

struct head *remote_draft(const struct remote *remote)
{
    struct head *draft = head_copy(remote->head);
    draft->sequence++;
    return draft;
}

static int write_page(struct remote *remote, struct head *draft, const struct piece *listed,
                      GHashTable *pages)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    page_encode(listed, bytes);
    struct piece page = piece_of(PIECE_PAGE, bytes_of_array(bytes), PAGE_LENGTH);
    const GArray *old = remote->head ? remote->head->pieces[PIECE_PAGE] : NULL;
    for (unsigned i = 0; old && i < old->len && !page.sequence; i++)
        if (memcmp(&PIECE(old, i)->digest, &page.digest, DIGEST_SIZE) == 0)
            page = *PIECE(old, i);
    if (!page.sequence)
        TRY(remote_put(remote, &page, draft->sequence, bytes_of_array(bytes)));
    g_array_append_val(draft->pieces[PIECE_PAGE], page);
    g_hash_table_insert(pages, g_strdup(piece_name(&page).text), g_steal_pointer(&bytes));
    return 0;
}

static int write_head(struct remote *remote, struct head *draft)
{
    g_autoptr(GHashTable) pages = pages_new();
    g_array_set_size(draft->pieces[PIECE_PAGE], 0);
    for (enum piece_kind kind = 0; kind < PIECE_PAGE; kind++)
        for (unsigned i = 0; i + PAGE_LENGTH <= draft->pieces[kind]->len; i += PAGE_LENGTH)
            TRY(write_page(remote, draft, PIECE(draft->pieces[kind], i), pages));

    g_autoptr(GByteArray) bytes = g_byte_array_new();
    head_encode(draft, bytes);
    char *tag = NULL;
    struct upload upload = {HEAD_NAME, bytes_of_array(bytes), remote->tag ?: TAG_ABSENT, &tag};
    int result = transport_put(remote->transport, &upload);
    if (result == 0)
        set_head(remote, head_copy(draft), tag, g_steal_pointer(&pages));
    if (result != -ESTALE)
        return result;

    /* The head in the way may be this very one, from a try whose reply was lost. */
    TRY(remote_refresh(remote));
    const struct head *found = remote->head;
    if (found && found->stamp == draft->stamp && found->sequence == draft->sequence)
        return 0;
    return fail(-ESTALE, "another store wrote to %s at the same time", remote->name);
}

static GHashTable *names_in(const struct head *head)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (enum piece_kind kind = 0; head && kind < PIECE_KINDS; kind++)
        for (unsigned i = 0; i < head->pieces[kind]->len; i++)
            g_hash_table_add(names, g_strdup(piece_name(PIECE(head->pieces[kind], i)).text));
    return names;
}

static int remove_unlisted(struct remote *remote, GHashTable *names)
{
    g_autoptr(GHashTable) listed = names_in(remote->head);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        if (!g_hash_table_contains(listed, name))
            TRY(transport_remove(remote->transport, name));
    return 0;
}

int remote_commit(struct remote *remote, struct head *draft)
{
    g_autoptr(GHashTable) before = names_in(remote->head);
    TRY(write_head(remote, draft));
    draft->sequence++;
    return remove_unlisted(remote, before);
}

bool remote_is_scrap(const char *name)
{
    return g_pattern_match_simple(PROBE_PREFIX "????????????????*", name) ||
           g_pattern_match_simple(HEAD_NAME ".??????", name);
}

struct sweep {
    uint64_t sequence;
    GHashTable *names;
};

static int note_name(void *context, const char *name)
{
    struct sweep *sweep = context;
    enum piece_kind kind;
    uint64_t sequence;
    if (piece_name_parse(name, &kind, &sequence) && sequence <= sweep->sequence)
        g_hash_table_add(sweep->names, g_strdup(name));
    return 0;
}

int remote_sweep(struct remote *remote)
{
    g_autoptr(GHashTable) names = names_in(NULL);
    TRY(transport_list(remote->transport, note_name,
                       &(struct sweep){remote->head->sequence, names}));
    return remove_unlisted(remote, names);
}

static int probe(struct remote *remote, const char *name, bool *held)
{
    g_autofree char *first = NULL;
    struct transport *transport = remote->transport;
    TRY(transport_put(transport, &(struct upload){name, bytes_of_text("1"), NULL, &first}));
    TRY(transport_put(transport, &(struct upload){name, bytes_of_text("2")}));
    const char *wrong[] = {TAG_ABSENT, first};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong) && *held; i++) {
        int result = transport_put(transport, &(struct upload){name, bytes_of_text("3"), wrong[i]});
        if (result != -ESTALE)
            TRY(result);
        *held = result == -ESTALE;
    }
    return transport_remove(transport, name);
}

int remote_probe(struct remote *remote)
{
    g_autofree char *name = g_strdup_printf(PROBE_PREFIX "%" G_GINT64_MODIFIER "x", random_id());
    bool held = true;
    TRY(probe(remote, name, &held));
    if (!held)
        return fail(-ENOTSUP,
                    "the server of %s ignores conditional PUTs, so two writers could ruin the "
                    "remote; use one that honours If-Match and If-None-Match",
                    remote->name);
    return 0;
}
