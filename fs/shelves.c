/* .past itself, and its shelves: the directories whose entries are times and windows. */
#include "fs/views.h"

#include "lib/calendar.h"
#include "lib/times.h"
#include "store/tags.h"

enum {
    RECENT_DAYS = 30
};

static const struct root_entry {
    const char *name;
    enum past_kind kind;
    enum view view;
} ROOT_ENTRIES[] = {
    {"all", PAST_DIRECTORY, VIEW_DURING},  {"at", PAST_SHELF, VIEW_AT},
    {"changed", PAST_SHELF, VIEW_CHANGED}, {"during", PAST_SHELF, VIEW_DURING},
    {"tags", PAST_SHELF, VIEW_TAGS},
};

static int find_in_root(const struct past_node *root, const char *name, struct past_node **out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ROOT_ENTRIES); i++) {
        if (strcmp(name, ROOT_ENTRIES[i].name) == 0) {
            *out = past_node_new(root, ROOT_ENTRIES[i].kind, name, root->path, "");
            (*out)->view = ROOT_ENTRIES[i].view;
            return 0;
        }
    }
    return -ENOENT;
}

static struct past_node *shortcut_new(const struct past_node *shelf, const char *name,
                                      const char *link)
{
    struct past_node *node = past_node_new(shelf, PAST_SHORTCUT, name, shelf->path, link);
    node->state.mode = S_IFLNK | ACCESSPERMS;
    node->state.content.size = strlen(link);
    return node;
}

static char *spell_window(struct window window)
{
    char first[TIME_TEXT_MAX] = "";
    char last[TIME_TEXT_MAX] = "";
    if (window.first != WINDOW_ALL.first)
        time_format(window.first, TIME_NAME, first);
    if (window.last != WINDOW_ALL.last)
        time_format(window.last, TIME_NAME, last);
    return window.first == window.last ? g_strdup(first) : g_strconcat(first, "..", last, NULL);
}

static int64_t round_down(int64_t time, int64_t unit)
{
    return time - floor_remainder(time, unit);
}

struct step_back {
    int64_t from, reached;
};

static int64_t stop_at_change(void *context, int64_t change)
{
    struct step_back *step = context;
    if (change > step->from)
        return step->from;
    step->reached = MAX(step->reached, MIN(change + 1, step->from));
    return TIME_DAWN;
}

/* Moves an edge of a window back within its second, as far as makes no difference to any view. */
static int coarsen(struct history *history, int64_t *time)
{
    if (*time < TIME_DAWN + SECOND || *time > history_until(history))
        return 0;
    struct step_back step = {*time, round_down(*time, SECOND)};
    TRY(history_step_back(history, "", stop_at_change, &step));
    *time = step.reached;
    return 0;
}

/*
 * A link like `now` leads elsewhere each time. But find, grep and rsync follow it twice, and give
 * up unless they meet the same inode number. So targets that show the same share one.
 */
static int number_as_target(struct history *history, struct past_node *top)
{
    struct window window = top->window;
    g_autofree char *as_link = spell_window(window);
    if (strcmp(top->name, as_link) != 0)
        return 0;
    TRY(coarsen(history, &window.first));
    TRY(coarsen(history, &window.last));
    g_autofree char *shared = spell_window(window);
    top->number = past_number_in(top->parent_number, shared);
    return 0;
}

/* The top of at/T is the directory as it was then, or an empty one if there was none. */
static int take_on_instant(struct history *history, struct past_node *top)
{
    struct version version;
    int result = history_holder(history, top->path, top->window.first, &top->holder);
    if (result != 0)
        return result == -ENOENT ? 0 : result;
    TRY(history_at(history, top->path, top->window.first, &version));
    top->state = version.state;
    return 0;
}

static int find_tag(void *history, const char *name, int64_t *time)
{
    return tag_find(history_store(history), name, time);
}

static int find_link_of_tag(struct history *history, const struct past_node *shelf,
                            const char *name, struct past_node **out)
{
    int64_t time;
    TRY(find_tag(history, name, &time));
    g_autofree char *instant = spell_window((struct window){time, time});
    g_autofree char *link = g_strconcat("../at/", instant, NULL);
    *out = shortcut_new(shelf, name, link);
    return 0;
}

int shelf_find(struct history *history, const struct past_node *shelf, const char *name,
               struct past_node **out)
{
    if (shelf->kind == PAST_ROOT)
        return find_in_root(shelf, name, out);
    if (shelf->view == VIEW_TAGS)
        return find_link_of_tag(history, shelf, name, out);

