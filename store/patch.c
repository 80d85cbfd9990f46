#include "store/patch.h"

#include "store/draft.h"
#include "store/hunks.h"

/* patch(1) tells an empty file from a missing one by git's name for no bytes. */
#define EMPTY_BLOB "e69de29"

static uint32_t type_of(const struct version *version)
{
    return version->state.mode & S_IFMT;
}

static uint32_t mode_of(const struct version *version)
{
    return S_ISLNK(version->state.mode) ? S_IFLNK : version->state.mode;
}

int difference_status(struct objects *objects, const struct difference *difference, char *out)
{
    const struct version *before = difference->before, *after = difference->after;
    *out = !before ? 'A' : !after ? 'D' : type_of(before) != type_of(after) ? 'T' : 'M';
    bool same = false;
    if (*out == 'M' && mode_of(before) == mode_of(after) &&
        before->state.device == after->state.device)
        TRY(content_equal(objects, &before->state.content, &after->state.content, &same));
    if (same)
        *out = 0;
    return 0;
}

int difference_find_status(struct history *history, const struct difference *difference, char *out)
{
    struct objects *objects = store_objects(history_store(history));
    const struct version *before = difference->before, *after = difference->after;
    if (!before || !after || before->state.content.size != after->state.content.size)
        return difference_status(objects, difference, out);
    struct version old, new;
    TRY(history_at(history, difference->path, before->begin, &old));
    TRY(history_at(history, difference->path, after->begin, &new));
    return difference_status(objects, &(struct difference){difference->path, &old, &new}, out);
}

static bool needs_quotes(const char *path)
{
    while ((uint8_t)*path > ' ' && !strchr("\"\\\177", *path))
        path++;
    return *path;
}

/* As a C string if need be. A space needs it too, where nothing else shows the end of a name. */
static char *name_in(const char *side, const char *path)
{
    bool valid = g_utf8_validate(path, -1, NULL);
    if (valid && !needs_quotes(path))
        return g_strconcat(side, path, NULL);

    char spared[129] = "";
    for (int i = 0; i < 128 && valid; i++)
        spared[i] = (char)(128 + i);
    g_autofree char *escaped = g_strescape(path, spared);
    return g_strconcat("\"", side, escaped, "\"", NULL);
}

/* A link always gets its modes, or patch(1) would take it for a file. */
static void append_modes(GString *out, const struct version *before, const struct version *after)
{
    if (!before)
        g_string_append_printf(out, "new file mode %06o\n", mode_of(after));
    else if (!after)
        g_string_append_printf(out, "deleted file mode %06o\n", mode_of(before));
    else if (mode_of(before) != mode_of(after) || type_of(after) == S_IFLNK)
        g_string_append_printf(out, "old mode %06o\nnew mode %06o\n", mode_of(before),
                               mode_of(after));
    if (!before && after->state.content.size == 0)
        g_string_append(out, "index 0000000.." EMPTY_BLOB "\n");
    if (!after && before->state.content.size == 0)
        g_string_append(out, "index " EMPTY_BLOB "..0000000\n");
}

static bool is_special(const struct version *version)
{
    return version && type_of(version) != S_IFREG && type_of(version) != S_IFLNK;
}

/* What has no hunks gets no heading either, from which patch(1) would make an empty file. */
static int add_file(const struct patch *patch, const struct difference *difference,
                    struct patch_counts *counts)
{
    const struct version *before = difference->before, *after = difference->after;
    const struct content *old = before ? &before->state.content : NULL;
    const struct content *new = after ? &after->state.content : NULL;
    g_autofree char *a = name_in("a/", difference->path);
    g_autofree char *b = name_in("b/", difference->path);
    const char *from = before ? a : "/dev/null", *to = after ? b : "/dev/null";

    g_autoptr(GString) heading = g_string_new(NULL);
    g_string_append_printf(heading, "diff --git %s %s\n", a, b);
    append_modes(heading, before, after);
    size_t without_hunks = heading->len;
    g_string_append_printf(heading, "--- %s\n+++ %s\n", from, to);

    bool special = is_special(before) || is_special(after);
    bool same = (!old || !old->size) && (!new || !new->size);
    if (old && new &&mode_of(before) != mode_of(after))
        TRY(content_equal(patch->objects, old, new, &same));
    int result = special ? HUNKS_BINARY
                 : same  ? 0
                         : hunks_add(patch, old, new, heading->str, counts);
    counts->binary |= result == HUNKS_BINARY;

    if (patch->lines && result == HUNKS_BINARY)
        g_string_append_printf(patch->lines, "%s files %s and %s differ\n",
                               special ? "Special" : "Binary", from, to);
    else if (patch->lines && same)
        g_string_append_len(patch->lines, heading->str, (gssize)without_hunks);
    return MIN(result, 0);
}

int patch_add(const struct patch *patch, const struct difference *difference,
              struct patch_counts *out)
{
    const struct version *before = difference->before, *after = difference->after;
    *out = (struct patch_counts){0};
    if (!before || !after || type_of(before) == type_of(after))
        return add_file(patch, difference, out);

    /* A patch cannot give a file another type. */
    TRY(add_file(patch, &(struct difference){difference->path, before, NULL}, out));
    return add_file(patch, &(struct difference){difference->path, NULL, after}, out);
}
