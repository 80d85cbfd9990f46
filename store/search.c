#include "store/search.h"

#include "lib/paths.h"

/* How many endpoints of the whole mount can be read for the price of asking one directory. */
enum {
    DIRECTORY_PRICE = 100
};

struct hunt {
    const struct search *search;
    struct history *history;
    struct index_reader *index;
    struct window reach;     /* every version sought is live during this */
    GString *path;           /* of the candidate in hand */
    const struct stay *stay; /* whose entries are being read, in a walk */
    struct stay *recent;     /* the stay of the entry before, in a scan */
    bool scanning;           /* entries come from anywhere, so paths need checking */
    int64_t move;            /* the instant of the directory move being expanded, or TIME_NEVER */
    uint64_t budget;
    struct candidate candidate; /* kept, as clearing one costs more than filling it */
};

static bool path_is_sought(const struct search *search, const char *path)
{
    const char *rest = path_below(search->path, path);
    if (!rest || search->depth == DEPTH_ALL)
        return rest;
    return search->depth == DEPTH_ITSELF ? !*rest : *rest && !strchr(rest, '/');
}

static int offer(struct hunt *hunt, const struct stay *stay, const struct interval *interval,
                 const struct entry *entry)
{
    size_t size = stay->prefix_size + interval->name.size;
    if (size >= hunt->path->allocated_len)
        g_string_set_size(hunt->path, size);
    char *path = hunt->path->str;
    memcpy(path, stay->prefix, stay->prefix_size);
    memcpy(path + stay->prefix_size, interval->name.data, interval->name.size);
    path[size] = '\0';
    if (hunt->scanning && !path_is_sought(hunt->search, path))
        return 0;

    struct candidate *candidate = &hunt->candidate;
    candidate->stay = stay;
    candidate->interval = interval;
    candidate->entry = entry;
    candidate->version.path = path;
    candidate->version.path_size = size;
    version_cut(stay, interval, &candidate->version);
    return hunt->search->visit(hunt->search->context, candidate);
}

/* Offers an entry of any directory once for each stay that it meets during a window. */
static int offer_everywhere(struct hunt *hunt, const struct interval *interval,
                            const struct entry *entry, struct window window)
{
    if (interval_type(interval) && hunt->search->unwanted & type_bit(interval_type(interval)))
        return 0;
    uint64_t dir = interval_dir(interval);
    int64_t last = MIN(window.last, interval->end - 1);
    for (int64_t time = MAX(window.first, interval->begin); time <= last; time = hunt->recent->to) {
        const struct stay *recent = hunt->recent;
        if (!recent || recent->dir != dir || time < recent->from || time >= recent->to) {
            g_clear_pointer(&hunt->recent, stay_release);
            TRY(stay_at(hunt->history, dir, time, &hunt->recent));
        }
        TRY(offer(hunt, hunt->recent, interval, entry));
    }
    return 0;
}

static int take_stored_entry(void *context, const struct entry *entry)
{
    struct hunt *hunt = context;
    hunt->history->cost.blocks++;
    hunt->history->cost.rows++;
    struct interval interval = entry_interval(entry);
    return entry_is_indexed(entry) ? offer_everywhere(hunt, &interval, entry, hunt->reach) : 0;
}

static int scan_entries(struct hunt *hunt)
{
    struct history *history = hunt->history;
    history->cost.plans[PLAN_SCAN]++;
    hunt->scanning = true;
    return lookup_all_entries(history->store, history->snapshot, take_stored_entry, hunt);
}

static int take_live_of_mount(void *context, const struct interval *interval)
{
    struct hunt *hunt = context;
    return interval_is_place(interval) ? 0 : offer_everywhere(hunt, interval, NULL, hunt->reach);
}

static int take_entry_of_stay(void *context, const struct interval *interval)
{
    struct hunt *hunt = context;
    /* What begins or ends with a move, but not because of it, has an endpoint of its own. */
    int64_t own = hunt->search->seek == SEEK_BEGINS ? interval->begin : interval->end;
    if (hunt->move != TIME_NEVER && own == hunt->move)
        return 0;
    return offer(hunt, hunt->stay, interval, NULL);
}

