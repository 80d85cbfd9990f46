#include "fs/node.h"

#include "lib/chore.h"
#include "lib/log.h"
#include "lib/paths.h"
#include "lib/times.h"

static const int64_t SAVE_AFTER = 5 * SECOND;

struct nodes {
    struct store *store;
    struct chore *timer;
    pthread_mutex_t lock;
    GHashTable *table;   /* under `lock`; by id */
    GHashTable *unsaved; /* under `lock`; each has a reference */
};

static void node_free(void *pointer)
{
    struct node *node = pointer;
    g_clear_pointer(&node->draft, draft_free);
    g_clear_pointer(&node->xattrs, draft_free);
    pthread_mutex_destroy(&node->lock);
    g_free(node);
}

struct node *node_ref(struct node *node)
{
    LOCKED(&node->nodes->lock);
    node->references++;
    return node;
}

void node_unref(struct node *node)
{
    {
        LOCKED(&node->nodes->lock);
        if (--node->references > 0)
            return;
        g_hash_table_steal(node->nodes->table, node);
    }
    node_free(node);
}

static struct node *find_or_add(struct nodes *nodes, uint64_t id)
{
    LOCKED(&nodes->lock);
    struct node *node = g_hash_table_lookup(nodes->table, &id);
    if (!node) {
        node = g_new(struct node, 1);
        *node = (struct node){id, nodes, .lock = PTHREAD_MUTEX_INITIALIZER};
        g_hash_table_add(nodes->table, node);
    }
    node->references++;
    return node;
}

int node_take(struct nodes *nodes, uint64_t id, struct node **out)
{
    AUTO(node) node = find_or_add(nodes, id);
    mutex_take(&node->lock);
    if (!node->handles && !node->unsaved && !node->removed) {
        g_clear_pointer(&node->draft, draft_free);
        int found = tree_inode(nodes->store, id, &node->inode);
        TRY(found == -ENOENT ? -ESTALE : found);
    }
    *out = g_steal_pointer(&node);
    return 0;
}

void node_put(struct node *node)
{
    pthread_mutex_unlock(&node->lock);
    node_unref(node);
}

struct draft *node_draft(struct node *node)
{
    if (!node->draft)
        node->draft = draft_new(store_objects(node->nodes->store), &node->inode.state.content);
    return node->draft;
}

struct inode node_inode(const struct node *node)
{
    struct inode inode = node->inode;
    if (node->draft && (node->unsaved || node->removed)) {
        inode.state.content.size = draft_size(node->draft);
        inode.state.content.filled = draft_filled(node->draft);
    }
    return inode;
}

/* The caller has a reference of its own, so the one dropped here is never the last. */
static void set_unsaved(struct node *node, bool unsaved)
{
    struct nodes *nodes = node->nodes;
    if (node->unsaved == unsaved)
        return;
    node->unsaved = unsaved;
    node->due = clock_steady() + SAVE_AFTER;

    LOCKED(&nodes->lock);
    if (unsaved) {
        node->references++;
        g_hash_table_add(nodes->unsaved, node);
        chore_ask(nodes->timer);
    } else {
        node->references--;
        g_hash_table_remove(nodes->unsaved, node);
    }
}

int node_start_change(struct node *node, const struct who *who)
{
    /* A full disk leaves a saved file as it is: not even truncated, and with no save owed. */
    if (!node->unsaved && node->inode.serial && !node->removed)
        TRY(objects_admit(store_objects(node->nodes->store), 0));
    if (node->promised)
        TRY(tree_take_back(node->nodes->store, &node->inode));
    node->promised = false;
    node->last =
        (struct act){who ? *who : node->last.who, ACT_SINCE, store_tick(node->nodes->store)};
    set_unsaved(node, !node->removed);
    return 0;
}

/* Stores the content, and gives the inode that a save would write. */
static int prepare_save(struct node *node, bool partial, struct inode *out)
{
    *out = node->inode;
    out->state.partial = partial;
    return node->draft ? draft_save(node->draft, &out->state.content) : 0;
}

