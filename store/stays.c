#include "store/stays.h"

enum {
    CACHE_SIZE_MAX = 32 << 20
};

void stay_release(struct stay *stay)
{
    g_rc_box_release(stay);
}

static struct stay *stay_of_top(void)
{
    struct stay *stay = g_rc_box_alloc0(sizeof *stay + 1);
    stay->dir = TOP_INODE;
    stay->from = TIME_DAWN;
    stay->to = TIME_NEVER;
    return stay;
}

int stay_below(const struct stay *parent, const struct interval *place, struct stay **out)
{
    size_t size = parent->prefix_size + place->name.size + 1;
    if (size > TREE_PATH_MAX)
        return fail(-ENAMETOOLONG,
                    "the path that starts '%.100s' is longer than the limit of %d bytes; ask "
                    "about other paths, or about a time when it was shorter",
                    parent->prefix, TREE_PATH_MAX);
    struct stay *stay = *out = g_rc_box_alloc(sizeof *stay + size + 1);
    *stay = (struct stay){
        .dir = place->value,
        .from = MAX(place->begin, parent->from),
        .to = MIN(place->end, parent->to),
        .begun_by = place->begin >= parent->from ? place->value : parent->begun_by,
        .ended_by = place->end <= parent->to ? place->value : parent->ended_by,
        .prefix_size = size,
    };
    struct writer prefix = writer_of(stay->prefix, size + 1);
    put_bytes(&prefix, bytes_of(parent->prefix, parent->prefix_size));
    put_bytes(&prefix, place->name);
    put_bytes(&prefix, bytes_of("/", 2));
    return 0;
}

static struct stay *recall(struct history *history, uint64_t dir, int64_t time)
{
    struct stay *stay = g_hash_table_lookup(history->stays, GSIZE_TO_POINTER(dir));
    if (stay && stay->dir == dir && stay->from <= time && time < stay->to)
        return g_rc_box_acquire(stay);
    return dir == TOP_INODE ? stay_of_top() : NULL;
}

static void remember(struct history *history, struct stay *stay)
{
    history->stays_size += sizeof *stay + stay->prefix_size;
    if (history->stays_size > CACHE_SIZE_MAX) {
        g_hash_table_remove_all(history->stays);
        history->stays_size = 0;
    }
    g_hash_table_insert(history->stays, GSIZE_TO_POINTER(stay->dir), g_rc_box_acquire(stay));
}

/* Climbs until a stay is known, and then works its way back down. */
static int find_stay(struct history *history, uint64_t dir, int64_t time, struct stay **out)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
    AUTO(stay) stay = NULL;
    while (!(stay = recall(history, dir, time))) {
        struct place place;
        TRY(history_place(history, dir, time, &place));
        if (places->len > 0 && g_array_index(places, struct place, places->len / 2).inode == dir)
            return fail(-EIO, "a directory is inside itself; run `pastfs check`");
        if (places->len > TREE_PATH_MAX / 2)
            return fail(-ENAMETOOLONG, "a path in history is longer than the limit of %d bytes",
                        TREE_PATH_MAX);
        g_array_append_val(places, place);
        dir = place.dir;
    }
    for (guint i = places->len; i-- > 0;) {
        AUTO(stay) parent = g_steal_pointer(&stay);
        struct interval place = place_interval(&g_array_index(places, struct place, i));
        TRY(stay_below(parent, &place, &stay));
        remember(history, stay);
    }
    *out = g_steal_pointer(&stay);
    return 0;
}

int stay_at(struct history *history, uint64_t dir, int64_t time, struct stay **out)
{
    *out = recall(history, dir, time);
    return *out ? 0 : find_stay(history, dir, time, out);
}

static GPtrArray *stays_new(void)
{
    return g_ptr_array_new_with_free_func(g_rc_box_release);
}

static int add_stay_below(GPtrArray *stays, const struct stay *parent, const struct interval *place)
{
    struct stay *stay;
    TRY(stay_below(parent, place, &stay));
    g_ptr_array_add(stays, stay);
    return 0;
}

static int add_stays_of_name(struct history *history, const struct stay *parent, const char *name,
                             struct window window, GPtrArray *stays)
{
    window = stay_window(parent, window);
    for (int64_t time = window.first; time <= window.last;) {
        struct entry entry;
        int found = history_next_entry(history, parent->dir, name, time, &entry);
        if (found == -ENOENT || (found == 0 && entry.begin > window.last))
            break;
        TRY(found);
        time = entry.end;
        history->gaps += entry.state.mode == GAP_OF_DIRECTORY;
        if (!S_ISDIR(entry.state.mode))
            continue;

        struct place place;
        TRY(history_place(history, entry.inode, entry.begin, &place));
        struct interval interval = place_interval(&place);
        TRY(add_stay_below(stays, parent, &interval));
        time = MAX(time, place.end);
    }
    return 0;
}

int stays_of_path(struct history *history, const char *path, struct window window, GPtrArray **out)
{
    g_autoptr(GPtrArray) stays = stays_new();
    g_ptr_array_add(stays, stay_of_top());
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        g_autoptr(GPtrArray) parents = g_steal_pointer(&stays);
        stays = stays_new();
        for (guint i = 0; i < parents->len; i++)
            TRY(add_stays_of_name(history, parents->pdata[i], *name, window, stays));
    }
    *out = g_steal_pointer(&stays);
    return 0;
}

struct walk {
    GPtrArray *waiting;
    const struct stay *parent;
};

static int queue_subdirectory(void *context, const struct interval *place)
{
    struct walk *walk = context;
    return add_stay_below(walk->waiting, walk->parent, place);
}

int stays_walk(struct history *history, struct stay *top, struct window window, enum plan plan,
               stay_visitor *visit, void *context)
{
    struct index_reader *index;
    TRY(history_index(history, &index));
    g_autoptr(GPtrArray) waiting = stays_new();
    g_ptr_array_add(waiting, g_rc_box_acquire(top));
    while (waiting->len) {
        AUTO(stay) stay = g_ptr_array_steal_index(waiting, waiting->len - 1);
        TRY(visit(context, stay));
        TRY(index_live(index, scope_of_subdirectories(stay->dir), stay_window(stay, window), plan,
                       queue_subdirectory, &(struct walk){waiting, stay}));
    }
    return 0;
}

int version_detail(struct history *history, const struct stay *stay, const struct entry *entry,
                   struct version *version)
{
    version->state = entry->state;
    version->inode = entry->inode;
    version->serial = entry->serial;
    version->by = entry->by;
    version->ended_by = entry->ended_by;
    version->ending = entry->ending;

    struct place place;
    if (stay->from > entry->begin) {
        TRY(history_place(history, stay->begun_by, stay->from, &place));
        version->by = place.by;
    }
    if (stay->to < entry->end) {
        TRY(history_place(history, stay->ended_by, stay->to - 1, &place));
        version->ended_by = place.ended_by;
        version->ending = place.ending;
    }
    return 0;
}
