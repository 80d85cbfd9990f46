#include "lib/xattrs.h"

#include "lib/codec.h"

#include <linux/limits.h>

struct xattr {
    char name[XATTR_NAME_MAX + 1];
    struct bytes value;
};

static int get_xattr(struct reader *in, struct xattr *xattr)
{
    get_text(in, get_string(in), xattr->name, sizeof xattr->name);
    xattr->value = get_string(in);
    return in->bad ? fail(-EIO, "the extended attributes are malformed") : 0;
}

int xattrs_visit(struct bytes packed, xattr_visitor *visit, void *context)
{
    for (struct reader in = reader_of(packed); reader_left(&in);) {
        struct xattr xattr;
        TRY(get_xattr(&in, &xattr));
        TRY(visit(context, xattr.name, xattr.value));
    }
    return 0;
}

/* Where an attribute lies among the packed bytes; if it is missing, where it would, with size 0. */
struct slot {
    size_t offset, size;
    struct bytes value;
};

static int find_slot(struct bytes packed, const char *name, struct slot *slot)
{
    *slot = (struct slot){0};
    for (struct reader in = reader_of(packed); reader_left(&in);) {
        struct xattr xattr;
        TRY(get_xattr(&in, &xattr));
        size_t end = packed.size - reader_left(&in);
        int order = strcmp(xattr.name, name);
        if (order == 0)
            *slot = (struct slot){slot->offset, end - slot->offset, xattr.value};
        if (order >= 0)
            break;
        slot->offset = end;
    }
    return 0;
}

int xattrs_get(struct bytes packed, const char *name, struct bytes *value)
{
    struct slot slot;
    TRY(find_slot(packed, name, &slot));
    *value = slot.value;
    return slot.size ? 0 : -ENODATA;
}

static int measure_name(void *size, const char *name, struct bytes value G_GNUC_UNUSED)
{
    *(size_t *)size += strlen(name) + 1;
    return 0;
}

/* With more names than the kernel can list, no program could copy the file whole. */
static int admit_name(struct bytes packed, const char *name)
{
    size_t size = strlen(name) + 1;
    TRY(xattrs_visit(packed, measure_name, &size));
    return size > XATTR_LIST_MAX ? -ENOSPC : 0;
}

int xattrs_set(GByteArray *packed, const char *name, const struct bytes *value)
{
    struct slot slot;
    TRY(find_slot(bytes_of_array(packed), name, &slot));
    if (value && !slot.size)
        TRY(admit_name(bytes_of_array(packed), name));

    size_t capacity = strlen(name) + (value ? value->size : 0) + VARINT_MAX + VARINT_MAX;
    g_autofree uint8_t *buffer = g_malloc(capacity);
    struct writer out = writer_of(buffer, capacity);
    if (value) {
        put_string(&out, bytes_of_text(name));
        put_string(&out, *value);
    }
    struct bytes added = written(&out);
    if (packed->len - slot.size + added.size > XATTRS_SIZE_MAX)
        return -ENOSPC;

    if (slot.size)
        g_array_remove_range((GArray *)packed, (guint)slot.offset, (guint)slot.size);
    g_array_insert_vals((GArray *)packed, (guint)slot.offset, added.data, (guint)added.size);
    return 0;
}