    struct time_context context = {history_until(history), find_tag, history};
    struct time_reading reading;
    int parsed = (shelf->view == VIEW_AT ? time_parse : window_parse)(name, &context, &reading);
    if (parsed != 0 || reading.window.first > context.now)
        return -ENOENT;
    if (reading.floating) {
        g_autofree char *link = spell_window(reading.window);
        *out = shortcut_new(shelf, name, link);
        return 0;
    }
    *out = past_node_new(shelf, PAST_DIRECTORY, name, shelf->path, "");
    (*out)->window = reading.window;
    TRY(number_as_target(history, *out));
    return shelf->view == VIEW_AT ? take_on_instant(history, *out) : 0;
}

/* The last change of each stretch of time that a shelf lists. */
struct marks {
    int64_t newest;     /* minutes and hours are listed back from here; TIME_NEVER for days alone */
    int64_t before;     /* later changes are left out */
    GTree *last_change; /* by the stretch's start */
};

struct mark {
    int64_t start, last_change;
};

static int64_t stretch_start(const struct marks *marks, int64_t time)
{
    int64_t day = time_day_start(time);
    if (marks->newest == TIME_NEVER || time <= marks->newest - DAY)
        return day;
    int64_t start = day + round_down(time - day, HOUR);
    return time <= marks->newest - HOUR ? MAX(start, marks->newest - DAY + 1)
                                        : MAX(round_down(time, MINUTE), marks->newest - HOUR + 1);
}

static int compare_marks(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
    const struct mark *first = a;
    const struct mark *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static int64_t mark_change(void *context, int64_t time)
{
    struct marks *marks = context;
    if (time >= marks->before)
        return marks->before - 1;
    struct mark mark = {stretch_start(marks, time), time};
    struct mark *known = g_tree_lookup(marks->last_change, &mark);
    if (known) {
        known->last_change = MAX(known->last_change, time);
    } else {
        known = g_memdup2(&mark, sizeof mark);
        g_tree_insert(marks->last_change, known, known);
    }
    return MIN(mark.start, time) - 1;
}

static int64_t note_newest(void *context, int64_t time)
{
    struct marks *marks = context;
    if (time >= marks->before)
        return marks->before - 1;
    marks->newest = MAX(marks->newest, time);
    return TIME_DAWN;
}

static int list_days(const struct marks *marks, view_visitor *visit, void *context)
{
    for (GTreeNode *at = g_tree_node_first(marks->last_change); at; at = g_tree_node_next(at)) {
        char name[TIME_TEXT_MAX];
        time_format(((struct mark *)g_tree_node_key(at))->start, TIME_LOCAL_DAY, name);
        TRY(visit(context, name, NULL));
    }
    return 0;
}

static int list_instants(const struct marks *marks, view_visitor *visit, void *context)
{
    unsigned days = 0;
    for (GTreeNode *at = g_tree_node_last(marks->last_change); at && days < RECENT_DAYS;
         at = g_tree_node_previous(at)) {
        const struct mark *mark = g_tree_node_key(at);
        char name[TIME_TEXT_MAX];
        time_format(round_down(mark->last_change, SECOND) + SECOND, TIME_NAME_SECOND, name);
        TRY(visit(context, name, NULL));
        days += mark->last_change <= marks->newest - DAY;
    }
    return 0;
}

static int list_tags(struct history *history, view_visitor *visit, void *context)
{
    g_autoptr(GPtrArray) tags = NULL;
    TRY(tags_list(history_store(history), &tags));
    for (guint i = 0; i < tags->len; i++)
        TRY(visit(context, ((struct tag *)tags->pdata[i])->name, NULL));
    return 0;
}

int shelf_list(struct history *history, const struct past_node *shelf, view_visitor *visit,
               void *context)
{
    for (size_t i = 0; shelf->kind == PAST_ROOT && i < G_N_ELEMENTS(ROOT_ENTRIES); i++)
        TRY(visit(context, ROOT_ENTRIES[i].name, NULL));
    if (shelf->kind == PAST_ROOT)
        return 0;
    if (shelf->view == VIEW_TAGS)
        return list_tags(history, visit, context);

    g_autoptr(GTree) tree = g_tree_new_full(compare_marks, NULL, g_free, NULL);
    struct marks marks = {TIME_NEVER, TIME_NEVER, tree};
    if (shelf->view == VIEW_AT) {
        /* The second after a change cannot be named before it has come. */
        marks = (struct marks){TIME_DAWN, round_down(history_until(history), SECOND), tree};
        TRY(history_step_back(history, shelf->path, note_newest, &marks));
    }
    TRY(history_step_back(history, shelf->path, mark_change, &marks));
    return (shelf->view == VIEW_AT ? list_instants : list_days)(&marks, visit, context);
}
