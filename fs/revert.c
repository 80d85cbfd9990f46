/* Puts a revert's tasks in an order in which they can be done, and does them. */
#include "fs/revert_private.h"
#include "lib/codec.h"
#include "lib/paths.h"
#include "lib/xattrs.h"

enum {
    SORT_MEMORY = 32 << 20,
    PHASE_SHIFT = 32,
};

enum phase {
    PHASE_PUT,    /* parents first; before anything is removed that might be moved instead */
    PHASE_REMOVE, /* children first; also puts a file where a directory had to be emptied */
    PHASE_FINISH, /* gives directories their state, once their entries are done */
};

/* Reverts take turns. Nothing else waits for this, so it may be held while a client reads. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

int revert_begin(struct call *call, char *const *paths, bool dry_run, struct revert **out)
{
    if (!dry_run)
        mutex_take(&turn);
    AUTO(revert) revert = g_new(struct revert, 1);
    *revert = (struct revert){
        .call = call,
        .store = call->store,
        .nodes = call->mount ? call->mount->nodes : nodes_new(call->store),
        .rules = rules_judge_new(call->store, store_now(call->store), NULL),
        .dry_run = dry_run,
        .tasks = sorter_new(store_path(call->store), SORT_MEMORY),
        .record = g_byte_array_new(),
        .planned = id_set_new(),
        .leaving = id_set_new(),
        .stranded = id_set_new(),
        .wanted = id_set_new(),
        .shared = id_set_new(),
        .families = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .claimed = id_set_new(),
    };
    TRY(rights_of_peer(channel_fd(call->channel), call->store, &revert->rights));
    if (call->mount && !dry_run)
        TRY(mount_save_open_files_under(call->mount, paths));
    TRY(call_open_history(call, TIME_NEVER, &revert->history));
    *out = g_steal_pointer(&revert);
    return 0;
}

void revert_free(struct revert *revert)
{
    if (!revert->dry_run)
        pthread_mutex_unlock(&turn);
    if (!revert->call->mount)
        nodes_free(revert->nodes);
    g_clear_pointer(&revert->history, history_close);
    g_clear_pointer(&revert->rights, rights_free);
    judge_free(revert->rules);
    sorter_free(revert->tasks);
    g_byte_array_unref(revert->record);
    id_set_free(revert->planned);
    id_set_free(revert->leaving);
    id_set_free(revert->stranded);
    id_set_free(revert->wanted);
    id_set_free(revert->shared);
    g_hash_table_unref(revert->families);
    id_set_free(revert->claimed);
    g_free(revert->directory_path);
    g_free(revert);
}

struct history *revert_history(const struct revert *revert)
{
    return revert->history;
}

int revert_report(struct revert *revert, enum revert_report kind, const char *text, int64_t first,
                  int64_t second)
{
    return call_reply(revert->call, g_variant_new("(u^ayxx)", kind, text, first, second));
}

static int leave_alone(struct revert *revert, const struct task *task, const char *why)
{
    if (task->wanted.inode && !S_ISDIR(task->wanted.state.mode))
        id_set_add(revert->stranded, task->wanted.inode);
    g_autofree char *text = g_strdup_printf("%s: %s", *task->path ? task->path : ".", why);
    return revert_report(revert, REVERT_LEFT, text, 0, 0);
}

/* A record is the path, a NUL and the task. */
static int schedule(struct revert *revert, const struct task *task, enum phase phase)
{
    int32_t depth = *task->path ? 1 : 0;
    for (const char *at = task->path; *at; at++)
        depth += *at == '/';
    int64_t rank =
        ((int64_t)phase << PHASE_SHIFT) + (phase == PHASE_PUT ? depth : INT32_MAX - depth);

    GByteArray *record = g_byte_array_set_size(revert->record, 0);
    append_bytes(record, bytes_of(task->path, strlen(task->path) + 1));
    append_bytes(record, bytes_of(task, sizeof *task));
    revert->total++;
    return sorter_add(revert->tasks, rank, bytes_of_array(record));
}