static bool seeks_endpoints(const struct search *search)
{
    return search->seek != SEEK_LIVE && (search->plan == PLAN_AUTO || search->plan == PLAN_EPI);
}

static enum endpoint sought_endpoint(const struct search *search)
{
    return search->seek == SEEK_BEGINS ? ENDPOINT_BEGIN : ENDPOINT_END;
}

static int read_stay(void *context, const struct stay *stay)
{
    struct hunt *hunt = context;
    const struct search *search = hunt->search;
    uint64_t scope = scope_of_entries(stay->dir);
    struct window reach = stay_window(stay, hunt->reach);
    hunt->stay = stay;

    /* If the stay's own endpoint is in the window, so is one of every version that it has there. */
    int64_t edge = search->seek == SEEK_BEGINS ? stay->from : stay->to;
    if (!seeks_endpoints(search) || window_holds(search->window, edge))
        return index_live(hunt->index, scope, reach, search->plan, take_entry_of_stay, hunt);
    if (search->seek == SEEK_ENDS)
        reach = (struct window){reach.first + 1, reach.last + 1};
    return index_endpoints(hunt->index, scope, reach, sought_endpoint(search), take_entry_of_stay,
                           hunt);
}

/* Offers what a directory's move began or ended: all that was beneath it at that instant. */
static int expand_move(const struct hunt *hunt, const struct interval *place, struct window instant)
{
    AUTO(stay) parent = NULL;
    AUTO(stay) stay = NULL;
    TRY(stay_at(hunt->history, interval_dir(place), instant.first, &parent));
    TRY(stay_below(parent, place, &stay));

    struct hunt expansion = *hunt;
    expansion.reach = instant;
    expansion.move = hunt->search->seek == SEEK_BEGINS ? place->begin : place->end;
    g_autofree char *path = g_strndup(stay->prefix, stay->prefix_size - 1);
    if (!path_below(path, hunt->search->path) && !path_below(hunt->search->path, path))
        return 0;
    return stays_walk(hunt->history, stay, instant, PLAN_AUTO, read_stay, &expansion);
}

static int take_endpoint_of_mount(void *context, const struct interval *interval)
{
    struct hunt *hunt = context;
    bool begins = hunt->search->seek == SEEK_BEGINS;
    int64_t time = begins ? interval->begin : interval->end - 1;
    struct window instant = {time, time};
    if (!interval_is_place(interval))
        return offer_everywhere(hunt, interval, NULL, instant);
    return begins && !(interval->flags & FLAG_MOVED) ? 0 : expand_move(hunt, interval, instant);
}

static int scan_endpoints(struct hunt *hunt)
{
    const struct search *search = hunt->search;
    hunt->scanning = *search->path;
    return index_endpoints(hunt->index, INDEX_ALL, search->window, sought_endpoint(search),
                           take_endpoint_of_mount, hunt);
}

static int offer_entry(struct hunt *hunt, const struct stay *stay, const struct entry *entry)
{
    struct interval interval = entry_interval(entry);
    hunt->history->cost.blocks++;
    hunt->history->cost.rows++;
    return offer(hunt, stay, &interval, entry);
}

/* Reads the entries of one name during a stay, in the order of time. */
static int read_name(struct hunt *hunt, const struct stay *stay, const char *name)
{
    struct history *history = hunt->history;
    struct window reach = stay_window(stay, hunt->reach);
    struct entry entry;
    WRITER(key, KEY_MAX);
    AUTO(db_cursor) cursor = db_cursor_new(history->store->db, history->snapshot, DB_HISTORY,
                                           key_of_ended_entries(&key, stay->dir, name));
    key_of_ended_entry(&key, stay->dir, name, reach.first + 1);
    for (bool on = db_seek(cursor, written(&key)); on; on = db_next(cursor)) {
        TRY(entry_decode(db_cursor_key(cursor), db_cursor_value(cursor), &entry));
        if (entry.begin > reach.last)
            return 0;
        TRY(offer_entry(hunt, stay, &entry));
    }
    TRY(db_cursor_error(cursor));

    int found =
        lookup_entry(history->store, history->snapshot, stay->dir, name, TIME_NEVER, &entry);
    if (found == 0 && entry.begin <= reach.last)
        return offer_entry(hunt, stay, &entry);
    return found == -ENOENT ? 0 : found;
}

