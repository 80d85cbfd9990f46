/* Opening the index, and the save path: one key in the log for each endpoint. */
#include "index/internal.h"

static void follow_mark(struct index *index, const struct mark *mark)
{
    index->first_serial = mark->first;
    index->folded_time = mark->time;
}

int index_open(struct db *db, struct index **out)
{
    /* Damage is left for readers to report, so that the index can still be rebuilt. */
    struct mark mark;
    if (mark_get(db, NULL, &mark) != 0)
        failure_clear();
    uint64_t last;
    AUTO(db_cursor) log = updates_cursor(db, NULL);
    if (updates_last(log, &last) != 0) {
        failure_clear();
        last = (uint64_t)clock_now(); /* above any serial, as events come slower than nanoseconds */
    }

    struct index *index = *out = g_new0(struct index, 1);
    index->db = db;
    index->next_serial = MAX(last + 1, mark.first);
    follow_mark(index, &mark);
    pthread_mutex_init(&index->tails.lock, NULL);
    pthread_mutex_init(&index->editing, NULL);
    return 0;
}

void index_close(struct index *index)
{
    tail_cache_empty(&index->tails);
    pthread_mutex_destroy(&index->tails.lock);
    pthread_mutex_destroy(&index->editing);
    g_free(index);
}

int index_write_mark(struct index *index, struct db_batch *batch, const struct mark *mark)
{
    mark_put(batch, mark);
    TRY(db_write(batch));
    if (mark->first != index->first_serial)
        tail_cache_empty(&index->tails);
    follow_mark(index, mark);
    return 0;
}

static void log_endpoint(struct index *index, struct db_batch *batch,
                         const struct interval *interval, int64_t end)
{
    struct event event = {index->next_serial++, *interval};
    event.interval.end = end;
    g_assert(interval->scope != INDEX_ALL && interval->name.size <= INTERVAL_NAME_MAX);
    g_assert(event_time(&event) >= index->folded_time);
    updates_put(batch, &event);
}

void index_begin(struct index *index, struct db_batch *batch, const struct interval *interval)
{
    log_endpoint(index, batch, interval, TIME_NEVER);
}

void index_end(struct index *index, struct db_batch *batch, const struct interval *interval)
{
    g_assert(interval->begin < interval->end && interval->end != TIME_NEVER);
    log_endpoint(index, batch, interval, interval->end);
}

void index_retract(struct index *index, struct db_batch *batch, const struct interval *interval)
{
    log_endpoint(index, batch, interval, interval->begin);
}

bool index_wants_fold(struct index *index)
{
    uint64_t first = index->first_serial;
    return index->next_serial - first >= FOLD_EVENTS;
}
