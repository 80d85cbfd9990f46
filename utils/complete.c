/*
 * Completion keeps no list of its own. A command's --help gives its options and its synopsis, and
 * the placeholders there, such as PATH and TIME, say what a word may be.
 *
 * No word is offered that has a control character, so a line holds each, and none is an escape.
 */
#include "utils/complete.h"

#include "lib/files.h"
#include "lib/wire.h"
#include "utils/client.h"
#include "utils/terminal.h"

#include <stdio.h>

struct completion {
    const char *word;  /* as far as it is typed */
    const char *value; /* the end of `word`, after any --option= */
    const char *store; /* or NULL */
    GHashTable *offered;
    bool files;
};

/* Offers the word up to `from`, followed by `text`, if that continues what is typed. */
static void offer(struct completion *completion, const char *from, const char *text,
                  const char *description)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    append_harmless(shown, text);
    if (!g_str_has_prefix(text, from) || !g_str_equal(shown->str, text))
        return;
    char *word = g_strconcat(completion->word, text + strlen(from), NULL);
    if (g_hash_table_add(completion->offered, word))
        printf("%s%s%s\n", word, *description ? "\t" : "", description);
}

static int open_place(const struct completion *completion, const char *typed, struct place **place,
                      struct client **client)
{
    g_autofree char *store = completion->store ? expand_home(completion->store) : NULL;
    g_autofree char *path = expand_home(*typed ? typed : ".");
    TRY(place_find(store, (char *[]){path, NULL}, place));
    return client_open(*place, client);
}

static int offer_tags(struct completion *completion, const char *from)
{
    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    g_autoptr(GVariant) tags = NULL;
    TRY(open_place(completion, "", &place, &client));
    TRY(client_call(client, "tags", NULL, "a(xay)", &tags));

    GVariantIter iterator;
    g_variant_iter_init(&iterator, tags);
    int64_t time;
    for (const char *name; g_variant_iter_next(&iterator, "(x^&ay)", &time, &name);) {
        char text[TIME_TEXT_MAX];
        time_format(time, TIME_LOCAL, text);
        offer(completion, from, name, text);
    }
    return 0;
}

static void offer_times(struct completion *completion)
{
    const char *dots = g_strrstr(completion->value, "..");
    const char *from = dots ? dots + strlen("..") : completion->value;
    offer_tags(completion, from);
    offer(completion, from, "now", "");
    offer(completion, from, "today", "");
    offer(completion, from, "yesterday", "");
}

static int offer_path(void *context, const struct version *version)
{
    struct completion *completion = context;
    const char *from = basename(completion->value);
    const char *name = basename(version->path);
    bool hidden = *name == '.' && !*from;
    bool reads_as_option = *name == '-' && from == completion->word;
    g_autofree char *text = g_strconcat(name, S_ISDIR(version->state.mode) ? "/" : "", NULL);
    if (!hidden && !reads_as_option)
        offer(completion, from, text, version->end == TIME_NEVER ? "" : "deleted");
    return 0;
}

static int offer_answer(struct completion *completion, struct client *client,
                        const struct query *query)
{
    TRY(client_begin(client, "query",
                     g_variant_new("(@" QUERY_TYPE "bb)", query_pack(query), false, false)));
    return client_rows(client, offer_path, completion);
}

/* The names that a directory has, and those that it has lost. */
static int offer_paths(struct completion *completion)
{
    const char *path = completion->value;
    g_autofree char *directory = g_strndup(path, (size_t)(basename(path) - path));
    if (strstr(directory, PAST_NAME "/"))
        return -ENOENT;

    AUTO(place) place = NULL;
    AUTO(client) client = NULL;
    int64_t now;
    TRY(open_place(completion, directory, &place, &client));
    TRY(client_now(client, &now));
    struct query query = {{now, now}, place->paths, DEPTH_CHILDREN, .types = TYPES_ALL};
    TRY(offer_answer(completion, client, &query));
    query.window.first = TIME_DAWN;
    query.conditions = QUERY_DELETED;
    return offer_answer(completion, client, &query);
}

static void offer_for(struct completion *completion, const char *placeholder)
{
    static const char *const files[] = {"STORE", "DIR", "DEST", "FILE", "REPO", "REMOTE", NULL};
    if (g_str_equal(placeholder, "TIME") || g_str_equal(placeholder, "WINDOW"))
        offer_times(completion);
    else if (g_str_equal(placeholder, "NAME"))
        offer_tags(completion, completion->value);
    else if (g_str_equal(placeholder, "PATH"))
        completion->files |= offer_paths(completion) != 0;
    else
        completion->files |= g_strv_contains(files, placeholder);
}

