#include "fs/version_names.h"

#include "lib/times.h"

#include <stdio.h>

enum {
    STAMP_SIZE = sizeof "2027-01-04T101500.120034871Z" - 1,
    HASH_SIZE = 16,
    EXTENSION_MAX = 64, /* that an altered name keeps */
};

/* The last dot and what follows it. A name's first dot only hides it. */
static const char *extension_of(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

void version_name(const char *name, int64_t begin, unsigned attempt, char out[static NAME_MAX + 1])
{
    char stamp[TIME_TEXT_MAX + 1 + HASH_SIZE];
    size_t stamp_size = time_format(begin, TIME_NAME, stamp);
    const char *extension = extension_of(name);
    size_t stem_size = (size_t)(extension - name);

    if (attempt > 0 || strlen(name) + 1 + stamp_size > NAME_MAX) {
        g_autofree char *salted = g_strdup_printf("%u/%s", attempt, name);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, salted, -1);
        stamp_size += (size_t)sprintf(stamp + stamp_size, "~%.*s", HASH_SIZE, digest);
        if (strlen(extension) > EXTENSION_MAX)
            extension = "";
        stem_size = MIN(stem_size, NAME_MAX - 1 - stamp_size - strlen(extension));
        while (stem_size > 0 && (name[stem_size] & 0xc0) == 0x80) /* not within a UTF-8 character */
            stem_size--;
    }
    char *at = mempcpy(out, name, stem_size);
    *at++ = '@';
    stpcpy(mempcpy(at, stamp, stamp_size), extension);
}

static bool parse_from(const char *text, const char *at, struct version_name *out)
{
    if (strlen(at + 1) < STAMP_SIZE)
        return false;
    const char *rest = at + 1 + STAMP_SIZE;
    out->altered = *rest == '~';

    g_autofree char *stamp = g_strndup(at + 1, STAMP_SIZE);
    struct time_reading reading;
    if (time_parse(stamp, &(struct time_context){0}, &reading) != 0)
        return false;
    out->begin = reading.window.first;
    stpcpy(mempcpy(out->name, text, (size_t)(at - text)), rest);

    char again[NAME_MAX + 1];
    version_name(out->name, out->begin, 0, again);
    return out->altered || strcmp(again, text) == 0;
}

bool version_name_parse(const char *text, struct version_name *out)
{
    size_t size = strlen(text);
    if (size > NAME_MAX)
        return false;
    /* An extension may hold an @, but never a stamp, which has a dot in it. */
    for (const char *at; (at = memrchr(text, '@', size)); size = (size_t)(at - text))
        if (parse_from(text, at, out))
            return true;
    return false;
}
