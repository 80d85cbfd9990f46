/*
 * A pattern is compiled into steps, and a path is run through all its ways of matching at once, a
 * byte at a time. So the work is at most the product of the two lengths, and one pass also tells
 * which of the path's directories match. fnmatch() knows no "**" and follows the locale.
 */
#include "lib/patterns.h"

#include <fnmatch.h>
#include <locale.h>

struct byte_set {
    uint64_t words[4];
};

/* Takes one byte of a set, or any number of them. */
struct step {
    struct byte_set bytes;
    bool repeats;
    uint8_t skips; /* if not 0, this many steps from here on may be left out together */
};

struct pattern {
    GArray *steps;
    bool negated, directories_only;
    bool anchored; /* matches the whole path rather than its last name */
};

struct patterns {
    GArray *list;
    size_t most_steps;
};

static const struct byte_set any_byte = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
static const struct byte_set name_bytes = {
    {~(UINT64_C(1) << '/'), UINT64_MAX, UINT64_MAX, UINT64_MAX}};

static void set_add(struct byte_set *set, unsigned first, unsigned last)
{
    for (unsigned byte = first; byte <= last; byte++)
        set->words[byte / 64] |= UINT64_C(1) << byte % 64;
}

static bool set_has(const struct byte_set *set, uint8_t byte)
{
    return set->words[byte / 64] >> byte % 64 & 1;
}

/* Adds a class such as "alpha", in ASCII. */
static bool set_add_named(struct byte_set *set, struct bytes name)
{
    static const struct {
        const char *name, *ranges;
    } classes[] = {
        {"alnum", "09AZaz"},   {"alpha", "AZaz"},
        {"blank", "\t\t  "},   {"cntrl", "\1\37\177\177"},
        {"digit", "09"},       {"graph", "!~"},
        {"lower", "az"},       {"print", " ~"},
        {"punct", "!/:@[`{~"}, {"space", "\t\n\r\r  "},
        {"upper", "AZ"},       {"xdigit", "09AFaf"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (bytes_compare(name, bytes_of_text(classes[i].name)) != 0)
            continue;
        for (const char *range = classes[i].ranges; *range; range += 2)
            set_add(set, (uint8_t)range[0], (uint8_t)range[1]);
        return true;
    }
    return false;
}

/* Takes a byte that may be escaped. Returns 0 at the end of the text. */
static uint8_t take_byte(const char **at)
{
    *at += **at == '\\';
    return **at ? (uint8_t) * (*at)++ : 0;
}

/* Takes a byte, a range or a named class from within brackets. */
static bool take_member(const char **at, struct byte_set *set)
{
    const char *close = g_str_has_prefix(*at, "[:") ? strchr(*at + 2, ']') : NULL;
    if (close && close > *at + 2 && close[-1] == ':') {
        struct bytes name = bytes_of(*at + 2, (size_t)(close - *at - 3));
        *at = close + 1;
        return set_add_named(set, name);
    }
    uint8_t first = take_byte(at), last = first;
    if (**at == '-' && (*at)[1] != ']') {
        ++*at;
        last = take_byte(at);
    }
    set_add(set, first, MAX(first, last));
    return last != 0;
}

/* Takes what follows a "[". */
static bool take_brackets(const char **at, struct byte_set *set)
{
    bool negated = **at == '!' || **at == '^';
    *at += negated;
    do {
        if (!take_member(at, set))
            return false;
    } while (**at != ']');
    ++*at;
    for (size_t i = 0; i < G_N_ELEMENTS(set->words); i++)
        set->words[i] = (negated ? ~set->words[i] : set->words[i]) & name_bytes.words[i];
    return true;
}

static void add_step(GArray *steps, struct step step)
{
    g_array_append_val(steps, step);
}

/* Two or more stars cross slashes if they are a whole name. */
static void take_stars(const char **at, bool starts_name, GArray *steps)
{
    size_t stars = strspn(*at, "*");
    *at += stars;
    bool ends_name = !**at || **at == '/' || g_str_has_prefix(*at, "\\/");
    bool crosses = stars > 1 && starts_name && ends_name;
    if (crosses && **at == '/') {
        /* A step that takes nothing, from which the stars and their slash can be left out. */
        add_step(steps, (struct step){.repeats = true, .skips = 3});
    }
    add_step(steps, (struct step){crosses ? any_byte : name_bytes, .repeats = true});
}

/* Fails on an open bracket, an unknown class or a last backslash. */
static bool compile(const char *glob, GArray *steps)
{
    for (const char *at = glob; *at;) {
        struct step step = {0};
        if (*at == '*') {
            take_stars(&at, at == glob || at[-1] == '/', steps);
            continue;
        }
        if (*at == '?') {
            at++;
            step.bytes = name_bytes;
        } else if (*at == '[') {
            at++;
            if (!take_brackets(&at, &step.bytes))
                return false;
        } else {
            uint8_t byte = take_byte(&at);
            if (!byte)
                return false;
            set_add(&step.bytes, byte, byte);
        }
        add_step(steps, step);
    }
    return true;
}

bool pattern_is_well_formed(const char *glob)
{
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
    return compile(glob, steps);
}

/* The length of a line without its last spaces, unless they are escaped. */
static size_t trimmed_length(const char *line)
{
    const char *end = line;
    for (const char *at = line; *at;) {
        bool space = *at == ' ';
        take_byte(&at);
        if (!space)
            end = at;
    }
    return (size_t)(end - line);
}

/* Comments, blank lines and malformed patterns match nothing, so they are left out. */
static void add_line(struct patterns *patterns, const char *line)
{
    struct pattern pattern = {.negated = line[0] == '!'};
    size_t length = trimmed_length(line + pattern.negated);
    if (line[0] == '#' || length == 0)
        return;
    line += pattern.negated;
    pattern.directories_only = line[length - 1] == '/';
    g_autofree char *glob = g_strndup(line, length - pattern.directories_only);
    pattern.anchored = strchr(glob, '/') != NULL;

    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(struct step));
    if (!compile(glob + (glob[0] == '/'), steps) || steps->len == 0)
        return;
    patterns->most_steps = MAX(patterns->most_steps, steps->len);
    pattern.steps = g_steal_pointer(&steps);
    g_array_append_val(patterns->list, pattern);
}

