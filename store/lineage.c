#include "store/lineage.h"

#include "lib/paths.h"
#include "store/query.h"
#include "store/stays.h"

/* The versions of a path up to one that was renamed away, or up to the last. */
struct tenure {
    const char *path;
    int64_t begin, end;
    char *destination; /* where the last version went, or NULL */
    bool taken;
};

struct lineage {
    struct history *history;
    GHashTable *tenures; /* by path, an array of them in the order of time */
    GQueue waiting;      /* taken tenures, whose origins have not been sought */
    lineage_visitor *visit;
    void *context;
};

static int visit_versions(struct history *history, const char *path, struct window window,
                          version_visitor *visit, void *context)
{
    struct query query = {window, (char *[]){(char *)path, NULL}, DEPTH_ITSELF, .types = TYPES_ALL,
                          .details = true};
    return query_visit_sorted(history, &query, visit, context);
}

/* An inode's paths at an instant, each with the instant at which its place began. */
struct naming {
    struct history *history;
    int64_t time;
    GHashTable *paths;
};

static int add_path(void *context, const struct place *place)
{
    struct naming *naming = context;
    if (place->begin > naming->time)
        return 0;
    /* A place outlasts a part of its time, if that was removed together with its directory. */
    struct entry entry;
    int found = history_entry(naming->history, place->dir, place->name, naming->time, &entry);
    if (found != 0)
        return found == -ENOENT ? 0 : found;
    AUTO(stay) stay = NULL;
    TRY(stay_at(naming->history, place->dir, naming->time, &stay));
    g_hash_table_insert(naming->paths, g_strconcat(stay->prefix, place->name, NULL),
                        g_memdup2(&place->begin, sizeof place->begin));
    return 0;
}

static int paths_at(struct history *history, uint64_t inode, int64_t time, GHashTable **out)
{
    *out = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    AUTO(db_cursor) cursor =
        db_cursor_new(history->store->db, history->snapshot, DB_HISTORY, bytes_of("", 0));
    return lookup_places(cursor, inode, time, add_path, &(struct naming){history, time, *out});
}

/* The other side of a rename. */
struct counterpart {
    char *path; /* NULL if there was no rename */
    int64_t since;
};

/* Finds the path that a version's inode had at `there`, and not at `here`, one instant away. */
static int find_counterpart(struct history *history, const struct version *version, int64_t here,
                            int64_t there, struct counterpart *out)
{
    g_autoptr(GHashTable) these = NULL;
    g_autoptr(GHashTable) those = NULL;
    *out = (struct counterpart){0};
    TRY(paths_at(history, version->inode, there, &those));
    if (g_hash_table_size(those) == 0)
        return 0;
    TRY(paths_at(history, version->inode, here, &these));

    /* A directory's move may take several of its links along, and each keeps its name. */
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, those);
    for (void *path, *since; g_hash_table_iter_next(&iterator, &path, &since);)
        if (!g_hash_table_contains(these, path) &&
            (!out->path || g_str_equal(path_name(path), path_name(version->path))))
            *out = (struct counterpart){path, *(int64_t *)since};
    out->path = g_strdup(out->path);
    return 0;
}

static bool is_backup_of(const char *backup, const char *path)
{
    if (g_str_has_suffix(backup, "~"))
        return true;
    return g_str_has_prefix(backup, path) && g_ascii_ispunct(backup[strlen(path)]) &&
           !strchr(backup + strlen(path), '/');
}

struct reading {
    struct history *history;
    const char *path;
    GPtrArray *tenures;
};

static int extend_tenures(void *context, const struct version *version)
{
    struct reading *reading = context;
    GPtrArray *tenures = reading->tenures;
    struct tenure *tenure = tenures->len ? tenures->pdata[tenures->len - 1] : NULL;
    if (!tenure || (tenure->destination && !is_backup_of(tenure->destination, tenure->path))) {
        tenure = g_memdup2(&(struct tenure){reading->path, version->begin}, sizeof *tenure);
        g_ptr_array_add(tenures, tenure);
    }

    struct counterpart next = {0};
    if (version->ending == ENDING_RENAMED)
        TRY(find_counterpart(reading->history, version, version->end - 1, version->end, &next));
    g_free(tenure->destination);
    tenure->destination = next.path;
    tenure->end = version->end;
    return 0;
}

static void tenure_free(void *tenure)
{
    g_free(((struct tenure *)tenure)->destination);
    g_free(tenure);
}

static int tenures_of(struct lineage *lineage, const char *path, GPtrArray **out)
{
    if ((*out = g_hash_table_lookup(lineage->tenures, path)))
        return 0;
    char *key = g_strdup(path);
    *out = g_ptr_array_new_with_free_func(tenure_free);
    g_hash_table_insert(lineage->tenures, key, *out);
    return visit_versions(lineage->history, path, WINDOW_ALL, extend_tenures,
                          &(struct reading){lineage->history, key, *out});
}

