/* Works out, with git's plumbing, all that an import of commits will do, and checks it. */
#include "utils/import_git.h"
#include "utils/terminal.h"

#include <inttypes.h>

#define ID_FORMAT "%64[0-9a-f]"

enum {
    GIT_SUBMODULE = 0160000
};

struct commit {
    char id[GIT_ID_MAX + 1];
    int64_t time;
};

struct author {
    const struct target *target;
    const char *repository;
    struct script *script;
    FILE *commits;    /* of struct commit */
    FILE *trees;      /* for each of those, the trees to compare */
    FILE *links;      /* the ids of symbolic links, each with its commit */
    GPtrArray *added; /* the paths that this commit added, and that later ones may start with */
};

char *script_bookmark(const char *commit, int64_t time)
{
    return g_strdup_printf("%s %" PRId64, commit, time);
}

static int check_repository(const struct target *target, const char *repository)
{
    g_autofree char *prefix = NULL;
    struct stat status;
    if (stat(repository, &status) != 0)
        return fail_errno("cannot read %s", repository);
    TRY(target_check_source(target, repository, status.st_dev));
    TRY(git_ask(repository, GIT_ARGUMENTS("rev-parse", "--show-prefix"), &prefix));
    if (*prefix)
        return fail(-EINVAL, "%s is not a repository, but %s within one; name its top", repository,
                    prefix);
    return 0;
}

static int find_tip(const char *repository, const char *revision, char **out)
{
    g_autofree char *commit = g_strconcat(revision, "^{commit}", NULL);
    if (git_ask(repository, GIT_ARGUMENTS("rev-parse", "--verify", "--end-of-options", commit),
                out) != 0 ||
        !g_ascii_isxdigit(**out))
        return fail(-ENOENT, "%s has no commit %s", repository, revision);
    return 0;
}

/* Moves `commit` on to its successor's instant. */
static int date_commit(const struct target *target, struct commit *commit, uint64_t seconds)
{
    int64_t dated = (int64_t)MIN(seconds, TIME_NEVER / SECOND) * SECOND;
    commit->time = MAX(dated, commit->time + 1);
    int error = import_check_time(commit->time, target->last_save, target->now);
    return error ? fail(error, "cannot import commit %s: %s", commit->id, failure(error)) : 0;
}

static int list_commits(struct author *author, const char *tip)
{
    AUTO(git) git = NULL;
    g_autofree char *before = NULL;
    TRY(git_ask(author->repository, GIT_ARGUMENTS("hash-object", "-t", "tree", "--stdin"),
                &before));
    TRY(git_start(author->repository,
                  GIT_ARGUMENTS("rev-list", "--first-parent", "--reverse", "--timestamp",
                                "--encoding=UTF-8", "--format=%T", tip, "--"),
                  NULL, &git));

    g_auto(GStrv) bookmark = g_strsplit(author->target->bookmark, " ", 2);
    bool known = g_strv_length(bookmark) == 2; /* while the commits are ones that the store has */
    struct commit commit = {.time = known ? g_ascii_strtoll(bookmark[1], NULL, 10) : TIME_DAWN};
    char seconds[21];
    char tree[GIT_ID_MAX + 1];
    while (fscanf(git->output, "%20[0-9] commit " ID_FORMAT " " ID_FORMAT " ", seconds, commit.id,
                  tree) == 3) {
        if (known) {
            known = !g_str_equal(commit.id, bookmark[0]);
            continue;
        }
        TRY(date_commit(author->target, &commit, g_ascii_strtoull(seconds, NULL, 10)));
        fwrite(&commit, sizeof commit, 1, author->commits);
        fprintf(author->trees, "%s %s\n", before, tree);
        g_strlcpy(before, tree, strlen(before) + 1);
        author->script->commits++;
    }
    TRY(feof(git->output) ? git_finish(git) : git_garbled(git));
    if (known)
        return fail(-ESTALE,
                    "the store was imported up to commit %s, which is not in the first-parent "
                    "history of %s: it was rewritten, or this is another branch or an older "
                    "commit; import it into a new store",
                    bookmark[0], tip);
    return 0;
}

static const char *path_fault(const char *path)
{
    for (int depth = 1; depth < IMPORT_DEPTH_MAX; depth++) {
        size_t size = strcspn(path, "/");
        const char *fault = import_name_fault(bytes_of(path, size));
        if (size == strlen(".git") && g_ascii_strncasecmp(path, ".git", size) == 0)
            return "git would take it for a repository of its own";
        if (fault || !path[size])
            return fault;
        path += size + 1;
    }
    return "its directories nest too deep";
}

/*
 * Whether this commit has already added the path, or put a file above it. Git lists a file before
 * the contents of the directory that it replaces, with only longer names between them.
 */
static bool is_covered(GPtrArray *added, const char *path)
{
    while (added->len && !g_str_has_prefix(path, added->pdata[added->len - 1]))
        g_ptr_array_remove_index(added, added->len - 1);
    if (added->len == 0)
        return false;
    char next = path[strlen(added->pdata[added->len - 1])];
    return next == '/' || next == '\0';
}

static void write_line(struct script *script, struct script_line line, const char *text)
{
    line.size = (uint32_t)strlen(text);
    fwrite(&line, sizeof line, 1, script->lines);
    fputs(text, script->lines);
}

