/*
 * Large files are compared through a pane on each side. The last hunk of a pane may be only an
 * effect of where the pane ends, so it is held back, and the next pane starts with it.
 */
#include "store/hunks.h"

#include "store/draft.h"

#include <git2.h>
#include <inttypes.h>

enum {
    PANE_BYTES = 8 << 20,
    PANE_LINES = 1 << 18,
    CONTEXT_LINES = 3,
    MARGIN_LINES = 104, /* the context, and how far libgit2 may slide a hunk to make it read well */
    TITLE_LINES = 1000, /* how far back a hunk's title is sought */
    BLOCK_BYTES = 256,
    BINARY_TEST_BYTES = 8000, /* as in git */
    DRAIN_BYTES = 64 << 10,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_patch, git_patch_free)

struct pane {
    struct draft *draft;
    uint64_t left;         /* bytes from the start of the pane to the end of the file */
    uint64_t offset, line; /* how many bytes and lines lie before the pane */
    char *text;
    size_t held; /* bytes in `text` */
    size_t size; /* of the whole lines among those that are compared now */
};

static struct pane pane_of(struct objects *objects, const struct content *content)
{
    uint64_t size = content ? content->size : 0;
    return (struct pane){draft_new(objects, content), size,
                         .text = g_malloc(MIN(size, PANE_BYTES) + 1)};
}

static void pane_clear(struct pane *pane)
{
    draft_free(pane->draft);
    g_free(pane->text);
}

#define AUTO_PANE __attribute__((cleanup(pane_clear))) struct pane

static int pane_read(struct pane *pane, size_t most)
{
    size_t size = MIN(pane->left, most) - pane->held;
    ssize_t got = draft_read(pane->draft, pane->offset + pane->held, pane->text + pane->held, size);
    if (got < 0)
        return (int)got;
    pane->held += size;
    return 0;
}

/* Passes over at most `*lines` whole lines in `size` bytes. Returns their size, and counts them. */
static size_t span_lines(const char *text, size_t size, size_t *lines)
{
    const char *at = text, *end;
    size_t count = 0;
    for (; count < *lines && (end = memchr(at, '\n', size - (size_t)(at - text))); count++)
        at = end + 1;
    *lines = count;
    return (size_t)(at - text);
}

static int pane_fill(struct pane *pane)
{
    TRY(pane_read(pane, PANE_BYTES));
    size_t lines = PANE_LINES;
    pane->size = pane->held < PANE_LINES ? 0 : span_lines(pane->text, pane->held, &lines);
    if (pane->held == pane->left && (pane->held < PANE_LINES || lines < PANE_LINES))
        pane->size = pane->held;
    return 0;
}

static void pane_advance(struct pane *pane, size_t lines)
{
    size_t passed = lines;
    size_t size = span_lines(pane->text, pane->size, &passed);
    if (passed < lines)
        size = pane->size; /* the last line may lack its end */
    memmove(pane->text, pane->text + size, pane->held - size);
    pane->held -= size;
    pane->size -= size;
    pane->left -= size;
    pane->offset += size;
    pane->line += passed;
}

struct comparison {
    const struct patch *patch;
    struct pane *old, *new;
    const char *heading; /* until it has been appended */
    struct patch_counts *counts;
};

static void append_range(GString *out, char sign, uint64_t start, uint64_t lines)
{
    g_string_append_printf(out, " %c%" PRIu64, sign, start);
    if (lines != 1)
        g_string_append_printf(out, ",%" PRIu64, lines);
}

static int add_line(const struct patch *patch, char sign, struct bytes line)
{
    GString *out = patch->lines;
    g_string_append_c(out, sign);
    g_string_append_len(out, (const char *)line.data, (gssize)line.size);
    if (out->str[out->len - 1] != '\n')
        g_string_append(out, "\n\\ No newline at end of file\n");
    return out->len < DRAIN_BYTES ? 0 : patch->drain(patch->context);
}

