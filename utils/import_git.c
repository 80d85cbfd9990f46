/* Turns a script into steps, with the bytes that git streams for its blobs. */
#include "utils/import_git.h"

#include "utils/terminal.h"

#include <unistd.h>

struct player {
    struct target *target;
    struct git *blobs;
    uint8_t *buffer;    /* of IMPORT_DATA_MAX */
    GString *directory; /* the one that was entered, with a slash after each name */
    GString *bookmark;  /* of the commit under way; empty before the first */
    struct state state; /* what that commit gives each of its paths */
};

static int enter(struct player *player, const char *name)
{
    struct step step = {STEP_ENTER, name, .state = player->state};
    step.state.mode = S_IFDIR | 0755;
    return target_send(player->target, &step);
}

/* Leaves and enters directories until it is in the one that holds `path`. */
static int go_to(struct player *player, const char *path)
{
    GString *directory = player->directory;
    while (!g_str_has_prefix(path, directory->str)) {
        const char *slash = memrchr(directory->str, '/', directory->len - 1);
        g_string_truncate(directory, slash ? (size_t)(slash + 1 - directory->str) : 0);
        TRY(target_send(player->target, &(struct step){STEP_LEAVE}));
    }
    for (const char *slash; (slash = strchr(path + directory->len, '/'));) {
        g_autofree char *name =
            g_strndup(path + directory->len, (size_t)(slash - path) - directory->len);
        g_string_append_printf(directory, "%s/", name);
        TRY(enter(player, name));
    }
    return 0;
}

static int send_blob(struct player *player, uint64_t *size)
{
    char digits[21];
    if (fscanf(player->blobs->output, " blob %20[0-9]%*c", digits) != 1)
        return git_garbled(player->blobs);

    *size = g_ascii_strtoull(digits, NULL, 10);
    for (struct step step = {STEP_DATA}; step.number < *size; step.number += step.data.size) {
        step.data = bytes_of(player->buffer, MIN(*size - step.number, IMPORT_DATA_MAX));
        if (fread(player->buffer, step.data.size, 1, player->blobs->output) != 1)
            return git_garbled(player->blobs);
        TRY(target_send(player->target, &step));
    }
    return 0;
}

static int send_change(struct player *player, uint32_t mode, const char *path)
{
    TRY(go_to(player, path));
    const char *name = path + player->directory->len;
    TRY(target_send(player->target, &(struct step){mode ? STEP_OPEN : STEP_REMOVE, name}));
    if (!mode)
        return 0;

    struct step step = {STEP_PUT, .state = player->state};
    step.state.mode = mode;
    if (!S_ISDIR(mode))
        TRY(send_blob(player, &step.state.content.size));
    return target_send(player->target, &step);
}

static int finish_commit(struct player *player)
{
    struct step finish = {STEP_FINISH, .data = bytes_of_text(player->bookmark->str)};
    TRY(go_to(player, ""));
    TRY(target_send(player->target, &(struct step){STEP_LEAVE}));
    return target_send(player->target, &finish);
}

/* The first commit is whole, so what became of the tree since the last import does not matter. */
static int begin_commit(struct player *player, const char *id, int64_t time)
{
    bool first = player->bookmark->len == 0;
    if (!first)
        TRY(finish_commit(player));

    g_autofree char *bookmark = script_bookmark(id, time);
    g_string_assign(player->bookmark, bookmark);
    player->state.mtime = timespec_of(time);
    TRY(target_send(player->target,
                    &(struct step){first ? STEP_WHOLE : STEP_CHANGES, .time = time}));
    return enter(player, NULL);
}

static int play(struct player *player, const struct script *script)
{
    struct script_line line;
    for (uint64_t done = 0; fread(&line, sizeof line, 1, script->lines) == 1; done += line.commit) {
        g_autofree char *text = g_malloc0(line.size + 1);
        if (fread(text, line.size, 1, script->lines) != 1)
            break;
        TRY(line.commit ? begin_commit(player, text, line.time)
                        : send_change(player, line.mode, text));
        TRY(progress_report(&terminal_progress, "importing", done, script->commits));
    }
    if (ferror(script->lines))
        return fail_errno("cannot read a temporary file");
    return finish_commit(player);
}

int script_import(const struct script *script, const char *repository, struct target *target)
{
    AUTO(git) blobs = NULL;
    g_autofree uint8_t *buffer = g_malloc(IMPORT_DATA_MAX);
    g_autoptr(GString) directory = g_string_new(NULL);
    g_autoptr(GString) bookmark = g_string_new(NULL);
    TRY(target_begin(target, IMPORT_GIT));
    TRY(git_start(repository,
                  GIT_ARGUMENTS("cat-file", "--buffer", "--batch=%(objecttype) %(objectsize)"),
                  script->blobs, &blobs));

    struct player player = {target,    blobs,    buffer,
                            directory, bookmark, .state = {.uid = geteuid(), .gid = getegid()}};
    TRY(play(&player, script));
    return target_end(target);
}
