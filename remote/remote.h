/*
 * A remote: a head and its pieces, behind a transport. For one thread at a time.
 *
 * 1. A piece is uploaded before a head lists it, never changes, and is removed only after a head
 *    without it is in place. So the head always describes a whole prefix of history.
 * 2. The head is replaced only on condition that it is the one that was read.
 * 3. A piece's name holds the sequence of the head that it is for. So a name that a head has passed
 *    over is never listed again, and removing it is safe for any writer, however late.
 *
 * Whatever is downloaded is verified. A piece that is missing or damaged is -EBADMSG; a reader that
 * meets that may only have been overtaken, and tries again if the head has changed.
 */
#pragma once

#include "remote/head.h"
#include "remote/transport.h"

#define HEAD_NAME "head"

struct remote {
    const char *name;
    struct transport *transport;
    struct head *head; /* as last read or written, or NULL */
    char *tag;         /* of the head's object, even a damaged one; or NULL */
    GHashTable *pages; /* the bytes of the head's pages, by name */
    struct catalog *catalog;
};

/* Makes no request. */
int remote_open(const struct address *address, struct patience patience, struct remote **out);
void remote_close(struct remote *remote);
DEFINE_AUTO(remote, remote_close)

/* Reads the head, unless it is unchanged. -ENOENT if there is none, -EBADMSG if it is damaged. */
int remote_refresh(struct remote *remote);

/* After `error` on the way to a piece: whether the head has moved on, so as to try again. */
bool remote_moved_on(struct remote *remote, int error);

/* A copy of the head, to become the next one. */
struct head *remote_draft(const struct remote *remote);

/*
 * Replaces the head by the draft, and readies that to become the one after. Then removes the pieces
 * that only the old head listed. -ESTALE if another has replaced the head first.
 */
int remote_commit(struct remote *remote, struct head *draft);

/* Removes what pushes that were cut short have left. Only for the writer of the present head. */
int remote_sweep(struct remote *remote);

/* Fails with -ENOTSUP unless the server holds PUTs to their conditions. */
int remote_probe(struct remote *remote);

/* Whether the name is of nothing but a write that was cut short. */
bool remote_is_scrap(const char *name);

/* Describes a segment or a page, and then uploads it, compressed. */
struct piece piece_of(enum piece_kind kind, struct bytes bytes, uint64_t count);
int remote_put(struct remote *remote, struct piece *piece, uint64_t sequence, struct bytes bytes);

/* Appends the bytes of a segment or a page. */
int remote_get(struct remote *remote, const struct piece *piece, GByteArray *out);

/* Downloads a part of a piece, as it is stored. */
int remote_get_part(struct remote *remote, const struct piece *piece, uint64_t offset,
                    uint64_t size, GByteArray *into);

static inline int remote_damaged(const struct remote *remote, const struct piece *piece,
                                 const char *how)
{
    return fail(-EBADMSG, "%s/%s %s; run `pastfs check --remote` on the store that writes there",
                remote->name, piece_name(piece).text, how);
}