static uint32_t mode_of(uint64_t git_mode)
{
    if (git_mode == 0)
        return 0;
    if (git_mode == GIT_SUBMODULE)
        return S_IFDIR | 0755;
    if (S_ISLNK(git_mode))
        return S_IFLNK | 0777;
    return S_IFREG | (git_mode & S_IXUSR ? 0755 : 0644);
}

static int write_change(struct author *author, const struct commit *commit, uint32_t mode,
                        const char *blob, const char *path)
{
    bool covered = is_covered(author->added, path);
    if (covered && !mode)
        return 0;
    const char *fault = covered ? "its tree has a name twice" : path_fault(path);
    if (fault)
        return fail(-EINVAL, "commit %s cannot be imported: %s: %s", commit->id, fault, path);

    write_line(author->script, (struct script_line){.mode = mode}, path);
    if (mode)
        g_ptr_array_add(author->added, g_strdup(path));
    if (S_ISREG(mode) || S_ISLNK(mode))
        fprintf(author->script->blobs, "%s\n", blob);
    if (S_ISLNK(mode))
        fprintf(author->links, "%s %s\n", blob, commit->id);
    return 0;
}

/* Reads a commit's part of what diff-tree prints: a line, and ":MODE MODE ID ID S\0PATH\0"... */
static int write_commit(struct author *author, const struct commit *commit, struct git *git)
{
    g_autofree char *path = NULL;
    size_t capacity = 0;
    if (getline(&path, &capacity, git->output) < 0)
        return git_garbled(git);
    write_line(author->script, (struct script_line){commit->time, .commit = true}, commit->id);
    g_ptr_array_set_size(author->added, 0);

    char mode[7];
    char blob[GIT_ID_MAX + 1];
    while (fscanf(git->output, ":%*s %6[0-7] %*s " ID_FORMAT " %*c%*c", mode, blob) == 2) {
        if (getdelim(&path, &capacity, '\0', git->output) < 0)
            return git_garbled(git);
        TRY(write_change(author, commit, mode_of(g_ascii_strtoull(mode, NULL, 8)), blob, path));
    }
    return 0;
}

static int write_commits(struct author *author)
{
    AUTO(git) git = NULL;
    TRY(scratch_rewind(author->commits));
    TRY(git_start(author->repository,
                  GIT_ARGUMENTS("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-abbrev",
                                "--no-renames", "--ignore-submodules=none"),
                  author->trees, &git));
    for (uint64_t done = 0; done < author->script->commits; done++) {
        struct commit commit;
        if (fread(&commit, sizeof commit, 1, author->commits) != 1)
            return fail_errno("cannot read a temporary file");
        TRY(write_commit(author, &commit, git));
        TRY(progress_report(&terminal_progress, "looking", done, author->script->commits));
    }
    return git_finish(git);
}

static int check_blobs(const struct author *author)
{
    AUTO(git) git = NULL;
    char id[GIT_ID_MAX + 1];
    char type[8];
    TRY(git_start(
        author->repository,
        GIT_ARGUMENTS("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)"),
        author->script->blobs, &git));
    while (fscanf(git->output, ID_FORMAT " %7s ", id, type) == 2)
        if (!g_str_equal(type, "blob"))
            return fail(-EIO, "%s lacks the file %s; see what git fsck says", author->repository,
                        id);
    return git_finish(git);
}

static int check_links(const struct author *author)
{
    AUTO(git) git = NULL;
    char commit[GIT_ID_MAX + 1];
    char digits[21];
    char text[PATH_MAX];
    TRY(git_start(author->repository,
                  GIT_ARGUMENTS("cat-file", "--buffer", "--batch=%(rest) %(objectsize)"),
                  author->links, &git));
    while (fscanf(git->output, " " ID_FORMAT " %20[0-9]%*c", commit, digits) == 2) {
        uint64_t size = g_ascii_strtoull(digits, NULL, 10);
        if (size == 0 || size >= sizeof text || fread(text, size, 1, git->output) != 1 ||
            memchr(text, '\0', size))
            return fail(-EINVAL, "commit %s cannot be imported: a symbolic link holds no path",
                        commit);
    }
    return git_finish(git);
}

int script_write(const struct target *target, const char *repository, const char *revision,
                 struct script **out)
{
    g_autofree char *tip = NULL;
    TRY(check_repository(target, repository));
    TRY(find_tip(repository, revision, &tip));

    AUTO(script) script = g_new0(struct script, 1);
    g_autoptr(FILE) commits = NULL;
    g_autoptr(FILE) trees = NULL;
    g_autoptr(FILE) links = NULL;
    g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func(g_free);
    FILE **scratches[] = {&script->lines, &script->blobs, &commits, &trees, &links};
    for (size_t i = 0; i < G_N_ELEMENTS(scratches); i++)
        TRY(scratch_new(scratches[i]));

    struct author author = {target, repository, script, commits, trees, links, added};
    TRY(list_commits(&author, tip));
    TRY(write_commits(&author));
    TRY(check_blobs(&author));
    TRY(check_links(&author));
    TRY(scratch_rewind(script->lines));
    *out = g_steal_pointer(&script);
    return 0;
}

void script_free(struct script *script)
{
    g_clear_pointer(&script->lines, fclose);
    g_clear_pointer(&script->blobs, fclose);
    g_free(script);
}
