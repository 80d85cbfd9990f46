/*
 * A row is, in the terms of lib/codec.h: a u8 of the file type and ROW_ flags, the times begin and
 * end, a varint size, the path as a string with its NUL, and the details if flagged.
 */
#include "lib/wire.h"

#include "lib/codec.h"

enum {
    ROW_TYPE_SHIFT = 12,
    ROW_TYPE = S_IFMT >> ROW_TYPE_SHIFT,
    ROW_PARTIAL = 1 << 4,
    ROW_DETAILS = 1 << 5,
    ROW_FIELDS_MAX = 256, /* bytes, beside the path's */
};

const char *const plan_names[PLANS] = {
    [PLAN_AUTO] = "auto", [PLAN_MRST] = "mrst", [PLAN_EPI] = "epi",
    [PLAN_BOTH] = "both", [PLAN_SCAN] = "scan",
};

static GVariant *list_pack(char **list)
{
    return g_variant_new_bytestring_array((const char *const *)list, list ? -1 : 0);
}

GVariant *query_pack(const struct query *query)
{
    GVariant *program = query->program ? g_variant_new_bytestring(query->program) : NULL;
    return g_variant_new("(xx@aayuux@aay@aaym@aymuuubu)", query->window.first, query->window.last,
                         list_pack(query->paths), query->conditions, query->types, query->min_life,
                         list_pack(query->names), list_pack(query->excludes), program,
                         query->by_user, query->user, query->pid, query->plan, query->details,
                         query->depth);
}

int path_check(const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    for (char **name = names; *name; name++)
        if (!**name || g_str_equal(*name, ".") || g_str_equal(*name, ".."))
            return fail(-EINVAL, "'%s' is not a path from the top of the store", path);
    return 0;
}

int paths_unpack(GVariant *list, char ***out)
{
    *out = g_variant_dup_bytestring_array(list, NULL);
    for (char **path = *out; *path; path++)
        TRY(path_check(*path));
    return **out ? 0 : fail(-EINVAL, "no path was given");
}

int query_unpack(GVariant *value, struct query *out)
{
    g_autoptr(GVariant) program = NULL;
    gboolean by_user, details;
    uint32_t plan, depth;

    *out = (struct query){0};
    g_variant_get(value, "(xx^aayuux^aay^aaym@aymuuubu)", &out->window.first, &out->window.last,
                  &out->paths, &out->conditions, &out->types, &out->min_life, &out->names,
                  &out->excludes, &program, &by_user, &out->user, &out->pid, &plan, &details,
                  &depth);
    out->program = program ? g_variant_dup_bytestring(program, NULL) : NULL;
    out->by_user = by_user;
    out->details = details;

    if (out->window.first > out->window.last || out->window.last == TIME_NEVER ||
        out->min_life < 0 || plan >= PLANS || depth > DEPTH_CHILDREN)
        return fail(-EINVAL, "the query is malformed");
    out->plan = plan;
    out->depth = depth;
    for (char **path = out->paths; *path; path++)
        TRY(path_check(*path));
    return 0;
}

void query_clear(struct query *query)
{
    g_strfreev(query->paths);
    g_strfreev(query->names);
    g_strfreev(query->excludes);
    g_free(query->program);
    *query = (struct query){0};
}

static void who_pack(struct writer *out, const struct who *who)
{
    put_varint(out, who->uid);
    put_varint(out, who->login_uid);
    put_varint(out, who->pid);
    put_string(out, bytes_of(who->program, strnlen(who->program, sizeof who->program - 1)));
}

static void who_unpack(struct reader *in, struct who *who)
{
    who->uid = (uint32_t)get_varint(in);
    who->login_uid = (uint32_t)get_varint(in);
    who->pid = (uint32_t)get_varint(in);
    get_text(in, get_string(in), who->program, sizeof who->program);
}

static void details_pack(struct writer *out, const struct version *version)
{
    const struct state *state = &version->state;
    put_varint(out, state->mode & ALLPERMS);
    put_varint(out, state->uid);
    put_varint(out, state->gid);
    put_varint(out, state->device);
    put_timespec(out, state->mtime);
    put_varint(out, version->inode);
    put_varint(out, version->serial);
    who_pack(out, &version->by);
    who_pack(out, &version->ended_by);
    put_u8(out, version->ending);
}

