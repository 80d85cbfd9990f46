/*
 * The inodes that are in use, and the rule for when a file is saved.
 *
 * The live tree is in the store. A node exists only while a request works on its inode, the file is
 * open or unsaved, or it has lost its last name and the kernel has not yet forgotten it.
 *
 * 1. A file is unsaved from its creation, truncation or first write. A handle that did such a thing
 *    is a writer until it is released.
 * 2. It is saved by the release of a writer, by fsync, and before it gains or loses a name. After
 *    five seconds the timer saves it as partial.
 * 3. A writer's close cannot save, since nothing tells it from the close of a duplicate. It makes a
 *    promise instead, which the next change takes back. That is where errors reach close().
 * 4. A save by a release begins at the last change or close, so before close() returned.
 * 5. Other changes join the save while there is a writer, and are saved at once otherwise.
 * 6. A save that fails leaves the file unsaved, and the timer tries again.
 * 7. A file made with O_TMPFILE is like one that was removed, until a link saves it under a name.
 * 8. A release may come late, or fail to save. So a promise is kept rather than taken back if its
 *    writer has gone, or if the change is by somebody who opened the file after that close.
 *
 * A node's lock is taken before any of the store's, and never together with another node's.
 */
#pragma once

#include "fs/private.h"
#include "store/draft.h"

struct node {
    uint64_t id;
    struct nodes *nodes;
    unsigned references; /* under the table's lock */
    bool orphaned;       /* under the table's lock; one of the references is the kernel's */

    pthread_mutex_t lock; /* guards the rest */
    struct inode inode;   /* ahead of the store while unsaved, but for `state.content` */
    bool removed;         /* it has no name, so nothing of it is stored any more */
    struct draft *draft;  /* its content; while there are handles, usable without the lock */
    struct draft *xattrs; /* keeps attributes in the store until they are saved */
    unsigned handles, writers;
    unsigned writable; /* how many handles could write */
    bool displaced;    /* removed by a command, so the kernel may not know yet */
    bool unsaved, promised;
    bool mapped;     /* some of what is unsaved came from a mapping */
    uint64_t saves;  /* how many complete ones it has had */
    int64_t due;     /* when the timer saves it, on the steady clock */
    struct act last; /* the last change, or close by a writer */
};

struct nodes *nodes_new(struct store *store);
void nodes_free(struct nodes *nodes);

/* Saves every unsaved file. */
int nodes_save_all(struct nodes *nodes);

/* Saves those at or under any of the paths. One with several names counts by one of them. */
int nodes_save_under(struct nodes *nodes, char *const *paths);

/* nodes_save_all() once no request can come any more, so that a close counts as the last one. */
int nodes_save_last(struct nodes *nodes);

/* On a replica: makes a file that is open read as the store now has it. */
void nodes_refresh(struct nodes *nodes, uint64_t id);

/* The kernel has forgotten an inode. */
void nodes_forget(struct nodes *nodes, uint64_t id);

/* Finds a node and locks it, until node_put(). -ESTALE if a command has removed the inode. */
int node_take(struct nodes *nodes, uint64_t id, struct node **out);
void node_put(struct node *node);
DEFINE_AUTO(node, node_put)

/* Takes a new node for an inode that has no name, and gives that an id. */
struct node *node_take_nameless(struct nodes *nodes, struct inode *inode);

/* Gives such a node its first name, and so its first version. */
int node_name(struct node *node, const struct act *act, uint64_t dir, const char *name);

/* Keeps a node, without its lock, until node_unref(). */
struct node *node_ref(struct node *node);
void node_unref(struct node *node);

struct draft *node_draft(struct node *node);

/* The inode as it is now, unsaved changes and all. */
struct inode node_inode(const struct node *node);

/* Call before changing an open file. `who` is NULL to leave the change to whoever made the last. */
int node_start_change(struct node *node, const struct who *who);

/* Gives the node another state and atime, by rule 5. If that fails, nothing has changed. */
int node_change(struct node *node, const struct who *who, const struct inode *changed);

int node_promise(struct node *node);

/* Call before a change, and before reading the inode for it. It saves if rule 8 says so. */
int node_keep_promise(struct node *node, bool came_after);

/* These save only if there is something to save: as of now, and by rule 4. */
int node_save(struct node *node);
int node_save_closed(struct node *node);

/* Tells a node what the store made of its inode when it gained or lost a name. */
void node_renamed(struct node *node, const struct inode *inode);

/* Logs the failure of a request, if it is one that its caller cannot have caused, with the path. */
void node_log_failure(struct store *store, uint64_t id, int error);
