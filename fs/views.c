#include "fs/views.h"

#include "fs/version_names.h"
#include "lib/paths.h"
#include "store/query.h"

int view_open_history(struct mount *mount, const struct past_node *directory, struct history **out)
{
    int64_t until = MIN(directory->window.last, store_now(mount->store));
    if (until > mount->settled) {
        mount_settle(mount);
        mount->settled = until;
    }
    TRY(history_open(mount->store, until, out));
    history_ignore_gaps(*out);
    return 0;
}

bool view_is_growing(struct mount *mount, const struct past_node *directory)
{
    return directory->window.last >= store_now(mount->store);
}

/* Asks about one path in a directory's window. */
static int ask(struct history *history, const struct past_node *directory, const char *path,
               struct query query, version_visitor *visit, void *context)
{
    char *paths[] = {(char *)path, NULL};
    query.window = directory->window;
    query.paths = paths;
    return query_visit(history, &query, visit, context);
}

/* Turns the result of a search that stops at its first find into 0 or -ENOENT. */
static int found(int result)
{
    return result == VISIT_STOP ? 0 : result ? result : -ENOENT;
}

/* Counting takes as long as there are names, and a listing asks again for each of them. */
static int count_links(struct history *history, const struct past_node *directory, uint64_t inode,
                       uint32_t *out)
{
    static _Thread_local struct count {
        uint64_t inode;
        int64_t time;
        unsigned epoch;
        uint32_t links;
    } counts[251];
    struct count *known = &counts[inode % G_N_ELEMENTS(counts)];
    struct count asked = {inode, directory->window.first, directory->epoch};
    if (known->inode == inode && known->time == asked.time && known->epoch == asked.epoch)
        asked.links = known->links;
    else
        TRY(history_links(history, inode, asked.time, &asked.links));
    if (asked.links > 1)
        *known = asked;
    *out = asked.links;
    return 0;
}

int view_node_of(struct history *history, const struct past_node *directory,
                 const struct version *version, struct past_node **out)
{
    uint32_t links = 1;
    if (directory->view == VIEW_AT)
        TRY(count_links(history, directory, version->inode, &links));
    *out = past_state_new(directory, version->path, version, links);
    return 0;
}

static int find_at(struct mount *mount, struct history *history, const struct past_node *directory,
                   const char *name, int64_t time, struct version *version, struct holder *holder)
{
    struct holder parent = directory->holder;
    if (!parent.inode || time < parent.from || time > parent.until ||
        !past_node_is_current(mount, directory))
        TRY(history_holder(history, directory->path, time, &parent));
    return history_child(history, &parent, name, time, version, holder);
}

static int find_in_instant(struct mount *mount, struct history *history,
                           const struct past_node *directory, const char *name,
                           struct past_node **out)
{
    struct version version;
    struct holder holder;
    TRY(find_at(mount, history, directory, name, directory->window.first, &version, &holder));
    g_autofree char *path = path_join(directory->path, name);
    version.path = path;
    if (!S_ISDIR(version.state.mode))
        return view_node_of(history, directory, &version, out);

    *out = past_node_new(directory, PAST_DIRECTORY, name, path, "");
    (*out)->state = version.state;
    (*out)->holder = holder;
    return 0;
}

static int take_state(void *context, const struct version *version)
{
    *(struct version *)context = (struct version){version->begin, .state = version->state};
    return VISIT_STOP;
}

/* A file that had the directory's path is no change in the directory. */
static int stop_at_change(void *path, const struct version *version)
{
    return S_ISDIR(version->state.mode) || strcmp(version->path, path) != 0 ? VISIT_STOP : 0;
}

static int find_subdirectory(struct history *history, const struct past_node *directory,
                             const char *name, struct past_node **out)
{
    g_autofree char *path = path_join(directory->path, name);
    struct version version;
    struct query first = {.depth = DEPTH_ITSELF, .types = type_bit(S_IFDIR), .details = true};
    struct query changes = {.conditions = QUERY_BEGAN, .types = TYPES_ALL};
    TRY(found(ask(history, directory, path, first, take_state, &version)));
    if (directory->view == VIEW_CHANGED && version.begin < directory->window.first)
        TRY(found(ask(history, directory, path, changes, stop_at_change, path)));

    /* It stands for every state that the directory had, so none of them may bar the way. */
    struct state state = version.state;
    *out = past_node_new(directory, PAST_DIRECTORY, name, path, "");
    (*out)->state =
        (struct state){state.mode | S_IRWXU, state.uid, state.gid, .mtime = state.mtime};
    return 0;
}

