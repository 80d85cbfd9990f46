/* Versions and questions about them, as the store, the daemon and the command all see them. */
#pragma once

#include "lib/base.h"

#include <sys/stat.h>
#include <time.h>

/* The name through which history is reached. Nothing else may have it. */
#define PAST_NAME ".past"

#define NO_USER UINT32_MAX

/* Who made a change. */
struct who {
    uint32_t uid;
    uint32_t login_uid; /* NO_USER outside a login session */
    uint32_t pid;       /* 0 if unknown */
    char program[16];   /* as the kernel names it: the first 15 bytes; empty if unknown */
};

/* Saved bytes. Equal roots and sizes mean equal bytes. */
struct content {
    uint64_t root; /* an object's id, or 0 if there are only holes */
    uint64_t size;
    uint64_t filled; /* how many of the bytes are not in holes */
};

/* What a path holds. */
struct state {
    uint32_t mode; /* with the type, as in st_mode */
    uint32_t uid, gid;
    uint64_t device;
    struct timespec mtime;
    struct content content; /* a file's bytes, or a symbolic link's text */
    struct content xattrs;  /* as lib/xattrs.h packs them */
    bool partial;           /* saved by the timer, while its writer was still at work */
};

static inline bool timespec_equal(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

enum ending {
    ENDING_NONE,
    ENDING_REPLACED,
    ENDING_DELETED,
    ENDING_RENAMED
};

/* A stretch [begin, end) in which one path held one state. */
struct version {
    int64_t begin, end; /* `end` is TIME_NEVER if it is current */
    const char *path;   /* from the top, with no leading slash; belongs to whoever hands it over */
    size_t path_size;
    struct state state; /* without details: only the type in `mode`, `content.size` and `partial` */

    /* The details, which cost a lookup for each version. */
    uint64_t inode;
    uint64_t serial; /* the same for two versions only if they show the same save of one inode */
    struct who by, ended_by;
    enum ending ending;
};

typedef int version_visitor(void *context, const struct version *version);

/* Hears that a version began, or ended. */
typedef int edge_visitor(void *context, bool ended, const struct version *version);

/* How the intervals that meet a window are found. The answer is the same. */
enum plan {
    PLAN_AUTO,
    PLAN_MRST,
    PLAN_EPI,
    PLAN_BOTH,
    PLAN_SCAN, /* no index: every stored entry is read */
    PLANS
};

/* What an answer cost. */
struct cost {
    uint64_t plans[PLANS]; /* how many times each plan ran */
    uint64_t nodes;        /* of the segment tree */
    uint64_t blocks;       /* keys read */
    uint64_t bytes;
    uint64_t rows; /* intervals decoded */
};

/* Conditions on a version's place in the window. All that are given must hold. */
enum {
    QUERY_BEGAN = 1 << 0,
    QUERY_ENDED = 1 << 1,
    QUERY_WITHIN = 1 << 2,
    QUERY_THROUGHOUT = 1 << 3,
    QUERY_DELETED = 1 << 4,
    QUERY_COMPLETE = 1 << 5,
    QUERY_AT_FIRST = 1 << 6, /* live at its first instant */
    QUERY_AT_LAST = 1 << 7,

    QUERY_BY_ENDING = QUERY_ENDED | QUERY_DELETED, /* those that look at a version's end */
};

/* What a query takes of each of its paths. */
enum query_depth {
    DEPTH_ALL,      /* the path and everything under it */
    DEPTH_ITSELF,   /* the path alone */
    DEPTH_CHILDREN, /* what is directly in it */
};

/* A type's bit in `query.types`. */
static inline uint32_t type_bit(uint32_t mode)
{
    return UINT32_C(1) << ((mode & S_IFMT) >> 12);
}

#define TYPES_ALL UINT32_MAX

/* Which versions were live during a window. Lists end with NULL; an empty or NULL one keeps all. */
struct query {
    struct window window;
    char **paths; /* at or under any of these; from the top, which is "" */
    enum query_depth depth;
    uint32_t conditions;
    uint32_t types; /* 0 means all but directories */
    int64_t min_life;
    char **names;    /* globs, of which the base name must match one */
    char **excludes; /* patterns as in .gitignore, anchored at the top */
    char *program;   /* or NULL */
    bool by_user;    /* the uid or the login uid is `user` */
    uint32_t user;
    uint32_t pid; /* or 0 */
    enum plan plan;
    bool details;
    bool gaps; /* visit the gaps that might have matched, with a mode of 0, and no versions */
};