static int add_hunk(struct comparison *comparison, git_patch *found, size_t index)
{
    const struct patch *patch = comparison->patch;
    GString *out = patch->lines;
    const git_diff_hunk *hunk;
    size_t count;
    git_patch_get_hunk(&hunk, &count, found, index);
    if (out) {
        g_string_append(out, comparison->heading);
        g_string_append(out, "@@");
        append_range(out, '-', comparison->old->line + (uint64_t)hunk->old_start,
                     (uint64_t)hunk->old_lines);
        append_range(out, '+', comparison->new->line + (uint64_t)hunk->new_start,
                     (uint64_t)hunk->new_lines);
        g_string_append(out, strstr(hunk->header, " @@"));
    }
    comparison->heading = "";

    for (size_t i = 0; i < count; i++) {
        const git_diff_line *line;
        git_patch_get_line_in_hunk(&line, found, index, i);
        comparison->counts->added += line->origin == GIT_DIFF_LINE_ADDITION;
        comparison->counts->removed += line->origin == GIT_DIFF_LINE_DELETION;
        if (out && strchr(" +-", line->origin))
            TRY(add_line(patch, line->origin, bytes_of(line->content, line->content_len)));
    }
    return 0;
}

static void start_libgit2(void)
{
    git_libgit2_init();
}

static int find_hunks(const struct comparison *comparison, uint32_t context, git_patch **out)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_libgit2);

    git_diff_options options = GIT_DIFF_OPTIONS_INIT;
    options.flags =
        GIT_DIFF_FORCE_TEXT | (comparison->patch->lines ? GIT_DIFF_INDENT_HEURISTIC : 0);
    options.context_lines = context;
    const struct pane *old = comparison->old, *new = comparison->new;
    if (git_patch_from_buffers(out, old->text, old->size, NULL, new->text, new->size, NULL,
                               &options) != 0)
        return fail(-ENOMEM, "cannot compare: %s", git_error_last()->message);
    return 0;
}

/* How many lines of each pane lie before a hunk. */
struct start {
    size_t old, new;
};

static struct start start_of_last_hunk(git_patch *found)
{
    const git_diff_hunk *hunk;
    git_patch_get_hunk(&hunk, NULL, found, git_patch_num_hunks(found) - 1);
    return (struct start){(size_t)hunk->old_start - (hunk->old_lines > 0),
                          (size_t)hunk->new_start - (hunk->new_lines > 0)};
}

/* How many bytes both panes start with, or end with; rounded down to blocks. */
static size_t shared_bytes(const struct pane *old, const struct pane *new, bool at_end)
{
    size_t shared = 0;
    while (shared + BLOCK_BYTES <= MIN(old->size, new->size) &&
           memcmp(old->text + (at_end ? old->size - shared - BLOCK_BYTES : shared),
                  new->text + (at_end ? new->size - shared - BLOCK_BYTES : shared),
                  BLOCK_BYTES) == 0)
        shared += BLOCK_BYTES;
    return shared;
}

static size_t line_before(const char *text, size_t offset)
{
    const char *end = offset ? memrchr(text, '\n', offset - 1) : NULL;
    return end ? (size_t)(end + 1 - text) : 0;
}

/* Passes over what both panes start with, up to a line that can name a hunk. Says if it moved. */
static bool skip_equal(struct pane *old, struct pane *new)
{
    size_t size = shared_bytes(old, new, false), lines = SIZE_MAX;
    for (int i = 0; i < MARGIN_LINES; i++)
        size = line_before(old->text, size);
    for (int i = 0; i < TITLE_LINES && size && !g_ascii_isalpha(old->text[size]); i++)
        size = line_before(old->text, size);
    span_lines(old->text, size, &lines);
    pane_advance(old, lines);
    pane_advance(new, lines);
    return lines > 0;
}

static bool ends_in_context(git_patch *found)
{
    size_t hunks = git_patch_num_hunks(found);
    size_t count = hunks ? (size_t)git_patch_num_lines_in_hunk(found, hunks - 1) : 0;
    const git_diff_line *line;
    for (size_t i = 1; i <= CONTEXT_LINES; i++)
        if (count < i || git_patch_get_line_in_hunk(&line, found, hunks - 1, count - i) != 0 ||
            line->origin != GIT_DIFF_LINE_CONTEXT)
            return false;
    return true;
}

