#include "fs/callers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SLOTS = 32
};

/* A thread's id is not reused this soon. */
static const int64_t REMEMBERED_FOR = SECOND;

/* A thread that called lately. Its name is read each time, as exec() changes that and no id. */
struct caller {
    pid_t thread;
    int64_t met;
    int name_file;
    struct who who;
};

struct callers {
    pthread_mutex_t lock;
    struct caller slots[SLOTS]; /* under `lock` */
};

struct callers *callers_new(void)
{
    struct callers *callers = g_new0(struct callers, 1);
    pthread_mutex_init(&callers->lock, NULL);
    for (size_t i = 0; i < SLOTS; i++)
        callers->slots[i].name_file = -1;
    return callers;
}

void callers_free(struct callers *callers)
{
    for (size_t i = 0; i < SLOTS; i++)
        fd_cleanup(&callers->slots[i].name_file);
    g_free(callers);
}

static int open_in_proc(uint32_t process, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", process, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The number that follows `label` near the start of one of a process's files. */
static uint32_t read_number(uint32_t process, const char *name, const char *label, uint32_t unknown)
{
    char text[256] = "";
    AUTO_FD file = open_in_proc(process, name);
    const char *found = read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : unknown;
}

uint32_t login_uid_of(uint32_t process)
{
    return read_number(process, "loginuid", "", NO_USER);
}

static void meet(struct caller *caller, pid_t thread)
{
    fd_cleanup(&caller->name_file);
    uint32_t process = read_number((uint32_t)thread, "status", "\nTgid:", (uint32_t)thread);
    *caller =
        (struct caller){thread, clock_steady(), open_in_proc(process, "comm"), {.pid = process}};
}

static bool read_name(struct caller *caller)
{
    char name[sizeof caller->who.program];
    ssize_t size = pread(caller->name_file, name, sizeof name, 0);
    name[MAX(size, 1) - 1] = '\0'; /* in place of the newline */
    if (size <= 0 || strcmp(name, caller->who.program) != 0) {
        strncpy(caller->who.program, name, sizeof name);
        caller->who.login_uid = login_uid_of(caller->who.pid);
    }
    return size > 0;
}

struct who caller_of(fuse_req_t request)
{
    const struct fuse_ctx *context = fuse_req_ctx(request);
    if (context->pid == 0)
        return (struct who){context->uid, NO_USER};

    struct callers *callers = mount_of(request)->callers;
    LOCKED(&callers->lock);
    struct caller *caller = &callers->slots[(size_t)context->pid % SLOTS];
    if (caller->thread != context->pid || clock_steady() - caller->met > REMEMBERED_FOR ||
        !read_name(caller)) {
        meet(caller, context->pid);
        read_name(caller);
    }
    caller->who.uid = context->uid;
    return caller->who;
}

bool caller_is_root(fuse_req_t request)
{
    return fuse_req_ctx(request)->uid == 0;
}

bool caller_may_setgid(fuse_req_t request, gid_t group)
{
    if (caller_is_root(request) || fuse_req_ctx(request)->gid == group)
        return true;
    g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
    int count = fuse_req_getgroups(request, NGROUPS_MAX, groups);
    for (int i = 0; i < MIN(count, NGROUPS_MAX); i++)
        if (groups[i] == group)
            return true;
    return false;
}
