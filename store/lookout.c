#include "store/lookout.h"

#include "lib/chore.h"
#include "lib/paths.h"
#include "store/private.h"
#include "store/query.h"

#include <sys/eventfd.h>
#include <unistd.h>

/* Saves that come within this are looked at together. */
static const int64_t LOOK_DELAY = SECOND / 20;

/* It exists while the store has watchers. */
struct lookout {
    struct store *store;
    struct settler settler;
    struct chore *chore;
    int64_t seen;      /* the chore's own: every endpoint up to this has been looked at */
    unsigned watchers; /* under `joining` */

    pthread_mutex_t lock;
    GHashTable *paths; /* under `lock`; for each watched path, an array of its watchers */
};

struct watcher {
    struct lookout *lookout;
    char *const *paths;
    int fd;
};

static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER; /* taken before any other lock */

/* An import may add to the instant of the last save, and to any later one, even in the past. */
static int64_t last_complete(struct store *store)
{
    LOCKED(&store->lock);
    if (store->journal.following)
        return store->journal.position.until;
    int64_t last_save = store->totals.summary.last_save;
    return last_save - (store->imports > 0 && last_save != TIME_DAWN);
}

int lookout_history(struct store *store, const struct settler *settler, struct history **out)
{
    int64_t now = store_now(store);
    if (settler->settle)
        settler->settle(settler->context);
    int64_t complete = last_complete(store);
    return history_open(store, MIN(now, complete), out);
}

static void wake(void *path G_GNUC_UNUSED, void *watchers, void *context G_GNUC_UNUSED)
{
    const GPtrArray *array = watchers;
    for (guint i = 0; i < array->len; i++)
        eventfd_write(((struct watcher *)array->pdata[i])->fd, 1);
}

struct look {
    struct lookout *lookout;
    GHashTable *woken; /* the watched paths that this look has met */
};

static int wake_for(void *context, const struct version *version)
{
    struct look *look = context;
    g_autofree char *path = g_strdup(version->path);
    LOCKED(&look->lookout->lock);
    for (;;) {
        GPtrArray *watchers = g_hash_table_lookup(look->lookout->paths, path);
        if (watchers && !g_hash_table_contains(look->woken, path)) {
            g_hash_table_add(look->woken, g_strdup(path));
            wake(NULL, watchers, NULL);
        }
        if (!*path)
            return 0;
        path_go_up(path);
    }
}

static int look_once(struct lookout *lookout)
{
    AUTO(history) history = NULL;
    TRY(lookout_history(lookout->store, &lookout->settler, &history));
    history_ignore_gaps(history);
    g_autoptr(GHashTable) woken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct look look = {lookout, woken};
    struct query query = {{lookout->seen + 1, history_until(history)}, .types = TYPES_ALL};
    lookout->seen = MAX(lookout->seen, query.window.last);

    query.conditions = QUERY_BEGAN;
    TRY(query_visit(history, &query, wake_for, &look));
    query.conditions = QUERY_ENDED;
    return query_visit(history, &query, wake_for, &look);
}

static int64_t look_out(void *context)
{
    struct lookout *lookout = context;
    if (look_once(lookout) != 0) {
        /* Whoever the failure concerns will meet it too, and has someone to tell. */
        LOCKED(&lookout->lock);
        g_hash_table_foreach(lookout->paths, wake, NULL);
    }
    return TIME_NEVER;
}

void lookout_notice(struct store *store)
{
    if (store->lookout)
        chore_ask(store->lookout->chore);
}

void lookout_begin_import(struct store *store)
{
    LOCKED(&store->lock);
    store->imports++;
}

void lookout_end_import(struct store *store)
{
    LOCKED(&store->lock);
    store->imports--;
    lookout_notice(store);
}

static void publish(struct store *store, struct lookout *lookout)
{
    LOCKED(&store->lock);
    store->lookout = lookout;
}

static int lookout_start(struct store *store, const struct settler *settler)
{
    AUTO(history) history = NULL;
    TRY(lookout_history(store, settler, &history));
    struct lookout *lookout = g_new(struct lookout, 1);
    *lookout = (struct lookout){
        .store = store,
        .settler = *settler,
        .chore = chore_start("pastfs-watch", LOOK_DELAY, look_out, lookout),
        .seen = history_until(history),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                       (GDestroyNotify)g_ptr_array_unref),
    };
    publish(store, lookout);
    return 0;
}

int lookout_join(struct store *store, const struct settler *settler, char *const *paths,
                 struct watcher **out)
{
    AUTO_FD fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0)
        return fail_errno("cannot take another watcher");
    LOCKED(&joining);
    if (!store->lookout)
        TRY(lookout_start(store, settler));
    struct lookout *lookout = store->lookout;
    lookout->watchers++;
    *out = g_memdup2(&(struct watcher){lookout, paths, fd}, sizeof **out);
    fd = -1;

    LOCKED(&lookout->lock);
    for (char *const *path = paths; *path; path++) {
        if (!g_hash_table_contains(lookout->paths, *path))
            g_hash_table_insert(lookout->paths, g_strdup(*path), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(lookout->paths, *path), *out);
    }
    return 0;
}

static void forget(struct lookout *lookout, struct watcher *watcher)
{
    LOCKED(&lookout->lock);
    for (char *const *path = watcher->paths; *path; path++) {
        GPtrArray *watchers = g_hash_table_lookup(lookout->paths, *path);
        g_ptr_array_remove_fast(watchers, watcher);
        if (watchers->len == 0)
            g_hash_table_remove(lookout->paths, *path);
    }
}

void lookout_leave(struct watcher *watcher)
{
    struct lookout *lookout = watcher->lookout;
    LOCKED(&joining);
    forget(lookout, watcher);
    close(watcher->fd);
    g_free(watcher);
    if (--lookout->watchers > 0)
        return;
    publish(lookout->store, NULL);
    chore_stop(lookout->chore);
    g_hash_table_unref(lookout->paths);
    g_free(lookout);
}

int watcher_fd(const struct watcher *watcher)
{
    return watcher->fd;
}