struct patterns *patterns_new(char *const *lines)
{
    struct patterns *patterns = g_new0(struct patterns, 1);
    patterns->list = g_array_new(false, false, sizeof(struct pattern));
    for (; lines && *lines; lines++)
        add_line(patterns, *lines);
    return patterns;
}

void patterns_free(struct patterns *patterns)
{
    for (guint i = 0; i < patterns->list->len; i++)
        g_array_unref(g_array_index(patterns->list, struct pattern, i).steps);
    g_array_unref(patterns->list);
    g_free(patterns);
}

/* Where a match may be: `reached[i]` if the first i steps can take the bytes so far. */
struct run {
    const struct step *steps;
    size_t count;
    bool *reached;
    size_t limit; /* nothing is reached from here on, whatever `reached` holds */
};

static void run_reach(struct run *run, size_t place)
{
    while (run->limit <= place)
        run->reached[run->limit++] = false;
    run->reached[place] = true;
}

/* Follows the steps that need no byte. */
static void run_spread(struct run *run)
{
    for (size_t i = 0; i < MIN(run->limit, run->count); i++) {
        if (run->reached[i] && run->steps[i].repeats) {
            run_reach(run, i + 1);
            run_reach(run, i + run->steps[i].skips);
        }
    }
}

static void run_start(struct run *run)
{
    run->limit = 0;
    run_reach(run, 0);
    run_spread(run);
}

static void run_take(struct run *run, uint8_t byte)
{
    size_t limit = MIN(run->limit, run->count);
    run->reached[limit] = false;
    run->limit = 0;
    for (size_t i = limit; i-- > 0;) {
        bool takes = run->reached[i] && set_has(&run->steps[i].bytes, byte);
        run->reached[i] = false;
        if (takes) {
            size_t place = i + !run->steps[i].repeats;
            run->reached[place] = true;
            run->limit = MAX(run->limit, place + 1);
        }
    }
    run_spread(run);
}

/* Notes in `ignored` the pattern's verdict on each name of the path that it matches. */
static void judge(const struct pattern *pattern, const char *path, bool is_directory, bool *reached,
                  bool *ignored)
{
    struct run run = {(const struct step *)(void *)pattern->steps->data, pattern->steps->len,
                      reached, 0};
    run_start(&run);
    for (const char *at = path;; at++, ignored++) {
        for (const char *end = strchrnul(at, '/'); at < end; at = run.limit ? at + 1 : end)
            run_take(&run, (uint8_t)*at);
        bool matches = run.limit > run.count && reached[run.count];
        if (matches && (*at || is_directory || !pattern->directories_only))
            *ignored = !pattern->negated;
        if (!*at)
            return;
        if (pattern->anchored)
            run_take(&run, '/');
        else
            run_start(&run);
    }
}

bool patterns_match(const struct patterns *patterns, const char *path, bool is_directory)
{
    path += strspn(path, "/");
    if (!*path || patterns->list->len == 0)
        return false;
    size_t names = 1;
    for (const char *at = path; (at = strchr(at, '/')); at++)
        names++;
    g_autofree bool *ignored = g_new0(bool, names + patterns->most_steps + 1);
    for (guint i = 0; i < patterns->list->len; i++)
        judge(&g_array_index(patterns->list, struct pattern, i), path, is_directory,
              ignored + names, ignored);
    return memchr(ignored, true, names) != NULL;
}

bool name_matches(const char *glob, const char *name)
{
    if (!strpbrk(glob, "?[") || g_str_is_ascii(name))
        return fnmatch(glob, name, 0) == 0;

    static locale_t utf8;
    static gsize loaded;
    if (g_once_init_enter(&loaded)) {
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
        g_once_init_leave(&loaded, 1);
    }
    locale_t before = uselocale(utf8);
    bool matches = fnmatch(glob, name, 0) == 0;
    uselocale(before);
    return matches;
}
