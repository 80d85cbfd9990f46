/* Packs: the records of objects by ascending id, then a table of them, which ends in its size. */
#pragma once

#include "remote/remote.h"
#include "store/freight.h"

enum {
    PACK_SIZE = 16 << 20
};

struct item {
    uint64_t id;
    uint64_t check; /* the start of the object's digest, which ties the record to the id */
    uint32_t offset, size;
    bool list;
};

struct table {
    struct piece pack;
    struct item items[]; /* `pack.count` of them */
};

DEFINE_AUTO(table, g_free)

/* Downloads a whole pack. Its records are still to be verified. */
int pack_get(struct remote *remote, const struct piece *pack, GByteArray *bytes,
             struct table **out);

/* Downloads a pack that no head describes, by its name. -EBADMSG unless its table is sound. */
int pack_identify(struct remote *remote, const char *name, struct table **out);

/* Verifies an item's record, given the bytes of its pack from `offset` on. */
int pack_take(const struct remote *remote, const struct table *table, const struct item *item,
              const GByteArray *bytes, uint64_t offset, struct parcel *out);

/* Finds objects among packs. It downloads tables as it needs them, and keeps some. */
struct catalog *catalog_new(struct remote *remote);
void catalog_free(struct catalog *catalog);

/* `packs` may be NULL. A remote sets its own catalog to each new head. */
void catalog_set(struct catalog *catalog, const GArray *packs);

/* Has each table downloaded again when it is next needed. */
void catalog_forget(struct catalog *catalog);

/* What these give lasts until the next call. An object that no pack holds is -ENOENT. */
int catalog_table(struct catalog *catalog, const struct piece *pack, const struct table **out);
int catalog_find(struct catalog *catalog, uint64_t id, const struct table **table,
                 const struct item **item);

/* Fills packs and uploads several at once. Each is added to the draft when it has arrived. */
struct packer *packer_new(struct remote *remote, struct head *draft);
void packer_free(struct packer *packer);
DEFINE_AUTO(packer, packer_free)

/* Ids must ascend, from one packer_flush() to the next. Returns 1 if that started an upload. */
int packer_add(struct packer *packer, struct parcel parcel);

/* Returns once all that was added is in the draft. */
int packer_flush(struct packer *packer);

/* The check of an item with that digest. */
static inline uint64_t check_of(const struct digest *digest)
{
    struct reader in = reader_of(bytes_of(digest->bytes, DIGEST_SIZE));
    return get_u64(&in);
}