static int compare_with_tenure(const void *time, const void *item)
{
    const struct tenure *tenure = *(struct tenure *const *)item;
    return (*(const int64_t *)time >= tenure->end) - (*(const int64_t *)time < tenure->begin);
}

static struct window tenure_window(const struct tenure *tenure)
{
    return (struct window){tenure->begin, tenure->end - 1};
}

/* Takes the tenure of `path` at `time` into the lineage. `out` is NULL if that was pruned. */
static int take(struct lineage *lineage, const char *path, int64_t time, struct tenure **out)
{
    GPtrArray *tenures;
    TRY(tenures_of(lineage, path, &tenures));
    struct tenure **found = tenures->len ? bsearch(&time, tenures->pdata, tenures->len,
                                                   sizeof(void *), compare_with_tenure)
                                         : NULL;
    struct tenure *tenure = *out = found ? *found : NULL;
    if (!tenure || tenure->taken)
        return 0;
    tenure->taken = true;
    g_queue_push_tail(&lineage->waiting, tenure);
    return lineage->visit(lineage->context, tenure->path, tenure_window(tenure));
}

static int stop_at_other_content(void *context, const struct version *version)
{
    const struct content *final = context;
    const struct state *state = &version->state;
    bool same = state->content.root == final->root && state->content.size == final->size;
    return same || state->partial || state->content.size == 0 ? 0 : VISIT_STOP;
}

/* The last instant at which a version's inode had an earlier path, beyond any versions removed. */
static int find_departure(struct history *history, const struct version *version, int64_t *out)
{
    g_autofree char *parent = path_parent(version->path);
    struct holder holder;
    struct entry entry;
    struct place place, source;
    AUTO(stay) stay = NULL;
    TRY(history_holder(history, parent, version->begin, &holder));
    TRY(stay_at(history, holder.inode, version->begin, &stay));
    TRY(history_entry(history, holder.inode, path_name(version->path), version->begin, &entry));
    TRY(history_place_of_entry(history, &entry, &place));
    *out = MAX(place.begin, stay->from) - 1;
    if (place.begin < stay->from)
        return 0;

    int found = history_place_before(history, &place, &source);
    if (found == 0)
        *out = source.end - 1;
    history->gaps += place.moved && (found == -ENOENT || *out < place.begin - 1);
    return found == -ENOENT ? 0 : found;
}

struct tracing {
    struct lineage *lineage;
    uint64_t inode; /* of the version before, or 0 */
    int64_t end;
};

static int trace_origin(void *context, const struct version *version)
{
    struct tracing *tracing = context;
    struct history *history = tracing->lineage->history;
    bool replaces = tracing->inode && tracing->end == version->begin;
    bool known = tracing->inode == version->inode;
    tracing->inode = version->inode;
    tracing->end = version->end;
    if (replaces && known)
        return 0;

    int64_t departure = version->begin - 1;
    struct counterpart origin;
    if (!known && *version->path)
        TRY(find_departure(history, version, &departure));
    TRY(find_counterpart(history, version, version->begin, departure, &origin));
    g_autofree char *path = origin.path;
    if (!path)
        return 0;
    if (replaces && !S_ISDIR(version->state.mode)) {
        /* A name that held no other content, and came from nowhere, was a temporary one. */
        struct content final = version->state.content;
        g_autoptr(GHashTable) earlier = NULL;
        TRY(paths_at(history, version->inode, origin.since - 1, &earlier));
        int more = g_hash_table_size(earlier)
                       ? VISIT_STOP
                       : visit_versions(history, path, (struct window){origin.since, departure},
                                        stop_at_other_content, &final);
        if (more != VISIT_STOP)
            return more;
    }
    struct tenure *tenure;
    return take(tracing->lineage, path, departure, &tenure);
}

static int trace(struct lineage *lineage, const char *path)
{
    GPtrArray *own;
    TRY(lineage->visit(lineage->context, path, WINDOW_ALL));
    TRY(tenures_of(lineage, path, &own));
    for (guint i = 0; i < own->len; i++) {
        ((struct tenure *)own->pdata[i])->taken = true;
        g_queue_push_tail(&lineage->waiting, own->pdata[i]);
    }

    struct tenure *tenure = own->len ? own->pdata[own->len - 1] : NULL;
    while (tenure && tenure->destination)
        TRY(take(lineage, tenure->destination, tenure->end, &tenure));
    while ((tenure = g_queue_pop_head(&lineage->waiting)))
        TRY(visit_versions(lineage->history, tenure->path, tenure_window(tenure), trace_origin,
                           &(struct tracing){lineage}));
    return 0;
}

int lineage_visit(struct history *history, const char *path, lineage_visitor *visit, void *context)
{
    g_autoptr(GHashTable) tenures =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    struct lineage lineage = {history, tenures, G_QUEUE_INIT, visit, context};
    int result = trace(&lineage, path);
    g_queue_clear(&lineage.waiting);
    return result;
}