/* Leaves out what both files end with, unless the last hunk turns out to need it. */
static int find_last_hunks(const struct comparison *comparison, git_patch **out)
{
    struct pane old = *comparison->old, new = *comparison->new;
    size_t spare = shared_bytes(&old, &new, true);
    spare -= span_lines(old.text + old.size - spare, spare, &(size_t){MARGIN_LINES}) ?: spare;
    old.size -= spare;
    new.size -= spare;
    TRY(find_hunks(&(struct comparison){comparison->patch, &old, &new}, CONTEXT_LINES, out));
    if (!spare || ends_in_context(*out))
        return 0;
    g_clear_pointer(out, git_patch_free);
    return find_hunks(comparison, CONTEXT_LINES, out);
}

static int compare_panes(struct comparison *comparison)
{
    struct pane *old = comparison->old, *new = comparison->new;
    if (skip_equal(old, new))
        return 0;

    bool last = old->size == old->left && new->size == new->left;
    g_autoptr(git_patch) found = NULL;
    TRY(last ? find_last_hunks(comparison, &found) : find_hunks(comparison, CONTEXT_LINES, &found));
    size_t count = git_patch_num_hunks(found);
    struct start next = {SIZE_MAX, SIZE_MAX};
    if (!last && count > 0) {
        struct start start = start_of_last_hunk(found);
        if (start.old + start.new >= PANE_LINES / 16) {
            next = start;
            count--;
        } else {
            /* To patch(1), a hunk whose context is cut short belongs at the end of the file. */
            g_clear_pointer(&found, git_patch_free);
            TRY(find_hunks(comparison, 0, &found));
            count = git_patch_num_hunks(found);
        }
    }
    for (size_t i = 0; i < count; i++)
        TRY(add_hunk(comparison, found, i));
    pane_advance(old, next.old);
    pane_advance(new, next.new);
    return 0;
}

/* Counts all the lines of a file, and with a `sign` appends them. */
static int pass_lines(const struct patch *patch, struct pane *pane, char sign, uint64_t *count)
{
    for (*count = 0; pane->left; pane_advance(pane, SIZE_MAX)) {
        TRY(pane_fill(pane));
        if (!pane->size)
            return HUNKS_BINARY;
        for (size_t done = 0, size; done < pane->size; done += size, ++*count) {
            size =
                span_lines(pane->text + done, pane->size - done, &(size_t){1}) ?: pane->size - done;
            if (sign)
                TRY(add_line(patch, sign, bytes_of(pane->text + done, size)));
        }
        if (pane->size < pane->left)
            TRY(patch->drain(patch->context));
    }
    return 0;
}

/* A file that comes from nothing, or goes to it, must do so in one hunk, however long. */
static int add_whole(const struct comparison *comparison)
{
    const struct patch *patch = comparison->patch;
    bool added = !comparison->old->left;
    struct pane *pane = added ? comparison->new : comparison->old;
    uint64_t lines;
    TRY(pass_lines(patch, pane, 0, &lines));
    *(added ? &comparison->counts->added : &comparison->counts->removed) += lines;
    if (!patch->lines)
        return 0;

    g_string_append(patch->lines, comparison->heading);
    g_string_append(patch->lines, "@@");
    append_range(patch->lines, '-', !added, added ? 0 : lines);
    append_range(patch->lines, '+', added, added ? lines : 0);
    g_string_append(patch->lines, " @@\n");
    *pane = (struct pane){pane->draft, .left = pane->offset, .text = pane->text};
    return pass_lines(patch, pane, added ? '+' : '-', &lines);
}

int hunks_add(const struct patch *patch, const struct content *before, const struct content *after,
              const char *heading, struct patch_counts *counts)
{
    AUTO_PANE old = pane_of(patch->objects, before);
    AUTO_PANE new = pane_of(patch->objects, after);
    TRY(pane_read(&old, BINARY_TEST_BYTES));
    TRY(pane_read(&new, BINARY_TEST_BYTES));
    if (!patch->all_text && (memchr(old.text, 0, old.held) || memchr(new.text, 0, new.held)))
        return HUNKS_BINARY;

    struct comparison comparison = {patch, &old, &new, heading, counts};
    if (!old.left || !new.left)
        return add_whole(&comparison);
    while (old.left || new.left) {
        TRY(pane_fill(&old));
        TRY(pane_fill(&new));
        if ((old.left && !old.size) || (new.left && !new.size))
            return HUNKS_BINARY;
        TRY(compare_panes(&comparison));
        if (old.left + new.left > PANE_LINES)
            TRY(patch->drain(patch->context));
    }
    return 0;
}