/* The groups of each match, as an array of string vectors in which a missing group is "". */
static GPtrArray *find_all(const char *pattern, const char *text)
{
    GPtrArray *found = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch_all(match));
    return found;
}

/* Offers whatever the synopsis lets stand at that position, with optional operands or without. */
static void offer_operand(struct completion *completion, const char *synopsis, unsigned position)
{
    g_autoptr(GPtrArray) found = find_all("(--[a-z-]+ |)(\\[?)([A-Z]+)((?:\\.\\.\\.)?)", synopsis);
    unsigned earliest = 0, latest = 0;
    for (unsigned i = 0; i < found->len; i++) {
        char **groups = found->pdata[i];
        bool of_option = *groups[1], optional = *groups[2], repeats = *groups[4];
        if (of_option)
            continue;
        if (position >= earliest && (position <= latest || repeats))
            offer_for(completion, groups[3]);
        earliest += !optional;
        latest++;
    }
}

/* The groups of an option's line in --help. */
enum {
    SHORT_NAME = 1,
    LONG_NAME,
    PLACEHOLDER,
    DESCRIPTION
};

static GPtrArray *options_of(const struct command *command)
{
    const char *argv[] = {"/proc/self/exe", command->name, "--help", NULL};
    g_autofree char *help = NULL;
    g_spawn_sync(NULL, (char **)argv, NULL, 0, NULL, NULL, &help, NULL, NULL, NULL);
    return find_all("^  (?:(-.), )?(--[a-z-]+)=?(\\S*) +(.+)", help ? help : "");
}

/* The option that a word names, alone or before an equals sign, if it takes a value. */
static char **option_with_value(const GPtrArray *options, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    for (unsigned i = 0; i < options->len && *name; i++) {
        char **option = options->pdata[i];
        if (g_str_equal(name, option[SHORT_NAME]) || g_str_equal(name, option[LONG_NAME]))
            return *option[PLACEHOLDER] ? option : NULL;
    }
    return NULL;
}

static void offer_option(struct completion *completion, const GPtrArray *options)
{
    char **named = option_with_value(options, completion->word);
    const char *equals = strchr(completion->word, '=');
    if (named && equals) {
        completion->value = equals + 1;
        offer_for(completion, named[PLACEHOLDER]);
    }
    for (unsigned i = 0; i < options->len; i++) {
        char **option = options->pdata[i];
        offer(completion, completion->word, option[LONG_NAME], option[DESCRIPTION]);
    }
}

/* `words` follow the command's name, and the last is the one to complete. */
static void offer_argument(struct completion *completion, const struct command *command,
                           char **words)
{
    g_autoptr(GPtrArray) options = options_of(command);
    bool only_operands = false;
    unsigned position = 0;
    for (; words[1]; words++) {
        char **option = only_operands ? NULL : option_with_value(options, *words);
        if (!option) {
            position += only_operands || **words != '-';
            only_operands |= g_str_equal(*words, "--");
            continue;
        }
        const char *equals = strchr(*words, '=');
        const char *value = equals ? equals + 1 : *++words;
        if (!words[1]) {
            offer_for(completion, option[PLACEHOLDER]);
            return;
        }
        if (g_str_equal(option[LONG_NAME], "--store"))
            completion->store = value;
    }
    if (**words == '-' && !only_operands)
        offer_option(completion, options);
    else
        offer_operand(completion, command->synopsis, position);
}

/* The last word may be empty or have a quote open, so it is parsed with a letter added. */
static char **split_line(const char *line)
{
    static const char *const endings[] = {"x", "x'", "x\""};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *whole = g_strconcat(line, endings[i], NULL);
        char **words;
        int count;
        if (!g_shell_parse_argv(whole, &count, &words, NULL))
            continue;
        char *last = words[count - 1];
        last[MAX(strlen(last), 1) - 1] = '\0';
        return words;
    }
    return g_new0(char *, 1);
}

int complete(const struct command *const *commands, const char *line)
{
    g_auto(GStrv) words = split_line(line);
    unsigned count = g_strv_length(words);
    if (count < 2 || strpbrk(words[count - 1], "\t\n"))
        return COMPLETE_FILES;

    const char *word = words[count - 1];
    g_autoptr(GHashTable) offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct completion completion = {word, word, .offered = offered};
    puts(word);
    for (; *commands; commands++)
        if (count == 2 || (count == 3 && g_str_equal(words[1], "help")))
            offer(&completion, word, (*commands)->name, (*commands)->summary);
        else if (g_str_equal(words[1], (*commands)->name))
            offer_argument(&completion, *commands, words + 2);
    return completion.files && g_hash_table_size(offered) == 0 ? COMPLETE_FILES : 0;
}