static struct save save_of(const struct version *version)
{
    if (!version)
        return (struct save){0};
    struct save save = {version->inode, version->serial, version->state};
    save.state.partial = false;
    return save;
}

int revert_add(void *context, const struct reversal *reversal)
{
    struct revert *revert = context;
    struct task task = {reversal->path, reversal->time, save_of(reversal->wanted),
                        save_of(reversal->present)};
    TRY(progress_report(&revert->call->progress, "comparing", revert->total, 0));
    if (reversal->obstacle == OBSTACLE_PRUNED)
        return leave_alone(revert, &task, "what it held was pruned or purged");
    if (reversal->obstacle == OBSTACLE_CHANGED)
        return leave_alone(revert, &task, "something else has changed it since");

    if (task.present.inode)
        id_set_add(revert->planned, task.present.inode);
    if (task.present.inode && !task.wanted.inode)
        id_set_add(revert->leaving, task.present.inode);

    bool has_directory = S_ISDIR(task.present.state.mode);
    if (S_ISDIR(task.wanted.state.mode)) {
        id_set_add(revert->wanted, task.wanted.serial);
        TRY(schedule(revert, &task, PHASE_FINISH));
        return has_directory ? 0 : schedule(revert, &task, PHASE_PUT);
    }
    if (task.wanted.inode && !id_set_add(revert->wanted, task.wanted.serial))
        id_set_add(revert->shared, task.wanted.serial);
    if (task.wanted.inode && !has_directory)
        return schedule(revert, &task, PHASE_PUT);
    return task.present.inode ? schedule(revert, &task, PHASE_REMOVE) : 0;
}

static int look_at(struct revert *revert, struct site *site)
{
    int found = tree_lookup(revert->store, site->directory->id, site->name, &site->old);
    if (found == -ENOENT)
        site->old = (struct inode){0};
    return found == -ENOENT ? 0 : found;
}

/* Steps from a directory into the one that has `path`, and brings that back if it is missing. */
static int descend(struct revert *revert, const struct task *task, const char *path,
                   struct inode *directory)
{
    struct site site = {task, directory, path_name(path)};
    TRY(look_at(revert, &site));
    struct inode next = site.old;
    if (!next.id && task->wanted.inode) {
        struct version then;
        TRY(history_at(revert->history, path, task->time, &then));
        TRY(site_create(revert, &site, &then.state, &next));
        revert->restored++;
    }
    if (!S_ISDIR(next.state.mode))
        return fail(-ENOTDIR, "'%s' is not a directory any more", path);
    *directory = next;
    return rights_to_search(revert->rights, directory);
}

static int find_site(struct revert *revert, const struct task *task, struct site *out)
{
    g_autofree char *parent = path_parent(task->path);
    if (g_strcmp0(parent, revert->directory_path) != 0) {
        g_clear_pointer(&revert->directory_path, g_free);
        TRY(tree_inode(revert->store, TOP_INODE, &revert->directory));
        TRY(rights_to_search(revert->rights, &revert->directory));
        for (const char *end = task->path; (end = strchr(end, '/')); end++) {
            g_autofree char *path = g_strndup(task->path, (size_t)(end - task->path));
            TRY(descend(revert, task, path, &revert->directory));
        }
        revert->directory_path = g_steal_pointer(&parent);
    }
    *out = (struct site){task, &revert->directory, path_name(task->path)};
    return *task->path ? look_at(revert, out) : tree_inode(revert->store, TOP_INODE, &out->old);
}

static int put(struct revert *revert, const struct site *site)
{
    const struct state *wanted = &site->task->wanted.state;
    int result = VISIT_STOP;
    if (!S_ISDIR(wanted->mode))
        result = revert_file(revert, site);
    else if (!S_ISDIR(site->old.state.mode))
        result = revert_directory(revert, site);

    /* It may have come with its directory, or have changed under another name. */
    bool alike = false;
    if (result == VISIT_STOP)
        TRY(states_alike(revert->store, wanted, &site->task->present.state, &alike));
    revert->restored += result >= 0 && !alike;
    return result;
}

