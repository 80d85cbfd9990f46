#include "index/tail.h"

#include "index/list.h"

enum {
    BUCKET_BITS_MIN = 14,
    BUCKET_BITS_MAX = 22,
    FILTER_EXTRA_BITS = 4, /* the filter has 16 bits for each bucket */
};

/* An event in the copy. It is on up to three chains, each of which runs from new to old. */
struct link {
    struct event event;
    struct link *earlier, *same_scope, *same_interval;
    uint8_t name[];
};

typedef _Atomic(struct link *) chain;

struct log_copy {
    atomic_uint holders;
    uint64_t first; /* the serial from which it was copied */
    unsigned bits;  /* of a bucket's number */
    chain all;
    chain *by_scope;
    chain *ends;         /* by interval */
    atomic_uchar *ended; /* a filter that spares most open intervals a look at `ends` */
};

static size_t top_bits(uint64_t value, unsigned bits)
{
    return (size_t)((value * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits));
}

static uint64_t quick_hash(const struct interval *interval)
{
    return (uint64_t)interval->begin + (interval->scope << 24);
}

static size_t filter_bit(const struct log_copy *copy, const struct interval *interval)
{
    return top_bits(quick_hash(interval), copy->bits + FILTER_EXTRA_BITS);
}

static chain *scope_chain(const struct log_copy *copy, uint64_t scope)
{
    return &copy->by_scope[top_bits(scope, copy->bits)];
}

static chain *end_chain(const struct log_copy *copy, const struct interval *interval)
{
    uint64_t hash = quick_hash(interval);
    for (size_t i = 0; i < interval->name.size; i++)
        hash = hash * 131 + interval->name.data[i];
    return &copy->ends[top_bits(hash, copy->bits)];
}

static void push(chain *head, struct link *link, struct link **next)
{
    *next = atomic_load_explicit(head, memory_order_relaxed);
    atomic_store_explicit(head, link, memory_order_release);
}

static int copy_event(void *context, const struct event *event)
{
    struct log_copy *copy = context;
    const struct interval *interval = &event->interval;
    struct link *link = g_malloc0(sizeof *link + interval->name.size);
    link->event = *event;
    link->event.interval.name.data = memcpy(link->name, interval->name.data, interval->name.size);

    push(&copy->all, link, &link->earlier);
    push(scope_chain(copy, interval->scope), link, &link->same_scope);
    if (!event_begins(event)) {
        size_t bit = filter_bit(copy, interval);
        copy->ended[bit / 8] |= (unsigned char)(1 << bit % 8);
        push(end_chain(copy, interval), link, &link->same_interval);
    }
    return 0;
}

static struct log_copy *copy_hold(struct log_copy *copy)
{
    copy->holders++;
    return copy;
}

static void copy_release(struct log_copy *copy)
{
    if (--copy->holders > 0)
        return;
    for (struct link *link = copy->all, *earlier; link; link = earlier) {
        earlier = link->earlier;
        g_free(link);
    }
    g_free(copy->by_scope);
    g_free(copy->ends);
    g_free(copy->ended);
    g_free(copy);
}

void tail_cache_empty(struct tail_cache *cache)
{
    LOCKED(&cache->lock);
    g_clear_pointer(&cache->copy, copy_release);
}

static struct log_copy *copy_new(uint64_t first, uint64_t last)
{
    struct log_copy *copy = copy_hold(g_new0(struct log_copy, 1));
    copy->first = first;
    copy->bits = CLAMP(g_bit_storage(last - first), BUCKET_BITS_MIN, BUCKET_BITS_MAX);
    copy->by_scope = g_new0(chain, (size_t)1 << copy->bits);
    copy->ends = g_new0(chain, (size_t)1 << copy->bits);
    copy->ended = g_new0(atomic_uchar, ((size_t)1 << (copy->bits + FILTER_EXTRA_BITS)) / 8);
    return copy;
}

