#include "lib/time_scan.h"

#include "lib/times.h"

enum {
    HYPHEN = 0x2010,
    MINUS_SIGN = 0x2212,
};

/* Returns NULL for what is not UTF-8. */
static char *plain_characters(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return NULL;
    g_autofree char *normal = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    GString *plain = g_string_new(NULL);
    for (const char *at = normal; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == HYPHEN || character == MINUS_SIGN)
            character = '-';
        if (g_unichar_type(character) != G_UNICODE_FORMAT)
            g_string_append_unichar(plain, character);
    }
    return g_string_free(plain, false);
}

char *fold_text(const char *text)
{
    char *folded = g_str_is_ascii(text) ? NULL : plain_characters(text);
    if (!folded)
        folded = g_strdup(text);
    char *out = folded;
    for (const char *at = folded; *at; at++) {
        if (!g_ascii_isspace(*at))
            *out++ = g_ascii_tolower(*at);
        else if (out > folded && at[1] && !g_ascii_isspace(at[1]))
            *out++ = ' ';
    }
    *out = '\0';
    return folded;
}

char *quote_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *quoted = g_string_new("\"");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(quoted, g_unichar_isprint(character) ? character : '?');
    }
    return g_string_free(g_string_append_c(quoted, '"'), false);
}

int check_length(const char *text, const char *what)
{
    if (strnlen(text, TIME_INPUT_MAX + 1) <= TIME_INPUT_MAX)
        return 0;
    return fail(-EINVAL, "a %s may be at most %d bytes long", what, TIME_INPUT_MAX);
}

bool scan_char(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

void scan_gap(const char **at)
{
    *at += strspn(*at, " _-,()");
}

size_t word_length(const char *at)
{
    size_t length = 0;
    while (g_ascii_islower(at[length]))
        length++;
    return length;
}

int scan_choice(const char **at, const char *words)
{
    size_t length = word_length(*at);
    for (int place = 0; length > 0 && *words; place++) {
        const char *end = strchrnul(words, ' ');
        if ((size_t)(end - words) == length && memcmp(words, *at, length) == 0) {
            *at += length;
            return place;
        }
        words = *end ? end + 1 : end;
    }
    return -1;
}

bool scan_number(const char **at, int fewest, int most, int64_t *value)
{
    int64_t number = 0;
    int length = 0;
    for (; g_ascii_isdigit((*at)[length]); length++)
        number = MIN(number * 10 + ((*at)[length] - '0'), NUMBER_MAX);
    if (length < fewest || length > most)
        return false;
    *at += length;
    *value = number;
    return true;
}

int64_t scan_fraction(const char **at)
{
    if ((**at != '.' && **at != ',') || !g_ascii_isdigit((*at)[1]))
        return 0;
    int64_t billionths = 0;
    ++*at;
    for (int64_t weight = SECOND / 10; g_ascii_isdigit(**at); ++*at, weight /= 10)
        billionths += (**at - '0') * weight;
    return billionths;
}

int64_t time_of_seconds(int64_t seconds, int64_t nanoseconds)
{
    /* The earliest second starts out of range, so it is reached from its end. */
    int64_t borrow = seconds < 0, time;
    if (__builtin_mul_overflow(seconds + borrow, SECOND, &time) ||
        __builtin_add_overflow(time, nanoseconds - borrow * SECOND, &time))
        return seconds < 0 ? TIME_DAWN : TIME_NEVER;
    return time;
}
