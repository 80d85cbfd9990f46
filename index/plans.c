/*
 * Which intervals are live during a window. They fall into three disjoint sets: those that begin in
 * the tail, those in the open list, and those whose end is folded. The plans are three ways to find
 * the last set.
 */
#include "index/internal.h"

/* A seek costs about as much as unpacking this many rows. */
enum {
    SEEK_ROWS = 200
};

struct question {
    struct index_reader *reader;
    uint64_t scope;
    struct window window;
    struct window ends; /* where the ends of live intervals lie */
    interval_visitor *visit;
    void *context;
    struct leaf leaf; /* of the window's first instant */
    struct leaf last; /* of the scope */
};

static struct window up_to(int64_t time)
{
    return (struct window){TIME_DAWN, time};
}

static int find_leaf(const struct question *question, int64_t time, struct leaf *out)
{
    int result = leaf_find(&question->reader->lens, question->scope, time, out);
    return result == -ENOENT ? index_damaged("a leaf") : result;
}

static int read_list(const struct question *question, enum part part, struct window begins,
                     struct window ends)
{
    struct lens *lens = &question->reader->lens;
    return list_visit(lens, list_of(lens, part, question->scope), (struct box){begins, ends},
                      question->visit, question->context);
}

static int read_node(const struct question *question, struct node node, struct window begins)
{
    if (node.position + 1 > question->last.position >> node.level)
        return 0; /* it reaches the last leaf, which no ended interval spans */
    struct lens *lens = &question->reader->lens;
    lens->cost->nodes++;
    struct list list = {lens->generation, PART_NODES, question->scope, node};
    return list_visit(lens, list, (struct box){begins, WINDOW_ANY}, question->visit,
                      question->context);
}

/* Those that began before the window's first leaf: at the nodes above it, or ending in it. */
static int read_path(const struct question *question)
{
    const struct leaf *leaf = &question->leaf;
    if (leaf->position == 0 || leaf->start == TIME_DAWN)
        return 0;
    for (uint8_t level = 0; leaf->position >> level; level++)
        TRY(read_node(question, (struct node){level, leaf->position >> level}, WINDOW_ANY));
    return read_list(question, PART_ENDS, up_to(leaf->start - 1),
                     (struct window){question->ends.first, leaf->bound});
}

static int read_begins_from(const struct question *question, const struct leaf *leaf)
{
    return read_list(question, PART_BEGINS, (struct window){leaf->start, question->window.last},
                     question->ends);
}

static int plan_both(const struct question *question)
{
    TRY(read_path(question));
    return read_begins_from(question, &question->leaf);
}

/* Those that began in `leaf`: at a node that starts with the next leaf, or else through EPI. */
static int read_across(const struct question *question, const struct leaf *leaf,
                       const struct leaf *next)
{
    struct window begins = {leaf->start, leaf->bound - 1};
    for (struct node node = {0, next->position};; node.level++, node.position /= 2) {
        TRY(read_node(question, node, begins));
        if (node.position % 2 || node.position == 0)
            break;
    }
    return read_list(question, PART_BEGINS, begins,
                     (struct window){question->ends.first, next->bound});
}

/* Visits every node that meets the window, and takes each interval from the first that lists it. */
static int plan_mrst(const struct question *question)
{
    TRY(read_path(question));
    struct leaf leaf = question->leaf, next;
    for (; leaf.bound <= question->window.last; leaf = next) {
        TRY(find_leaf(question, leaf.bound, &next));
        TRY(read_across(question, &leaf, &next));
    }
    return read_begins_from(question, &leaf);
}

/* Roughly how many rows each way would read in vain. All read the rows of the answer. */
struct waste {
    uint64_t begins; /* EPI from the start of history: what ended before the window */
    uint64_t ends;   /* EPI to the end of history: what began after the window */
    uint64_t both;
};

static int weigh(const struct question *question, struct waste *out)
{
    const struct leaf *leaf = &question->leaf, *last = &question->last;
    struct window window = question->window;
    struct leaf final = window.last < leaf->bound ? *leaf : *last;
    if (window.last >= leaf->bound && window.last < last->start)
        TRY(find_leaf(question, window.last, &final));
    struct tally so_far = leaf_tally(&final, window.last);

    uint64_t seeks = leaf->position ? g_bit_storage(leaf->position) + 1 : 0;
    *out = (struct waste){
        .begins = leaf_tally(leaf, window.first).ends,
        .ends = MIN(last->through.begins - so_far.begins, last->through.ends - so_far.ends),
        .both = MIN(leaf->through.ends - leaf->before.ends, LEAF_ENDPOINTS) + seeks * SEEK_ROWS,
    };
    return 0;
}

static int read_ended(const struct question *question, enum plan *plan)
{
    if (*plan == PLAN_MRST)
        return plan_mrst(question);
    if (*plan == PLAN_BOTH)
        return plan_both(question);

    struct waste waste;
    TRY(weigh(question, &waste));
    if (*plan == PLAN_AUTO && waste.both < MIN(waste.begins, waste.ends)) {
        *plan = PLAN_BOTH;
        return plan_both(question);
    }
    return read_list(question, waste.begins <= waste.ends ? PART_BEGINS : PART_ENDS,
                     up_to(question->window.last), question->ends);
}

static int visit_if_live(void *context, const struct interval *interval)
{
    const struct question *question = context;
    bool live = interval->end > MAX(question->window.first, interval->begin);
    return live ? question->visit(question->context, interval) : 0;
}

static int visit_open(void *context, const struct interval *row)
{
    const struct question *question = context;
    int64_t end = tail_end_of(&question->reader->tail, row);
    if (end == TIME_NEVER)
        return question->visit(question->context, row);
    struct interval ended = *row;
    ended.end = end;
    return visit_if_live(context, &ended);
}

static int read_open(struct question *question)
{
    struct lens *lens = &question->reader->lens;
    struct window begins = up_to(question->window.last);
    if (!question->reader->tail.copy)
        return read_list(question, PART_OPEN, begins, WINDOW_ANY);
    return list_visit(lens, list_of(lens, PART_OPEN, question->scope),
                      (struct box){begins, WINDOW_ANY}, visit_open, question);
}

static int read_folded(struct question *question, enum plan *plan)
{
    const struct leaf *last = &question->last;
    int result = leaf_find(&question->reader->lens, question->scope, question->window.first,
                           &question->leaf);
    if (result != 0)
        return result == -ENOENT ? 0 : result;
    question->last = question->leaf;
    if (last->bound != TIME_NEVER)
        TRY(find_leaf(question, TIME_NEVER, &question->last));

    if (last->through.ends > 0 && question->window.first < last->latest)
        TRY(read_ended(question, plan));
    return last->through.begins != last->through.ends ? read_open(question) : 0;
}

int index_live(struct index_reader *reader, uint64_t scope, struct window window, enum plan plan,
               interval_visitor *visit, void *context)
{
    g_assert(plan < PLAN_SCAN);
    window.last = MIN(window.last, TIME_NEVER - 1);
    if (window.first > window.last)
        return 0;
    struct question question = {reader, scope,  window, {window.first + 1, TIME_NEVER},
                                visit,  context};
    int result = read_folded(&question, &plan);
    reader->lens.cost->plans[plan == PLAN_AUTO ? PLAN_EPI : plan]++;
    TRY(result);
    return tail_visit(&reader->tail, scope, up_to(window.last), ENDPOINT_BEGIN, visit_if_live,
                      &question);
}
