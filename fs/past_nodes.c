#include "fs/past_nodes.h"

#include "fs/callers.h"
#include "fs/replies.h"
#include "lib/codec.h"
#include "lib/log.h"

#include <blake2.h>
#include <stdatomic.h>

#define STATE_MARK (UINT64_C(2) << 62)
#define HASH_MARK (UINT64_C(3) << 62)

enum {
    SERIAL_BITS = 46 /* leaves 16 for the link count */
};

struct past_nodes {
    atomic_uint epoch;
    pthread_mutex_t lock;
    GHashTable *table; /* under `lock`; by id */
};

struct past_nodes *past_nodes_new(void)
{
    struct past_nodes *nodes = g_new(struct past_nodes, 1);
    *nodes = (struct past_nodes){0, PTHREAD_MUTEX_INITIALIZER,
                                 g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return nodes;
}

void past_nodes_free(struct past_nodes *nodes)
{
    g_hash_table_unref(nodes->table);
    g_free(nodes);
}

static uint64_t hash(uint64_t number, const char *first, const char *second)
{
    blake2b_state state;
    blake2b_init(&state, sizeof number);
    blake2b_update(&state, (const uint8_t *)&number, sizeof number);
    blake2b_update(&state, (const uint8_t *)first, strlen(first) + 1);
    blake2b_update(&state, (const uint8_t *)second, strlen(second));
    blake2b_final(&state, (uint8_t *)&number, sizeof number);
    return number | HASH_MARK;
}

uint64_t past_number_in(uint64_t parent_number, const char *name)
{
    return hash(parent_number, name, "");
}

uint64_t past_root_number(uint64_t dir, const char *path)
{
    return hash(dir, PAST_NAME, path);
}

static struct past_node *allocate(const struct past_node *model, const char *name, const char *path,
                                  const char *link)
{
    struct past_node *node =
        g_malloc(sizeof *node + strlen(path) + strlen(name) + strlen(link) + 3);
    *node = *model;
    char *name_at = stpcpy(node->path, path) + 1;
    char *link_at = stpcpy(name_at, name) + 1;
    stpcpy(link_at, link);
    node->name = name_at;
    node->link = link_at;
    return node;
}

struct past_node *past_root_new(struct mount *mount, uint64_t dir, const char *path,
                                const struct state *state)
{
    struct past_node root = {
        .number = past_root_number(dir, path),
        .kind = PAST_ROOT,
        .window = WINDOW_ALL,
        .state = *state,
        .links = 1,
        .epoch = mount->past_nodes->epoch,
        .parent = dir,
        .parent_number = dir,
    };
    root.id = hash(root.number + root.epoch, "", "");
    return allocate(&root, PAST_NAME, path, "");
}

struct past_node *past_node_new(const struct past_node *parent, enum past_kind kind,
                                const char *name, const char *path, const char *link)
{
    struct past_node node = {
        .id = hash(parent->id, name, link),
        .number = hash(parent->number, name, link),
        .kind = kind,
        .view = parent->view,
        .window = parent->window,
        .state = parent->state,
        .links = 1, /* for a directory, this says that its subdirectories are not counted */
        .epoch = parent->epoch,
        .parent = parent->id,
        .parent_number = parent->number,
    };
    return allocate(&node, name, path, link);
}

struct past_node *past_state_new(const struct past_node *parent, const char *path,
                                 const struct version *version, uint32_t links)
{
    struct past_node node = {
        .id = STATE_MARK | (uint64_t)links << SERIAL_BITS | version->serial,
        .number = STATE_MARK | version->serial,
        .kind = PAST_STATE,
        .window = {version->begin, version->begin},
        .state = version->state,
        .links = links,
        .epoch = parent->epoch,
    };
    node.state.mode &= ~(uint32_t)(S_ISUID | S_ISGID);
    node.state.device = 0;
    return allocate(&node, "", path, "");
}

static struct inode inode_of(const struct past_node *node)
{
    return (struct inode){node->number,     0, node->state, node->links, node->state.mtime,
                          node->state.mtime};
}

struct fuse_entry_param past_entry(const struct past_node *node)
{
    /* The kernel does not tell when a directory above a .past moves, so it must ask each time. */
    bool fleeting =
        node->kind == PAST_SHORTCUT || (node->kind == PAST_ROOT && node->parent != TOP_INODE);
    struct inode inode = inode_of(node);
    return (struct fuse_entry_param){node->id, .attr = stat_of(&inode), FOR_GOOD,
                                     fleeting ? 0 : FOR_GOOD};
}

void past_node_publish(struct mount *mount, struct past_node *node)
{
    struct past_nodes *nodes = mount->past_nodes;
    LOCKED(&nodes->lock);
    struct past_node *known = g_hash_table_lookup(nodes->table, node);
    if (known) {
        known->lookups++;
        g_free(node);
    } else {
        node->lookups = 1;
        g_hash_table_add(nodes->table, node);
    }
}

int past_node_find(struct mount *mount, uint64_t id, const struct past_node **out)
{
    LOCKED(&mount->past_nodes->lock);
    *out = g_hash_table_lookup(mount->past_nodes->table, &id);
    return *out ? 0 : -ESTALE;
}

bool past_node_is_current(struct mount *mount, const struct past_node *node)
{
    return node->epoch == mount->past_nodes->epoch;
}

void past_nodes_forget(struct past_nodes *nodes, uint64_t id, uint64_t lookups)
{
    LOCKED(&nodes->lock);
    struct past_node *node = g_hash_table_lookup(nodes->table, &id);
    if (node && (node->lookups -= MIN(lookups, node->lookups)) == 0)
        g_hash_table_remove(nodes->table, node);
}

static GPtrArray *copy_nodes(struct past_nodes *nodes, bool states)
{
    GPtrArray *copies = g_ptr_array_new_with_free_func(g_free);
    LOCKED(&nodes->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, nodes->table);
    for (void *pointer; g_hash_table_iter_next(&iterator, &pointer, NULL);) {
        const struct past_node *node = pointer;
        if (states || node->kind != PAST_STATE)
            g_ptr_array_add(copies, allocate(node, node->name, "", ""));
    }
    return copies;
}

void past_nodes_outdate(struct past_nodes *nodes, struct fuse_session *session)
{
    nodes->epoch++;

    /* Dropping a directory's name drops all beneath it that is not in use. */
    g_autoptr(GPtrArray) named = copy_nodes(nodes, false);
    for (guint i = 0; i < named->len; i++) {
        const struct past_node *node = named->pdata[i];
        fuse_lowlevel_notify_inval_entry(session, node->parent, node->name, strlen(node->name));
    }
    g_autoptr(GPtrArray) left = copy_nodes(nodes, true);
    for (guint i = 0; i < left->len; i++)
        fuse_lowlevel_notify_inval_inode(session, ((struct past_node *)left->pdata[i])->id, 0, 0);
}

int past_inode(fuse_req_t request, uint64_t id, struct inode *out)
{
    const struct past_node *node;
    TRY(past_admit(request));
    TRY(past_node_find(mount_of(request), id, &node));
    *out = inode_of(node);
    return 0;
}

void past_log_failure(struct mount *mount, uint64_t id, int error)
{
    const struct past_node *node;
    if (error == -EIO && past_node_find(mount, id, &node) == 0)
        log_line(LOG_ERR, "%s, in the past: %s", *node->path ? node->path : ".", failure(error));
}

int past_admit(fuse_req_t request)
{
    bool is_owner = fuse_req_ctx(request)->uid == store_owner(mount_of(request)->store);
    return is_owner || caller_is_root(request) ? 0 : -EACCES;
}
