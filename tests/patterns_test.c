/* Patterns mean what they do in .gitignore. */
#include "lib/patterns.h"

/* "|" separates the lines and the paths. A path that ends in a slash is a directory. */
static const struct row {
    const char *lines, *matched, *unmatched;
} rows[] = {
    {"build", "build|build/|a/build|a/build/b/c", "builds|a/rebuild|Build"},
    {"*.o", ".o|a.o|x/.a.o|a.o/b", "a.oo|ao"},
    {"a?c", "abc|a\377c", "ac|a/c|a\303\251c"},
    {"/top", "top|top/a", "a/top"},
    {"a/b", "a/b|a/b/c", "x/a/b|a/|a/bc"},
    {"a/*", "a/b|a/b/c", "a/"},
    {"/a*c", "ac|abbc", "a/c"},
    {"cache/", "cache/|a/cache/|cache/a", "cache|a/cache"},
    {"**/x", "x|a/x|a/b/x", "ax|a/bx"},
    {"a/**", "a/b|a/b/c", "a|a/|b/a/c"},
    {"a/**/b", "a/b|a/x/b|a/x/y/b", "ab|a/xb|a/x/yb"},
    {"a/**/**/b", "a/b|a/x/b", "a/xb"},
    {"a/**/", "a/b/|a/b/c", "a/b|a/"},
    {"/a**b", "ab|axb", "a/b|ax/b"},
    {"**", "a|a/b", ""},
    {"*.log|!keep.log", "a.log", "keep.log|a/keep.log"},
    {"!keep.log|*.log", "keep.log", ""},
    {"logs|!logs/keep", "logs/keep", ""},
    {"logs/*|!logs/keep", "logs/a", "logs/keep|logs/keep/a"},
    {"*|!*/|!*.c", "a.h|x/a.h", "a.c|x/|x/a.c"},
    {"#a||  |/|!", "", "#a|a| "},
    {"\\#a|\\!b|\\*|c\\\\", "#a|!b|*|c\\", "a|b|x"},
    {"a  |b\\  | c", "a|b | c", "a |b|c"},
    {"[a-c]x", "ax|cx", "dx|-x|Bx"},
    {"[!a-c]|[^x]y", "d|ay", "a|xy"},
    {"/a[!x]b|/c[/]d", "a-b", "a/b|c/d"},
    {"[]a]|[x-]|[\\]]y", "]|a|x|-|]y", "y|\\y"},
    {"[[:digit:][:upper:]]", "7|Q", "q|:"},
    {"[\200-\377]*", "\303\251|\377", "e"},
    {"a[|b\\|[[:nothing:]]", "", "a[|a|b|b\\|n"},
};

static void expect(const struct patterns *patterns, const char *lines, const char *paths,
                   bool matched)
{
    g_auto(GStrv) list = g_strsplit(paths, "|", -1);
    for (char **path = list; *path; path++) {
        bool is_directory = g_str_has_suffix(*path, "/");
        g_autofree char *bare = g_strndup(*path, strlen(*path) - is_directory);
        if (patterns_match(patterns, bare, is_directory) != matched) {
            g_test_message("%s should %smatch %s", lines, matched ? "" : "not ", *path);
            g_test_fail();
        }
    }
}

static void test_rows(void)
{
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        g_auto(GStrv) lines = g_strsplit(row->lines, "|", -1);
        AUTO(patterns) patterns = patterns_new(lines);
        expect(patterns, row->lines, row->matched, true);
        expect(patterns, row->lines, row->unmatched, false);
        g_assert_false(patterns_match(patterns, "", true));
    }
}

/* A matcher that backtracks would never finish this. */
static void test_many_stars(void)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GString) path = g_string_new(NULL);
    for (int i = 0; i < 40; i++)
        g_string_append(line, "**/*a*a*/");
    for (int i = 0; i < 200; i++)
        g_string_append(path, "aaaaaaaa/");
    AUTO(patterns) patterns = patterns_new((char *[]){g_string_append(line, "b")->str, NULL});
    g_assert_false(patterns_match(patterns, g_string_append(path, "c")->str, false));
    g_assert_true(patterns_match(patterns, g_string_append(path, "aa/b")->str, false));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/patterns/rows", test_rows);
    g_test_add_func("/patterns/many-stars", test_many_stars);
    return g_test_run();
}
