#include "index/tail.h"

#include "index/list.h"

enum {
    BUCKET_BITS = 14,
    FILTER_BITS = 18,
};

/* An event in the copy. It is on up to three chains, each of which runs from new to old. */
struct link {
    struct event event;
    struct link *earlier, *same_scope, *same_interval;
    uint8_t name[];
};

typedef _Atomic(struct link *) chain;

struct log_copy {
    uint64_t first; /* the serial from which it was copied */
    chain all;
    chain by_scope[1 << BUCKET_BITS];
    chain ends[1 << BUCKET_BITS];               /* by interval */
    atomic_uchar ended[(1 << FILTER_BITS) / 8]; /* spares most open intervals a look at `ends` */
};

static size_t top_bits(uint64_t value, unsigned bits)
{
    return (size_t)((value * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits));
}

static uint64_t quick_hash(const struct interval *interval)
{
    return (uint64_t)interval->begin + (interval->scope << 24);
}

static size_t end_bucket(const struct interval *interval)
{
    uint64_t hash = quick_hash(interval);
    for (size_t i = 0; i < interval->name.size; i++)
        hash = hash * 131 + interval->name.data[i];
    return top_bits(hash, BUCKET_BITS);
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
    push(&copy->by_scope[top_bits(interval->scope, BUCKET_BITS)], link, &link->same_scope);
    if (!event_begins(event)) {
        size_t bit = top_bits(quick_hash(interval), FILTER_BITS);
        copy->ended[bit / 8] |= (unsigned char)(1 << bit % 8);
        push(&copy->ends[end_bucket(interval)], link, &link->same_interval);
    }
    return 0;
}

static void free_links(void *data)
{
    struct log_copy *copy = data;
    for (struct link *link = copy->all, *earlier; link; link = earlier) {
        earlier = link->earlier;
        g_free(link);
    }
}

static void copy_release(struct log_copy *copy)
{
    g_atomic_rc_box_release_full(copy, free_links);
}

void tail_cache_empty(struct tail_cache *cache)
{
    LOCKED(&cache->lock);
    g_clear_pointer(&cache->copy, copy_release);
}

/* A copy that starts at `first`: the cache's own, unless that is for later snapshots. */
static struct log_copy *copy_acquire(struct tail_cache *cache, uint64_t first)
{
    if (cache->copy && cache->copy->first < first)
        g_clear_pointer(&cache->copy, copy_release);
    if (cache->copy && cache->copy->first == first)
        return g_atomic_rc_box_acquire(cache->copy);

    struct log_copy *copy = g_atomic_rc_box_new0(struct log_copy);
    copy->first = first;
    if (!cache->copy)
        cache->copy = g_atomic_rc_box_acquire(copy);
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
    out->copy = copy_acquire(cache, out->mark.first);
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

/* An interval can be taken back and begun again, so it is the first end after `serial` that counts.
 */
static int64_t end_after(const struct tail *tail, const struct interval *interval, uint64_t serial)
{
    int64_t end = TIME_NEVER;
    size_t bit = top_bits(quick_hash(interval), FILTER_BITS);
    if (!(tail->copy->ended[bit / 8] & 1 << bit % 8))
        return end;
    for (const struct link *link = tail->copy->ends[end_bucket(interval)];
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
    return interval->end <= tail->mark.time && tail_end_of(tail, interval) == TIME_NEVER;
}

int tail_visit(const struct tail *tail, uint64_t scope, struct window window,
               enum endpoint endpoint, interval_visitor *visit, void *context)
{
    if (!tail->copy || window.last < tail->mark.time)
        return 0;
    bool all = scope == INDEX_ALL, begins = endpoint == ENDPOINT_BEGIN;
    const struct link *link = tail->copy->all;
    if (!all)
        link = tail->copy->by_scope[top_bits(scope, BUCKET_BITS)];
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
