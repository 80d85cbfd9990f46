#include "utils/json.h"

#include "lib/times.h"
#include "utils/printer.h"

#include <jansson.h>

void append_number(GString *out, uint64_t number)
{
    char digits[sizeof "18446744073709551615"], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(out, first, end - first);
}

void field_key(GString *out, const char *key)
{
    if (out->str[out->len - 1] != '{')
        g_string_append_c(out, ',');
    g_string_append_c(out, '"');
    g_string_append(out, key);
    g_string_append(out, "\":");
}

static void field_literal(GString *out, const char *key, const char *literal)
{
    field_key(out, key);
    g_string_append(out, literal);
}

void field_number(GString *out, const char *key, uint64_t number)
{
    field_key(out, key);
    append_number(out, number);
}

static void field_number_if(GString *out, const char *key, bool known, uint64_t number)
{
    if (known)
        field_number(out, key, number);
    else
        field_literal(out, key, "null");
}

static bool is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static int append_dumped(const char *text, size_t size, void *out)
{
    g_string_append_len(out, text, (gssize)size);
    return 0;
}

void field_text(GString *out, const char *key, const char *text)
{
    field_key(out, key);
    if (text && is_plain(text)) {
        g_string_append_c(out, '"');
        g_string_append(out, text);
        g_string_append_c(out, '"');
        return;
    }
    /* As ASCII, a name can neither steer a terminal nor pass for the end of a line. */
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_auto_t *value = valid ? json_string(valid) : json_null();
    json_dump_callback(value, append_dumped, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

void field_path(GString *out, const char *key, const char *path)
{
    field_text(out, key, path);
    if (path && !g_utf8_validate(path, -1, NULL)) {
        g_autofree char *exact_key = g_strconcat(key, "_base64", NULL);
        g_autofree char *exact = g_base64_encode((const guchar *)path, strlen(path));
        field_text(out, exact_key, exact);
    }
}

void field_time(GString *out, const char *key, int64_t time)
{
    char text[TIME_TEXT_MAX];
    bool known = time != TIME_DAWN && time != TIME_NEVER;
    if (known)
        time_format(time, TIME_ISO, text);
    field_text(out, key, known ? text : NULL);
}

static void field_who(GString *out, const char *key, const struct who *who)
{
    field_literal(out, key, who ? "{" : "null");
    if (!who)
        return;
    field_number_if(out, "uid", who->uid != NO_USER, who->uid);
    field_number_if(out, "login_uid", who->login_uid != NO_USER, who->login_uid);
    field_number_if(out, "pid", who->pid != 0, who->pid);
    field_text(out, "program", *who->program ? who->program : NULL);
    g_string_append_c(out, '}');
}

void field_version(GString *out, const struct version *version, const char *path)
{
    static const char *const endings[] = {
        [ENDING_REPLACED] = "replaced",
        [ENDING_DELETED] = "deleted",
        [ENDING_RENAMED] = "renamed",
    };
    const struct state *state = &version->state;
    const char type[] = {type_letter(state->mode), '\0'};
    char mode[sizeof "7777"], mtime[TIME_TEXT_MAX];
    g_snprintf(mode, sizeof mode, "%04o", state->mode & ALLPERMS);
    timespec_format(state->mtime, mtime);

    field_time(out, "begin", version->begin);
    field_time(out, "end", version->end);
    field_text(out, "type", type);
    field_number(out, "size", state->content.size);
    field_path(out, "path", path);
    field_text(out, "mode", mode);
    field_number(out, "uid", state->uid);
    field_number(out, "gid", state->gid);
    field_text(out, "mtime", mtime);
    field_literal(out, "partial", state->partial ? "true" : "false");
    field_who(out, "by", &version->by);
    field_who(out, "ended_by", version->end == TIME_NEVER ? NULL : &version->ended_by);
    field_text(out, "ended_how", endings[version->ending]);
}