static int commit(struct node *node, const struct act *act, struct inode *inode)
{
    TRY(tree_save(node->nodes->store, act, inode));
    node->inode = *inode;
    node->removed = inode->links == 0;
    node->promised = false;
    node->mapped &= inode->state.partial;
    node->saves += !inode->state.partial;
    set_unsaved(node, false);
    return 0;
}

int node_change(struct node *node, const struct who *who, const struct inode *changed)
{
    struct inode inode = *changed;
    inode.ctime = timespec_of(store_now(node->nodes->store));
    if (!node->writers && !node->unsaved && !node->removed)
        return commit(node, &(struct act){*who, ACT_NOW}, &inode);
    TRY(node_start_change(node, node->unsaved ? NULL : who));
    node->inode = inode;
    return 0;
}

/* A partial version is owed a complete one, even if nothing was written since. */
static bool needs_save(const struct node *node)
{
    return node->unsaved || (node->writers && node->inode.state.partial && !node->removed);
}

int node_promise(struct node *node)
{
    if (!needs_save(node))
        return 0;
    struct inode inode;
    set_unsaved(node, true);
    TRY(prepare_save(node, false, &inode));
    node->last.time = store_tick(node->nodes->store);
    TRY(tree_promise(node->nodes->store, &node->last, &inode));
    node->promised = true;
    return 0;
}

/* A save that has nothing new is not partial, for that alone would make it a version. */
static void spare_version(struct store *store, struct inode *inode)
{
    struct inode stored;
    if (tree_inode(store, inode->id, &stored) != 0 || !stored.serial || stored.state.partial)
        return;
    stored.state.partial = true;
    inode->state.partial = !state_equal(&stored.state, &inode->state);
}

static int save(struct node *node, const struct act *act, bool partial)
{
    if (!needs_save(node))
        return 0;
    struct inode inode;
    set_unsaved(node, true);
    TRY(prepare_save(node, partial, &inode));
    if (partial)
        spare_version(node->nodes->store, &inode);
    return commit(node, act, &inode);
}

int node_save(struct node *node)
{
    return save(node, &(struct act){node->last.who, ACT_NOW}, false);
}

int node_save_closed(struct node *node)
{
    return save(node, &node->last, false);
}

/* An empty file is only what a shell's redirection leaves before its program has written. */
int node_keep_promise(struct node *node, bool came_after)
{
    bool stands = node->promised && (!node->writers || (came_after && draft_size(node->draft)));
    return stands ? node_save_closed(node) : 0;
}

void node_renamed(struct node *node, const struct inode *inode)
{
    node->inode.links = inode->links;
    node->inode.ctime = inode->ctime;
    if (inode->links > 0)
        return;
    node->removed = true;
    node->promised = false;
    set_unsaved(node, false);

    LOCKED(&node->nodes->lock);
    node->orphaned = true;
    node->references++;
}

struct node *node_take_nameless(struct nodes *nodes, struct inode *inode)
{
    inode->id = tree_reserve(nodes->store);
    struct node *node = find_or_add(nodes, inode->id);
    mutex_take(&node->lock);
    node->inode = *inode;
    node_renamed(node, inode);
    return node;
}

int node_name(struct node *node, const struct act *act, uint64_t dir, const char *name)
{
    struct inode inode;
    TRY(prepare_save(node, false, &inode));
    TRY(tree_create(node->nodes->store, act, dir, name, TREE_RESERVED, &inode));
    node->inode = inode;
    node->removed = false;
    nodes_forget(node->nodes, node->id); /* the store remembers it from here on */
    return 0;
}

void nodes_refresh(struct nodes *nodes, uint64_t id)
{
    AUTO(node) node = find_or_add(nodes, id);
    mutex_take(&node->lock);
    struct inode inode;
    if (!node->handles || tree_inode(nodes->store, id, &inode) != 0)
        return;
    node->inode = inode;
    draft_reopen(node->draft, &inode.state.content);
}

