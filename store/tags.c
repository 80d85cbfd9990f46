/* A tag is the note "tag/" and its folded name, which holds its time and its name as typed. */
#include "store/tags.h"

#include "lib/time_scan.h"
#include "store/private.h"

#define PREFIX "tag/"

/* Folds as a TIME is folded, and then the letters beyond ASCII. */
static char *note_name(const char *name)
{
    g_autofree char *folded = fold_text(name);
    g_autofree char *normal = g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT_COMPOSE);
    g_autofree char *lower = normal ? g_utf8_casefold(normal, -1) : NULL;
    return g_strconcat(PREFIX, lower ? lower : folded, NULL);
}

static bool is_too_long(const char *name)
{
    g_autofree char *note = note_name(name);
    return MAX(strlen(name), strlen(note) - strlen(PREFIX)) > NAME_MAX;
}

static bool is_printable(const char *name)
{
    if (!g_utf8_validate(name, -1, NULL))
        return false;
    while (*name && g_unichar_isprint(g_utf8_get_char(name)))
        name = g_utf8_next_char(name);
    return !*name;
}

static int check_name(const char *name)
{
    g_autofree char *folded = fold_text(name);
    if (!*folded || is_too_long(name))
        return fail(-EINVAL, "a tag's name takes from 1 to %d bytes", NAME_MAX);
    if (reads_as_time(name))
        return fail(-EINVAL, "'%s' reads as a time or a window, so it cannot name a tag", name);
    if (!is_printable(name) || strchr(name, '/'))
        return fail(-EINVAL, "a tag's name is printable text with no slash, and '%s' is not", name);
    /* Beside the two dots of a window, these would be lost. */
    if (strchr(". ", *name) || strchr(". ", name[strlen(name) - 1]))
        return fail(-EINVAL, "a tag's name cannot start or end with a dot or a space");
    return 0;
}

static int tag_decode(struct bytes value, struct tag **out)
{
    struct reader in = reader_of(value);
    char name[NAME_MAX + 1];
    int64_t time = get_time(&in);
    get_text(&in, get_string(&in), name, sizeof name);
    if (!reader_done(&in))
        return fail(-EIO, "the record of a tag is damaged; run `pastfs check`");
    *out = g_malloc(sizeof **out + strlen(name) + 1);
    (*out)->time = time;
    memcpy((*out)->name, name, strlen(name) + 1);
    return 0;
}

int tag_check_note(const char *note, struct bytes value)
{
    g_autofree struct tag *tag = NULL;
    return g_str_has_prefix(note, PREFIX) ? tag_decode(value, &tag) : 0;
}

int tag_find(struct store *store, const char *name, int64_t *time)
{
    if (is_too_long(name))
        return -ENOENT;
    g_autofree char *note = note_name(name);
    g_autoptr(GBytes) value = NULL;
    g_autofree struct tag *tag = NULL;
    TRY(store_get_note(store, note, &value));
    TRY(tag_decode(bytes_of_block(value), &tag));
    *time = tag->time;
    return 0;
}

static int require_free(struct store *store, const char *name, int64_t time)
{
    int64_t named;
    int found = tag_find(store, name, &named);
    if (found != 0 || named == time)
        return found == -ENOENT ? 0 : found;
    char text[TIME_TEXT_MAX];
    time_format(named, TIME_ISO, text);
    return fail(-EEXIST, "the tag '%s' already names %s; give --force to move it", name, text);
}

/* No save may begin at or before a tagged instant, even after a crash. */
static int settle(struct store *store, int64_t time)
{
    LOCKED(&store->lock);
    if (time > store_now(store))
        return fail(-ERANGE, "a tag cannot name an instant in the future");
    store->totals.settled = MAX(store->totals.settled, time);
    return store_keep_settled(store);
}

int tag_set(struct store *store, const char *name, int64_t time, bool move)
{
    TRY(check_name(name));
    LOCKED(&store->removing);
    if (!move)
        TRY(require_free(store, name, time));
    TRY(settle(store, time));

    WRITER(value, sizeof time + VARINT_MAX + NAME_MAX);
    put_time(&value, time);
    put_string(&value, bytes_of_text(name));
    g_autofree char *note = note_name(name);
    store->policy_changes++;
    TRY(store_set_note(store, note, written(&value)));
    return store_sync(store);
}

int tag_delete(struct store *store, const char *name)
{
    LOCKED(&store->removing);
    int64_t time;
    if (tag_find(store, name, &time) == -ENOENT)
        return fail(-ENOENT, "there is no tag '%s'; `pastfs tag` lists them", name);
    g_autofree char *note = note_name(name);
    store->policy_changes++;
    TRY(store_delete_note(store, note));
    return store_sync(store);
}

static int add_tag(void *tags, const char *note G_GNUC_UNUSED, struct bytes value)
{
    struct tag *tag;
    TRY(tag_decode(value, &tag));
    g_ptr_array_add(tags, tag);
    return 0;
}

static int compare_tags(const void *a, const void *b)
{
    const struct tag *first = *(struct tag *const *)a;
    const struct tag *second = *(struct tag *const *)b;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    return strcmp(first->name, second->name);
}

int tags_list(struct store *store, GPtrArray **out)
{
    g_autoptr(GPtrArray) tags = g_ptr_array_new_with_free_func(g_free);
    TRY(store_visit_notes(store, PREFIX, add_tag, tags));
    g_ptr_array_sort(tags, compare_tags);
    *out = g_steal_pointer(&tags);
    return 0;
}