static void details_unpack(struct reader *in, struct version *version)
{
    struct state *state = &version->state;
    state->mode |= get_varint(in) & ALLPERMS;
    state->uid = (uint32_t)get_varint(in);
    state->gid = (uint32_t)get_varint(in);
    state->device = get_varint(in);
    state->mtime = get_timespec(in);
    version->inode = get_varint(in);
    version->serial = get_varint(in);
    who_unpack(in, &version->by);
    who_unpack(in, &version->ended_by);
    version->ending = get_u8(in);
    in->bad |= version->ending > ENDING_RENAMED;
}

void row_pack(GByteArray *rows, const struct version *version, bool details)
{
    size_t start = rows->len, room = ROW_FIELDS_MAX + version->path_size;
    g_byte_array_set_size(rows, (unsigned)(start + room));
    struct writer out = writer_of(rows->data + start, room);

    put_u8(&out, (version->state.mode & S_IFMT) >> ROW_TYPE_SHIFT |
                     (version->state.partial ? ROW_PARTIAL : 0) | (details ? ROW_DETAILS : 0));
    put_time(&out, version->begin);
    put_time(&out, version->end);
    put_varint(&out, version->state.content.size);
    put_varint(&out, version->path_size + 1);
    put_bytes(&out, bytes_of(version->path, version->path_size));
    put_u8(&out, '\0');
    if (details)
        details_pack(&out, version);
    g_byte_array_set_size(rows, (unsigned)(start + written(&out).size));
}

static bool row_unpack(struct reader *in, struct version *version)
{
    uint8_t flags = get_u8(in);
    version->state.mode = (uint32_t)(flags & ROW_TYPE) << ROW_TYPE_SHIFT;
    version->state.partial = flags & ROW_PARTIAL;
    version->begin = get_time(in);
    version->end = get_time(in);
    version->state.content.size = get_varint(in);

    struct bytes path = get_string(in);
    version->path = (const char *)path.data;
    version->path_size = strnlen(version->path, path.size);
    if (flags & ROW_DETAILS)
        details_unpack(in, version);
    return !in->bad && version->path_size + 1 == path.size;
}

int rows_visit(struct bytes rows, version_visitor *visit, void *context)
{
    struct version version = {0}; /* the rows of one answer all have the same fields */
    for (struct reader in = reader_of(rows); !reader_done(&in);) {
        if (!row_unpack(&in, &version))
            return fail(-EPROTO, "the daemon sent a malformed row");
        TRY(visit(context, &version));
    }
    return 0;
}

void event_pack(GByteArray *events, bool ended, const struct version *version, bool details)
{
    g_byte_array_append(events, &(uint8_t){ended}, 1);
    row_pack(events, version, details);
}

int events_unpack(struct bytes events, edge_visitor *visit, void *context)
{
    for (struct reader in = reader_of(events); !reader_done(&in);) {
        struct version version = {0};
        bool ended = get_u8(&in);
        if (!row_unpack(&in, &version))
            return fail(-EPROTO, "the daemon sent a malformed row");
        TRY(visit(context, ended, &version));
    }
    return 0;
}

void diff_summary_pack(GString *summaries, const struct diff_summary *summary)
{
    size_t size = strlen(summary->path) + 1;
    WRITER(fields, ROW_FIELDS_MAX);
    put_u8(&fields, (uint8_t)summary->status);
    put_varint(&fields, summary->added);
    put_varint(&fields, summary->removed);
    put_u8(&fields, summary->binary);
    put_varint(&fields, size);
    g_string_append_len(summaries, (const char *)written(&fields).data,
                        (gssize)written(&fields).size);
    g_string_append_len(summaries, summary->path, (gssize)size);
}

int diff_summaries_visit(struct bytes summaries, diff_summary_visitor *visit, void *context)
{
    for (struct reader in = reader_of(summaries); !reader_done(&in);) {
        struct diff_summary summary = {.status = (char)get_u8(&in)};
        summary.added = get_varint(&in);
        summary.removed = get_varint(&in);
        summary.binary = get_u8(&in);
        struct bytes path = get_string(&in);
        summary.path = (const char *)path.data;
        if (in.bad || strnlen(summary.path, path.size) + 1 != path.size)
            return fail(-EPROTO, "the daemon sent a malformed summary");
        TRY(visit(context, &summary));
    }
    return 0;
}