void nodes_forget(struct nodes *nodes, uint64_t id)
{
    struct node *node;
    {
        LOCKED(&nodes->lock);
        node = g_hash_table_lookup(nodes->table, &id);
        if (!node || !node->orphaned)
            return;
        node->orphaned = false;
    }
    node_unref(node);
}

void node_log_failure(struct store *store, uint64_t id, int error)
{
    if (error != -EIO)
        return;
    g_autofree char *cause = g_strdup(failure(error));
    g_autofree char *path = NULL;
    if (tree_path(store, id, &path) == 0)
        log_line(LOG_ERR, "%s: %s", *path ? path : ".", cause);
    else
        log_line(LOG_ERR, "inode %" G_GUINT64_FORMAT ": %s", id, cause);
}

static GPtrArray *list_unsaved(struct nodes *nodes)
{
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref);
    LOCKED(&nodes->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, nodes->unsaved);
    for (void *node; g_hash_table_iter_next(&iterator, &node, NULL);) {
        ((struct node *)node)->references++;
        g_ptr_array_add(list, node);
    }
    return list;
}

/* A save that the writer did not ask for is partial, unless the writer has gone. */
static int save_unasked(struct node *node, bool closes_are_last)
{
    if (!node->writers || (closes_are_last && node->promised))
        return node_save_closed(node);
    return save(node, &(struct act){node->last.who, ACT_NOW}, true);
}

/* Saves what is due by `deadline`, going on past failures. Lowers `next` to when more is due. */
static int save_due(struct nodes *nodes, int64_t deadline, bool closes_are_last, int64_t *next)
{
    int outcome = 0;
    g_autoptr(GPtrArray) list = list_unsaved(nodes);
    for (guint i = 0; i < list->len; i++) {
        struct node *node = list->pdata[i];
        LOCKED(&node->lock);
        int result =
            node->unsaved && node->due <= deadline ? save_unasked(node, closes_are_last) : 0;
        if (result != 0) {
            node_log_failure(nodes->store, node->id, result);
            node->due = clock_steady() + SAVE_AFTER;
            outcome = result;
        }
        if (node->unsaved)
            *next = MIN(*next, node->due);
    }
    return outcome;
}

static int64_t run_timer(void *nodes)
{
    int64_t next = TIME_NEVER;
    save_due(nodes, clock_steady(), false, &next);
    return next == TIME_NEVER ? next : next - clock_steady();
}

int nodes_save_all(struct nodes *nodes)
{
    return save_due(nodes, TIME_NEVER, false, &(int64_t){TIME_NEVER});
}

static int save_if_under(struct node *node, char *const *paths)
{
    LOCKED(&node->lock);
    g_autofree char *path = NULL;
    if (!node->unsaved)
        return 0;
    TRY(tree_path(node->nodes->store, node->id, &path));
    while (*paths && !path_below(*paths, path))
        paths++;
    return *paths ? save_unasked(node, false) : 0;
}

int nodes_save_under(struct nodes *nodes, char *const *paths)
{
    g_autoptr(GPtrArray) list = list_unsaved(nodes);
    for (guint i = 0; i < list->len; i++)
        TRY(save_if_under(list->pdata[i], paths));
    return 0;
}

int nodes_save_last(struct nodes *nodes)
{
    return save_due(nodes, TIME_NEVER, true, &(int64_t){TIME_NEVER});
}

struct nodes *nodes_new(struct store *store)
{
    struct nodes *nodes = g_new(struct nodes, 1);
    *nodes = (struct nodes){
        .store = store,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .table = g_hash_table_new_full(g_int64_hash, g_int64_equal, node_free, NULL),
        .unsaved = g_hash_table_new(NULL, NULL),
    };
    nodes->timer = chore_start("pastfs-timer", SAVE_AFTER, run_timer, nodes);
    return nodes;
}

void nodes_free(struct nodes *nodes)
{
    chore_stop(nodes->timer);
    g_hash_table_unref(nodes->unsaved);
    g_hash_table_unref(nodes->table);
    g_free(nodes);
}
