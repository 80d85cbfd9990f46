/*
 * The head: the one object of a remote that is ever replaced. It lists all the others, its pieces.
 * docs/remote.md gives the bytes.
 */
#pragma once

#include "store/journal.h"
#include "store/object_record.h"

enum piece_kind {
    PIECE_SEGMENT, /* of the journal */
    PIECE_PACK,    /* of content */
    PIECE_PAGE,    /* of a long list of either */
    PIECE_KINDS
};

enum {
    PIECE_NAME_MAX = 64,
    PIECE_SIZE_MAX = SEGMENT_SIZE_MAX,
    PAGE_LENGTH = 512,
};

struct piece {
    enum piece_kind kind;
    uint64_t sequence;    /* of the head that it was uploaded for */
    uint64_t size;        /* as stored */
    uint64_t covered;     /* the size of a pack's table, or of anything else uncompressed */
    struct digest digest; /* of those bytes */
    uint64_t count;       /* of events, objects or pieces */
    int64_t first, last;  /* a pack's lowest and highest id; in `last`, a segment's last time */
};

#define PIECE(array, i) (&g_array_index(array, struct piece, i))

struct piece_name {
    char text[PIECE_NAME_MAX];
};

struct piece_name piece_name(const struct piece *piece);

/* Whether a name is like a piece's, and if so of which kind and sequence. */
bool piece_name_parse(const char *name, enum piece_kind *kind, uint64_t *sequence);

struct head {
    uint64_t id;         /* of the remote, for good */
    uint64_t sequence;   /* one more than that of the head that it replaced */
    uint64_t stamp;      /* chosen anew by each push; only the store that knows it may push next */
    uint64_t generation; /* changes when the journal does other than grow */
    uint64_t next_id;    /* above every object that the remote ever held */
    struct journal_mark mark;
    GBytes *notes;
    GArray *pieces[PIECE_KINDS];
};

struct head *head_new(void);
struct head *head_copy(const struct head *head);
void head_free(struct head *head);
DEFINE_AUTO(head, head_free)

/* A head holds its pages, and of each other list what is left after its full pages. */
void head_encode(const struct head *head, GByteArray *out);

/* Gives a head that still lacks what is on its pages. -EBADMSG if the bytes are damaged. */
int head_decode(struct bytes bytes, struct head **out);

/* A page is PAGE_LENGTH pieces of one kind. */
void page_encode(const struct piece *pieces, GByteArray *out);

/* Puts a page's pieces in front of their list. */
int page_decode(struct bytes bytes, struct head *head);
