#include "utils/git.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

int scratch_new(FILE **out)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "pastfs-XXXXXX", NULL);
    AUTO_FD fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0 || unlink(path) != 0 || !(*out = fdopen(fd, "w+")))
        return fail_errno("cannot make a temporary file in %s", g_get_tmp_dir());
    fd = -1;
    return 0;
}

int scratch_rewind(FILE *scratch)
{
    if (fseek(scratch, 0, SEEK_SET) != 0 || fflush(scratch) != 0 || ferror(scratch))
        return fail_errno("cannot write a temporary file in %s", g_get_tmp_dir());
    return 0;
}

/* The configuration stays, as it says which repositories to trust. Plumbing ignores the rest. */
static char **git_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    char **environment = g_get_environ();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "GIT_") && !g_str_has_prefix(*name, "GIT_CONFIG_") &&
            !g_str_equal(*name, "GIT_EXEC_PATH"))
            environment = g_environ_unsetenv(environment, *name);
    return environment;
}

static int spawn(struct git *git, const char *const *arguments, int input)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "git");
    g_strv_builder_add(builder, "-C");
    g_strv_builder_add(builder, git->repository);
    for (; *arguments; arguments++)
        g_strv_builder_add(builder, *arguments);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment = git_environment();
    g_autoptr(GError) error = NULL;
    int output;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)argv, (const char *const *)environment,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
            input, -1, fileno(git->errors), NULL, NULL, 0, &git->pid, NULL, &output, NULL, &error))
        return fail(-ENOEXEC, "cannot run git, which must be installed: %s", error->message);

    /* A roomy pipe lets git work ahead while the daemon is busy. */
    fcntl(output, F_SETPIPE_SZ, 1 << 20);
    git->output = fdopen(output, "r");
    g_assert(git->output);
    return 0;
}

int git_start(const char *repository, const char *const *arguments, FILE *input, struct git **out)
{
    AUTO(git) git = g_new0(struct git, 1);
    git->repository = repository;
    TRY(scratch_new(&git->errors));
    if (input)
        TRY(scratch_rewind(input));
    TRY(spawn(git, arguments, input ? fileno(input) : -1));
    *out = g_steal_pointer(&git);
    return 0;
}

static bool succeeded(struct git *git)
{
    int status = 0;
    g_clear_pointer(&git->output, fclose);
    bool waited = git->pid && waitpid(git->pid, &status, 0) > 0;
    git->pid = 0;
    return waited && status == 0;
}

int git_garbled(struct git *git)
{
    char said[1024] = "";
    succeeded(git);
    if (pread(fileno(git->errors), said, sizeof said - 1, 0) <= 0)
        g_strlcpy(said, "it gave no usable answer", sizeof said);
    return fail(-EIO, "git cannot read %s: %s", git->repository,
                g_strstrip(g_strdelimit(said, "\n\t", ' ')));
}

int git_finish(struct git *git)
{
    return succeeded(git) ? 0 : git_garbled(git);
}

void git_free(struct git *git)
{
    succeeded(git);
    g_clear_pointer(&git->errors, fclose);
    g_free(git);
}

int git_ask(const char *repository, const char *const *arguments, char **out)
{
    AUTO(git) git = NULL;
    g_autofree char *line = NULL;
    size_t capacity = 0;
    TRY(git_start(repository, arguments, NULL, &git));
    if (getline(&line, &capacity, git->output) < 0)
        return git_garbled(git);
    TRY(git_finish(git));
    *out = g_strchomp(g_steal_pointer(&line));
    return 0;
}