static int read_path_itself(struct hunt *hunt)
{
    const char *name = path_name(hunt->search->path);
    if (!*name || strlen(name) > NAME_MAX)
        return 0;
    g_autofree char *parent = path_parent(hunt->search->path);
    g_autoptr(GPtrArray) stays = NULL;
    TRY(stays_of_path(hunt->history, parent, hunt->reach, &stays));
    for (guint i = 0; i < stays->len; i++)
        TRY(read_name(hunt, stays->pdata[i], name));
    return 0;
}

static int walk(struct hunt *hunt, const GPtrArray *stays, stay_visitor *visit)
{
    const struct search *search = hunt->search;
    for (guint i = 0; i < stays->len; i++) {
        if (search->depth == DEPTH_CHILDREN)
            TRY(visit(hunt, stays->pdata[i]));
        else
            TRY(stays_walk(hunt->history, stays->pdata[i], hunt->reach, search->plan, visit, hunt));
    }
    return 0;
}

static int pay_for_stay(void *context, const struct stay *stay G_GNUC_UNUSED)
{
    struct hunt *hunt = context;
    if (hunt->budget < DIRECTORY_PRICE)
        return VISIT_STOP;
    hunt->budget -= DIRECTORY_PRICE;
    return 0;
}

/* Whether to scan the changes of the whole mount, as there are too many directories to ask. */
static int prefers_scan(struct hunt *hunt, const GPtrArray *stays, bool *scan)
{
    *scan = false;
    if (!seeks_endpoints(hunt->search) || hunt->search->depth != DEPTH_ALL || !stays->len)
        return 0;
    TRY(index_estimate(hunt->index, INDEX_ALL, hunt->search->window, &hunt->budget));
    int result = walk(hunt, stays, pay_for_stay);
    *scan = result == VISIT_STOP;
    return *scan ? 0 : result;
}

static int hunt_down(struct hunt *hunt)
{
    const struct search *search = hunt->search;
    if (search->plan == PLAN_SCAN)
        return scan_entries(hunt);
    if (search->depth == DEPTH_ITSELF)
        return read_path_itself(hunt);

    TRY(history_index(hunt->history, &hunt->index));
    if (!*search->path && search->depth == DEPTH_ALL) {
        if (seeks_endpoints(search))
            return scan_endpoints(hunt);
        return index_live(hunt->index, INDEX_ALL, hunt->reach, search->plan, take_live_of_mount,
                          hunt);
    }

    g_autoptr(GPtrArray) stays = NULL;
    bool scan;
    TRY(stays_of_path(hunt->history, search->path, hunt->reach, &stays));
    TRY(prefers_scan(hunt, stays, &scan));
    if (scan)
        return scan_endpoints(hunt);
    if (search->depth == DEPTH_ALL)
        TRY(read_path_itself(hunt));
    return walk(hunt, stays, read_stay);
}

int search_run(const struct search *search)
{
    g_autoptr(GString) path = g_string_sized_new(PATH_MAX);
    struct hunt hunt = {search, search->history, .reach = search->window, .path = path,
                        .move = TIME_NEVER};
    if (search->seek == SEEK_ENDS) {
        hunt.reach.first -= hunt.reach.first != TIME_DAWN;
        hunt.reach.last -= hunt.reach.last != TIME_DAWN;
    }
    int result = hunt_down(&hunt);
    g_clear_pointer(&hunt.recent, stay_release);
    return result;
}