static int remove_path(struct revert *revert, const struct site *site)
{
    if (site->old.id && id_set_has(revert->stranded, site->old.id) && site->old.links == 1)
        return fail(-EBUSY, "it cannot go back to its earlier name");
    if (site->old.id)
        TRY(site_remove(revert, site));
    revert->removed++;
    return 0;
}

static int finish_directory(struct revert *revert, const struct site *site)
{
    const struct state *wanted = &site->task->wanted.state, *state = &site->old.state;
    bool alike;
    TRY(states_alike(revert->store, state, wanted, &alike));
    if (!S_ISDIR(state->mode) || (alike && timespec_equal(state->mtime, wanted->mtime)))
        return 0;
    int result = revert_rewrite(revert, site->task, &(struct save){site->old.id, 0, *state}, false);
    revert->restored += !alike && result == 0;
    return alike && result == -EACCES ? 0 : result;
}

static int perform(struct revert *revert, const struct task *task, enum phase phase)
{
    struct site site;
    if (phase == PHASE_FINISH) {
        /* If it is not there, that has been reported. */
        int found = find_site(revert, &(struct task){task->path}, &site);
        site.task = task;
        return found ? 0 : finish_directory(revert, &site);
    }
    int found = find_site(revert, task, &site);
    if (found == -ENOTDIR && !task->wanted.inode) {
        revert->removed++; /* it went with its directory */
        return 0;
    }
    TRY(found);
    return task->wanted.inode ? put(revert, &site) : remove_path(revert, &site);
}

static int foretell(struct revert *revert, const struct task *task, enum phase phase)
{
    bool alike;
    TRY(states_alike(revert->store, &task->wanted.state, &task->present.state, &alike));
    if (alike || (phase == PHASE_FINISH && !S_ISDIR(task->present.state.mode)))
        return 0;
    TRY(revert_check_kept(revert, task));
    ++*(task->wanted.inode ? &revert->restored : &revert->removed);
    return revert_report(revert, task->wanted.inode ? REVERT_RESTORES : REVERT_REMOVES, task->path,
                         0, 0);
}

/* An error that concerns one path alone is reported, and the work goes on. */
static int weigh(struct revert *revert, const struct task *task, int result)
{
    switch (-result) {
    case ENOTEMPTY:
        return leave_alone(revert, task, "it still holds something that has to stay");
    case EEXIST:
    case ENOENT:
    case ESTALE:
        return leave_alone(revert, task, failure(changed_meanwhile()));
    case EACCES:
    case EBUSY:
    case EIO:
    case EMLINK:
    case ENOTDIR:
    case ETXTBSY:
        return leave_alone(revert, task, failure(result));
    default:
        return MIN(result, 0);
    }
}

static int run_tasks(struct revert *revert)
{
    g_autoptr(GString) path = g_string_new(NULL);
    int64_t rank, last_rank = -1;
    struct bytes record;
    int taken;
    TRY(sorter_rewind(revert->tasks));
    while ((taken = sorter_next(revert->tasks, &rank, &record)) == 1) {
        TRY(progress_report(&revert->call->progress, "changing", revert->done++, revert->total));
        if (rank == last_rank && g_str_equal(path->str, record.data))
            continue;
        last_rank = rank;
        g_string_assign(path, (const char *)record.data);

        struct task task;
        memcpy(&task, record.data + path->len + 1, sizeof task);
        task.path = path->str;
        enum phase phase = (enum phase)(rank >> PHASE_SHIFT);
        failure_clear();
        TRY(weigh(revert, &task, (revert->dry_run ? foretell : perform)(revert, &task, phase)));
    }
    return taken;
}

int revert_run(struct revert *revert)
{
    int64_t first = store_tick(revert->store);
    int result = run_tasks(revert);
    TRY(revert_report(revert, REVERT_COUNTS, "", revert->restored, revert->removed));
    uint32_t pid = revert->call->who.pid;
    g_autofree char *process = pid ? g_strdup_printf("%u", pid) : g_strdup("");
    if (revert->changed)
        TRY(revert_report(revert, REVERT_WINDOW, process, first, store_now(revert->store)));
    return result;
}
