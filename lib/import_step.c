#include "lib/import_step.h"

#include "lib/times.h"

enum {
    STEP_NUMBERS = 12
};

void step_pack(GByteArray *out, const struct step *step)
{
    WRITER(head, NAME_MAX + STEP_NUMBERS * VARINT_MAX);
    put_varint(&head, step->kind);
    put_string(&head, bytes_of_text(step->name ? step->name : ""));
    put_signed(&head, step->time);
    put_varint(&head, step->number);
    put_varint(&head, step->state.mode);
    put_varint(&head, step->state.uid);
    put_varint(&head, step->state.gid);
    put_varint(&head, step->state.device);
    put_timespec(&head, step->state.mtime);
    put_varint(&head, step->state.content.size);
    append_bytes(out, written(&head));
    append_string(out, step->data);
}

int step_unpack(struct reader *in, struct step *step, char name[static NAME_MAX + 1])
{
    *step = (struct step){.kind = get_at_most(in, STEP_KINDS - 1), .name = name};
    get_text(in, get_string(in), name, NAME_MAX + 1);
    step->time = get_signed(in);
    step->number = get_varint(in);
    step->state.mode = get_at_most(in, S_IFMT | ALLPERMS);
    step->state.uid = get_at_most(in, UINT32_MAX);
    step->state.gid = get_at_most(in, UINT32_MAX);
    step->state.device = get_varint(in);
    step->state.mtime = get_timespec(in);
    step->state.content.size = get_varint(in);
    step->data = get_string(in);
    return in->bad ? fail(-EPROTO, "a step of the import is malformed") : 0;
}

static bool spells(struct bytes name, const char *text)
{
    return bytes_compare(name, bytes_of_text(text)) == 0;
}

const char *import_name_fault(struct bytes name)
{
    if (spells(name, PAST_NAME))
        return "the name " PAST_NAME " is reserved for history";
    if (name.size > NAME_MAX)
        return "a name is longer than " G_STRINGIFY(NAME_MAX) " bytes";
    if (name.size == 0 || spells(name, ".") || spells(name, "..") ||
        memchr(name.data, '/', name.size))
        return "no file can have such a name";
    return NULL;
}

int import_check_time(int64_t time, int64_t last_save, int64_t now)
{
    char asked[TIME_TEXT_MAX];
    char limit[TIME_TEXT_MAX];
    if (last_save <= time && time <= now)
        return 0;

    time_format(time, TIME_ISO, asked);
    time_format(time > now ? now : last_save, TIME_ISO, limit);
    if (time > now)
        return fail(-ERANGE, "%s is in the future; it is now %s", asked, limit);
    return fail(-ERANGE,
                "%s is earlier than the store's last save, at %s; import the oldest first, or into "
                "a new store",
                asked, limit);
}
