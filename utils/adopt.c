/*
 * The originals are only read, and then move in one rename, so no failure can harm them.
 *
 * A directory takes the place of the whole tree, so a store with history is refused. The exception
 * is one that holds nothing but a failed adoption: until the move, its bookmark is the instant of
 * the attempt.
 */
#include "utils/adopt.h"

#include "lib/paths.h"
#include "utils/command.h"
#include "utils/import_dir.h"
#include "utils/terminal.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ROOM_PER_NAME = 1024 /* its entry and its share of the index, generously */
};

static int check_movable(const char *directory, const char *originals)
{
    g_autofree char *parent = g_path_get_dirname(directory);
    struct stat status;
    if (lstat(originals, &status) == 0)
        return fail(-EEXIST, "%s exists, and the originals would go there; move it away first",
                    originals);
    if (errno != ENOENT || access(parent, W_OK) != 0)
        return fail_errno("cannot move the originals to %s", originals);
    return 0;
}

/* `link` is /proc/PID/fd/N, whose mode tells how the file was opened. */
static int check_not_written(const char *directory, const char *link)
{
    g_autofree char *path = g_file_read_link(link, NULL);
    struct stat opened, file;
    if (!path || !path_below(directory, path) || lstat(link, &opened) != 0 ||
        !(opened.st_mode & S_IWUSR) || lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return 0;
    const char *pid = link + strlen("/proc/");
    return fail(-EBUSY,
                "process %.*s has %s open for writing, and would go on writing to the original; "
                "close it first",
                (int)strcspn(pid, "/"), pid, path);
}

static int check_no_writers(const char *directory)
{
    __attribute__((cleanup(globfree))) glob_t links = {0};
    glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++)
        TRY(check_not_written(directory, links.gl_pathv[i]));
    return 0;
}

static int check_unused(const struct target *target, const char *directory)
{
    int64_t attempt = TIME_DAWN;
    g_ascii_string_to_signed(target->bookmark, 10, TIME_DAWN, TIME_NEVER, &attempt, NULL);
    if (target->last_save <= attempt)
        return 0;
    return fail(-EEXIST,
                "the store %s already has history; name a new store, or move the files out of %s, "
                "mount, and copy them in",
                target->store, directory);
}

static int check_room(const struct target *target, const struct survey *survey)
{
    uint64_t needed = survey->bytes + survey->names * ROOM_PER_NAME;
    if (needed <= target->room)
        return 0;
    g_autofree char *wanted = size_words(needed);
    g_autofree char *room = size_words(target->room);
    return fail(-ENOSPC,
                "%s may take %s, but the store %s has room for %s; free some, or name a "
                "store on another disk",
                survey->path, wanted, target->store, room);
}

static int set_bookmark(struct target *target, const char *bookmark)
{
    TRY(target_begin(target, IMPORT_EXACT));
    TRY(target_send(target, &(struct step){STEP_CHANGES, .time = target->now}));
    TRY(target_send(target, &(struct step){STEP_FINISH, .data = bytes_of_text(bookmark)}));
    return target_end(target);
}

static int mark_attempt(struct target *target)
{
    g_autofree char *bookmark = g_strdup_printf("%" PRId64, target->now);
    return set_bookmark(target, bookmark);
}

static int take_in(const struct daemon_job *job)
{
    AUTO(target) target = NULL;
    AUTO(survey) survey = NULL;
    TRY(target_open(job->store, IMPORT_EXACT, &target));
    TRY(check_unused(target, job->directory));
    TRY(survey_take(target, job->directory, &survey));
    if (survey->mount_point)
        return fail(-EBUSY,
                    "%s is a mount point, which cannot be adopted; unmount it, or use "
                    "'pastfs import --at now'",
                    survey->mount_point);

    TRY(target_create(target, IMPORT_EXACT));
    TRY(check_room(target, survey));
    TRY(mark_attempt(target));
    TRY(survey_import(survey, target, IMPORT_EXACT, target->now, ""));
    TRY(survey_import(survey, target, IMPORT_VERIFY, target->now, ""));
    TRY(set_bookmark(target, "adopted"));
    return target_close(target);
}

static int allow_another_attempt(const char *store)
{
    AUTO(target) target = NULL;
    TRY(target_open(store, IMPORT_EXACT, &target));
    return mark_attempt(target);
}

/* A daemon in the foreground cannot put the originals back, so first see that it can mount. */
static int rehearse(const struct daemon_job *job)
{
    g_autofree char *directory = g_strconcat(job->directory, ".XXXXXX", NULL);
    if (!g_mkdtemp(directory))
        return fail_errno("cannot make %s", directory);

    int error = daemon_mount(&(struct daemon_job){job->store, false, directory, job->options});
    if (!error)
        error = umount_command.run((char *[]){(char *)umount_command.name, directory, NULL});
    rmdir(directory);
    return error;
}

static void tell(const char *directory, const char *originals)
{
    g_autofree char *here = getcwd(NULL, 0);
    note("%s is adopted and verified; the originals are in %s, for you to remove", directory,
         originals);
    if (here && path_below(originals, here))
        note("your shell is now among the originals; change to %s again", directory);
}

static int move_and_mount(const struct daemon_job *job, const char *originals, bool foreground)
{
    if (foreground)
        TRY(rehearse(job));
    TRY(check_no_writers(job->directory));

    /* Making the name first is what keeps the rename from replacing someone else's. */
    if (mkdir(originals, 0700) != 0)
        return fail_errno("cannot move the originals to %s", originals);
    if (rename(job->directory, originals) != 0) {
        int error = fail_errno("cannot move the originals to %s", originals);
        rmdir(originals);
        return error;
    }

    if (foreground)
        tell(job->directory, originals);
    int error = foreground ? daemon_become(job) : daemon_mount(job);
    if (!error)
        tell(job->directory, originals);
    else if (rename(originals, job->directory) != 0)
        return fail(error, "%s; the originals are in %s", failure(error), originals);
    return error;
}

int adopt(const struct daemon_job *job, bool foreground)
{
    g_autofree char *originals = g_strconcat(job->directory, ORIGINALS_SUFFIX, NULL);
    TRY(check_movable(job->directory, originals));
    TRY(daemon_check_options(job->options));
    TRY(check_no_writers(job->directory));
    TRY(take_in(job));

    int error = move_and_mount(job, originals, foreground);
    if (!error)
        return 0;
    g_autofree char *cause = g_strdup(failure(error));
    allow_another_attempt(job->store);
    return fail(error, "%s", cause);
}