/* Whether the copy's buckets have become too few for the events up to `last`. */
static bool is_outgrown(const struct log_copy *copy, uint64_t last)
{
    return copy->bits < BUCKET_BITS_MAX && (last - copy->first) >> copy->bits >= 4;
}

/* A copy that starts at `first`: the cache's own, unless that is for later snapshots. */
static struct log_copy *copy_acquire(struct tail_cache *cache, uint64_t first, uint64_t last)
{
    if (cache->copy && (cache->copy->first < first ||
                        (cache->copy->first == first && is_outgrown(cache->copy, last))))
        g_clear_pointer(&cache->copy, copy_release);
    if (cache->copy && cache->copy->first == first)
        return copy_hold(cache->copy);

    struct log_copy *copy = copy_new(first, last);
    if (!cache->copy)
        cache->copy = copy_hold(copy);
    return copy;
}

int tail_open(struct tail_cache *cache, struct db *db, const struct db_snapshot *snapshot,
              struct tail *out)
{
    *out = (struct tail){0};
    TRY(mark_get(db, snapshot, &out->mark));
    AUTO(db_cursor) log = updates_cursor(db, snapshot);
    TRY(updates_last(log, &out->last));
    if (out->last < out->mark.first)
        return 0;

    LOCKED(&cache->lock);
    out->copy = copy_acquire(cache, out->mark.first, out->last);
    const struct link *newest = out->copy->all;
    uint64_t missing = newest ? newest->event.serial + 1 : out->mark.first;
    int result = missing <= out->last ? updates_visit(log, missing, copy_event, out->copy) : 0;
    if (result != 0)
        tail_close(out);
    return result;
}

void tail_close(struct tail *tail)
{
    g_clear_pointer(&tail->copy, copy_release);
}

static bool tail_holds(const struct tail *tail, const struct event *event)
{
    return event->serial <= tail->last && !is_folded(&tail->mark, event);
}

/* The first end after `serial`: an interval may be taken back and then begun again. */
static int64_t end_after(const struct tail *tail, const struct interval *interval, uint64_t serial)
{
    int64_t end = TIME_NEVER;
    size_t bit = filter_bit(tail->copy, interval);
    if (!(tail->copy->ended[bit / 8] & 1 << bit % 8))
        return end;
    for (const struct link *link = *end_chain(tail->copy, interval);
         link && link->event.serial > serial; link = link->same_interval) {
        const struct interval *ended = &link->event.interval;
        if (row_compare(ended, interval, ENDPOINT_BEGIN) == 0 && tail_holds(tail, &link->event))
            end = ended->end;
    }
    return end;
}

int64_t tail_end_of(const struct tail *tail, const struct interval *interval)
{
    return tail->copy ? end_after(tail, interval, 0) : TIME_NEVER;
}

bool tail_is_after(const struct tail *tail, const struct interval *interval)
{
    int64_t last = interval->end == TIME_NEVER ? interval->begin : interval->end;
    return last <= tail->mark.time && tail_end_of(tail, interval) == TIME_NEVER;
}

int tail_visit(const struct tail *tail, uint64_t scope, struct window window,
               enum endpoint endpoint, interval_visitor *visit, void *context)
{
    if (!tail->copy || window.last < tail->mark.time)
        return 0;
    bool all = scope == INDEX_ALL, begins = endpoint == ENDPOINT_BEGIN;
    const struct link *link = tail->copy->all;
    if (!all)
        link = *scope_chain(tail->copy, scope);
    for (; link; link = all ? link->earlier : link->same_scope) {
        const struct event *event = &link->event;
        if (event_begins(event) != begins || !window_holds(window, event_time(event)) ||
            !(all || event->interval.scope == scope) || !tail_holds(tail, event))
            continue;
        struct interval interval = event->interval;
        if (begins)
            interval.end = end_after(tail, &interval, event->serial);
        if (interval.begin < interval.end)
            TRY(visit(context, &interval));
    }
    return 0;
}