struct altered {
    const char *text;
    char *name;
};

static int match_altered(void *context, const struct version *version)
{
    const struct altered *altered = context;
    for (unsigned attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        char text[NAME_MAX + 1];
        version_name(path_name(version->path), version->begin, attempt, text);
        if (strcmp(text, altered->text) == 0) {
            g_strlcpy(altered->name, path_name(version->path), NAME_MAX + 1);
            return VISIT_STOP;
        }
    }
    return 0;
}

/* An altered name does not spell the file's, so it is sought among what began at its instant. */
static int recover_name(struct history *history, const struct past_node *directory,
                        const char *text, struct version_name *parsed)
{
    char *paths[] = {(char *)directory->path, NULL};
    struct query query = {{parsed->begin, parsed->begin}, paths, DEPTH_CHILDREN, QUERY_BEGAN};
    return found(
        query_visit(history, &query, match_altered, &(struct altered){text, parsed->name}));
}

static int find_version(struct mount *mount, struct history *history,
                        const struct past_node *directory, const char *text, struct past_node **out)
{
    struct version_name parsed;
    if (!version_name_parse(text, &parsed) ||
        parsed.begin > MIN(directory->window.last, history_until(history)))
        return -ENOENT;
    if (parsed.altered)
        TRY(recover_name(history, directory, text, &parsed));

    /* It is live in the window if it is still there at the first instant that they share. */
    struct version version;
    struct holder unused;
    int64_t time =
        directory->view == VIEW_CHANGED ? parsed.begin : MAX(parsed.begin, directory->window.first);
    TRY(find_at(mount, history, directory, parsed.name, time, &version, &unused));
    if (version.begin != parsed.begin || time < directory->window.first ||
        S_ISDIR(version.state.mode))
        return -ENOENT;

    g_autofree char *path = path_join(directory->path, parsed.name);
    version.path = path;
    return view_node_of(history, directory, &version, out);
}

int view_find(struct mount *mount, struct history *history, const struct past_node *directory,
              const char *name, struct past_node **out)
{
    if (directory->kind != PAST_DIRECTORY)
        return shelf_find(history, directory, name, out);
    if (directory->view == VIEW_AT)
        return find_in_instant(mount, history, directory, name, out);
    int result = find_subdirectory(history, directory, name, out);
    return result == -ENOENT ? find_version(mount, history, directory, name, out) : result;
}

struct lister {
    const struct past_node *directory;
    view_visitor *visit;
    void *context;
};

static int list_version(void *context, const struct version *version)
{
    const struct lister *lister = context;
    const char *name = path_name(version->path);
    if (S_ISDIR(version->state.mode))
        return lister->visit(lister->context, name, NULL);
    if (lister->directory->view == VIEW_AT)
        return lister->visit(lister->context, name, version);

    char text[NAME_MAX + 1];
    version_name(name, version->begin, 0, text);
    return lister->visit(lister->context, text, version);
}

int view_list(struct history *history, const struct past_node *directory, view_visitor *visit,
              void *context)
{
    if (directory->kind != PAST_DIRECTORY)
        return shelf_list(history, directory, visit, context);

    struct lister lister = {directory, visit, context};
    struct query query = {.depth = DEPTH_CHILDREN, .types = TYPES_ALL, .details = true};
    if (directory->view == VIEW_CHANGED) {
        struct query subdirectories = {.depth = DEPTH_CHILDREN, .types = type_bit(S_IFDIR)};
        TRY(ask(history, directory, directory->path, subdirectories, list_version, &lister));
        query.conditions = QUERY_BEGAN;
    }
    return ask(history, directory, directory->path, query, list_version, &lister);
}
