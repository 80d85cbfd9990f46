/* Readers, and their questions about endpoints. */
#include "index/internal.h"

int index_reader_new(struct index *index, const struct db_snapshot *snapshot, struct cost *cost,
                     struct index_reader **out)
{
    AUTO(index_reader) reader = g_new0(struct index_reader, 1);
    TRY(tail_open(&index->tails, index->db, snapshot, &reader->tail));
    reader->lens = (struct lens){index->db, snapshot, reader->tail.mark.generation,
                                 cost ? cost : &reader->unreported};
    *out = g_steal_pointer(&reader);
    return 0;
}

void index_reader_free(struct index_reader *reader)
{
    lens_clear(&reader->lens);
    tail_close(&reader->tail);
    g_free(reader);
}

/* Visits a row of the open list with the end that the tail gives it, unless it was taken back. */
static int visit_open(const struct tail *tail, const struct interval *row, interval_visitor *visit,
                      void *context)
{
    struct interval interval = *row;
    interval.end = tail_end_of(tail, row);
    return interval.begin < interval.end ? visit(context, &interval) : 0;
}

static int visit_folded_begins(struct index_reader *reader, uint64_t scope, struct window window,
                               interval_visitor *visit, void *context)
{
    struct lens *lens = &reader->lens;
    struct box box = {window, WINDOW_ANY};
    AUTO_SCAN opens = scan_open(lens, list_of(lens, PART_OPEN, scope), box);
    AUTO_SCAN endeds = scan_open(lens, list_of(lens, PART_BEGINS, scope), box);
    const struct interval *open = scan_next(&opens), *ended = scan_next(&endeds);
    while ((open || ended) && !opens.error && !endeds.error) {
        if (ended && (!open || ended->begin <= open->begin)) {
            TRY(visit(context, ended));
            ended = scan_next(&endeds);
        } else {
            TRY(visit_open(&reader->tail, open, visit, context));
            open = scan_next(&opens);
        }
    }
    return opens.error ? opens.error : endeds.error;
}

static int collect(void *intervals, const struct interval *interval)
{
    g_array_append_vals(intervals, interval, 1);
    return 0;
}

static int interval_compare(const void *a, const void *b, void *order)
{
    return row_compare(a, b, *(enum endpoint *)order);
}

static int visit_tail_in_order(const struct tail *tail, uint64_t scope, struct window window,
                               enum endpoint endpoint, interval_visitor *visit, void *context)
{
    g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct interval));
    TRY(tail_visit(tail, scope, window, endpoint, collect, intervals));
    g_array_sort_with_data(intervals, interval_compare, &endpoint);
    for (size_t i = 0; i < intervals->len; i++)
        TRY(visit(context, &g_array_index(intervals, struct interval, i)));
    return 0;
}

int index_endpoints(struct index_reader *reader, uint64_t scope, struct window window,
                    enum endpoint endpoint, interval_visitor *visit, void *context)
{
    struct lens *lens = &reader->lens;
    if (window.first <= reader->tail.mark.time) {
        if (endpoint == ENDPOINT_BEGIN)
            TRY(visit_folded_begins(reader, scope, window, visit, context));
        else
            TRY(list_visit(lens, list_of(lens, PART_ENDS, scope), (struct box){WINDOW_ANY, window},
                           visit, context));
    }
    return visit_tail_in_order(&reader->tail, scope, window, endpoint, visit, context);
}

/* The endpoints of the tail that are in a window. */
struct census {
    enum endpoint endpoint;
    uint64_t count;
    int64_t latest;
};

static int count_endpoint(void *context, const struct interval *interval)
{
    struct census *census = context;
    census->count++;
    census->latest = MAX(census->latest, endpoint_of(interval, census->endpoint));
    return 0;
}

static struct census take_census(const struct tail *tail, uint64_t scope, struct window window)
{
    struct census census = {.latest = TIME_DAWN};
    for (census.endpoint = ENDPOINT_BEGIN; census.endpoint <= ENDPOINT_END; census.endpoint++)
        tail_visit(tail, scope, window, census.endpoint, count_endpoint, &census);
    return census;
}

static int stop(void *context, const struct interval *interval)
{
    (void)context;
    (void)interval;
    return VISIT_STOP;
}

/* Only open intervals that began at the mark's instant can have been taken back by the tail. */
static int latest_open(struct index_reader *reader, uint64_t scope, int64_t time, int64_t *latest)
{
    struct list open = list_of(&reader->lens, PART_OPEN, scope);
    int64_t begin = TIME_DAWN;
    TRY(list_latest(&reader->lens, open, time, &begin));
    if (begin > *latest && begin == reader->tail.mark.time && reader->tail.copy) {
        int found = visit_folded_begins(reader, scope, (struct window){begin, begin}, stop, NULL);
        if (found != VISIT_STOP)
            return found ? found : list_latest(&reader->lens, open, begin - 1, latest);
    }
    *latest = MAX(*latest, begin);
    return 0;
}

int index_latest(struct index_reader *reader, uint64_t scope, int64_t time, int64_t *out)
{
    struct lens *lens = &reader->lens;
    time = MIN(time, TIME_NEVER - 1);
    *out = take_census(&reader->tail, scope, (struct window){TIME_DAWN, time}).latest;
    if (*out != TIME_DAWN)
        return 0;
    TRY(list_latest(lens, list_of(lens, PART_ENDS, scope), time, out));
    TRY(list_latest(lens, list_of(lens, PART_BEGINS, scope), time, out));
    return latest_open(reader, scope, time, out);
}

static uint64_t total(struct tally tally)
{
    return tally.begins + tally.ends;
}

static int estimate_folded(struct lens *lens, uint64_t scope, struct window window, uint64_t *out)
{
    int64_t before = window.first == TIME_DAWN ? TIME_DAWN : window.first - 1;
    struct leaf leaf;
    TRY(leaf_find(lens, scope, before, &leaf));
    if (before >= leaf.latest || window.last < leaf.start)
        return 0;
    uint64_t earlier = total(leaf_tally(&leaf, before));
    if (window.last >= leaf.bound)
        TRY(leaf_find(lens, scope, window.last, &leaf));
    uint64_t through = total(leaf_tally(&leaf, window.last));
    *out += through > earlier ? through - earlier : 1; /* 0 is kept for when it is certain */
    return 0;
}

int index_estimate(struct index_reader *reader, uint64_t scope, struct window window, uint64_t *out)
{
    *out = take_census(&reader->tail, scope, window).count;
    int result = estimate_folded(&reader->lens, scope, window, out);
    return result == -ENOENT ? 0 : result;
}
