#include "fs/loop.h"

#include "lib/log.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    WORKERS_MAX = 24,
    QUEUE_MAX = 1 << 16, /* more requests than the kernel's queue holds at once */
    PAUSE_MICROSECONDS = 20,
    SENDER_SLOTS = 1024,
};

static const int64_t POLL_TIME = 60000;
static const int64_t LOAD_CHECK_INTERVAL = SECOND / 100;

struct worker {
    struct loop *loop;
    pthread_t thread;
    bool leading;
    atomic_uint releases; /* odd while it is answering a RELEASE */
};

/* A thread, and its last request that it had to wait for. */
struct sender {
    uint32_t thread;
    uint64_t request;
};

struct loop {
    struct fuse_session *session;
    int ended;
    atomic_bool stopping;
    atomic_uint turns;  /* grows whenever the leader holds no request */
    atomic_bool asleep; /* the leader holds no request, and waits for one */

    _Atomic uint64_t taken;   /* requests so far, which numbers them */
    _Atomic uint64_t drained; /* all that was queued when this one was taken has been taken too */

    /* These belong to the leader. */
    int load_file;
    long cores;
    int64_t load_checked;
    unsigned crowding;
    struct sender senders[SENDER_SLOTS];

    pthread_mutex_t lock;
    pthread_cond_t lead_is_free;
    bool led;                 /* under `lock` */
    unsigned idle;            /* under `lock` */
    atomic_uint worker_count; /* grows under `lock` */
    struct worker workers[WORKERS_MAX];
};

static _Thread_local struct worker *self;

static void *work(void *context);

/* Needs the lock. */
static bool add_worker(struct loop *loop)
{
    if (loop->worker_count == WORKERS_MAX || loop->stopping)
        return false;
    struct worker *worker = &loop->workers[loop->worker_count];
    worker->loop = loop;
    if (pthread_create(&worker->thread, NULL, work, worker) != 0)
        return false;
    loop->worker_count++;
    return true;
}

static void hand_over_lead(void *context)
{
    struct worker *worker = context;
    struct loop *loop = worker->loop;
    if (!worker->leading)
        return;
    pthread_mutex_lock(&loop->lock);
    if (loop->idle > 0 || add_worker(loop))
        worker->leading = loop->led = false;
    pthread_mutex_unlock(&loop->lock);
    pthread_cond_signal(&loop->lead_is_free);
}

static bool take_lead(struct worker *worker)
{
    struct loop *loop = worker->loop;
    LOCKED(&loop->lock);
    loop->idle++;
    while (loop->led && !loop->stopping)
        pthread_cond_wait(&loop->lead_is_free, &loop->lock);
    loop->idle--;
    loop->led = worker->leading = true;
    return !loop->stopping;
}

static void end_loop(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    loop->stopping = true;
    pthread_cond_broadcast(&loop->lead_is_free);
    pthread_mutex_unlock(&loop->lock);
    eventfd_write(loop->ended, 1);
}

/* Polling pays only while it takes no core from anyone. One crowded moment does not end it. */
static bool core_is_free(struct loop *loop, int64_t now)
{
    enum {
        CROWDING_MAX = 4
    };
    if (now - loop->load_checked > LOAD_CHECK_INTERVAL) {
        char text[128] = "";
        bool known = pread(loop->load_file, text, sizeof text - 1, 0) > 0;
        char *slash = strchr(text, '/'); /* 0.10 0.20 0.30 RUNNING/THREADS PID */
        char *running = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
        if (known && running && strtol(running, NULL, 10) <= loop->cores)
            loop->crowding -= loop->crowding > 0;
        else
            loop->crowding += loop->crowding < CROWDING_MAX;
        loop->load_checked = now;
    }
    return loop->cores > 1 && loop->crowding <= CROWDING_MAX / 2;
}

static void sleep_until_request(struct loop *loop)
{
    struct pollfd files[] = {{fuse_session_fd(loop->session), POLLIN}, {loop->ended, POLLIN}};
    loop->asleep = true;
    poll(files, G_N_ELEMENTS(files), -1);
    loop->asleep = false;
}

/* Returns false once there will be no more. */
static bool receive(struct loop *loop, struct fuse_buf *request)
{
    int64_t now = clock_steady();
    int64_t poll_until = core_is_free(loop, now) ? now + POLL_TIME : now;
    while (!loop->stopping) {
        loop->turns++;
        if (clock_steady() >= poll_until)
            sleep_until_request(loop);
        int size = fuse_session_receive_buf(loop->session, request);
        if (size > 0)
            return true;
        if (size == -EAGAIN || size == -EINTR)
            continue;
        if (size < 0)
            log_line(LOG_ERR, "cannot read the kernel's requests: %s", strerror(-size));
        end_loop(loop);
    }
    return false;
}

/*
 * A busy mount's queue is never empty. But it keeps its order, and a thread's request joined it
 * only after the reply to the last one that the thread waited for.
 */
static void count_request(struct loop *loop, const struct fuse_in_header *header)
{
    uint64_t number = ++loop->taken;
    if (!header->pid || header->opcode == FUSE_READ || header->opcode == FUSE_RELEASE ||
        header->opcode == FUSE_RELEASEDIR)
        return;
    struct sender *sender = &loop->senders[header->pid % SENDER_SLOTS];
    if (sender->thread == header->pid && sender->request > loop->drained)
        loop->drained = sender->request;
    *sender = (struct sender){header->pid, number};
}

static void answer(struct worker *worker, const struct fuse_buf *request)
{
    const struct fuse_in_header *header = request->mem;
    bool is_release = header->opcode == FUSE_RELEASE;
    count_request(worker->loop, header);
    worker->releases += is_release;
    failure_clear();
    fuse_session_process_buf(worker->loop->session, request);
    worker->releases += is_release;
}

static void *work(void *context)
{
    struct worker *worker = self = context;
    struct fuse_buf request = {0};
    pthread_setname_np(pthread_self(), "pastfs-serve");
    on_delay(hand_over_lead, worker);
    while ((worker->leading || take_lead(worker)) && receive(worker->loop, &request))
        answer(worker, &request);
    free(request.mem);
    return NULL;
}

static long usable_cores(void)
{
    cpu_set_t allowed;
    bool confined = sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) == 1;
    return confined ? 1 : sysconf(_SC_NPROCESSORS_ONLN);
}

int loop_start(struct fuse_session *session, struct loop **out)
{
    int device = fuse_session_fd(session);
    int ended = eventfd(0, EFD_CLOEXEC);
    if (ended < 0 || fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK) != 0)
        return fail_errno("cannot serve the mount");

    struct loop *loop = *out = g_new(struct loop, 1);
    *loop = (struct loop){
        .session = session,
        .ended = ended,
        .load_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
        .cores = usable_cores(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .lead_is_free = PTHREAD_COND_INITIALIZER,
    };
    LOCKED(&loop->lock);
    return add_worker(loop) ? 0 : fail(-EAGAIN, "cannot start a thread to serve the mount");
}

void loop_stop(struct loop *loop)
{
    end_loop(loop);
    for (unsigned i = 0; i < loop->worker_count; i++)
        pthread_join(loop->workers[i].thread, NULL);
    fd_cleanup(&loop->load_file);
    close(loop->ended);
    g_free(loop);
}

int loop_ended_fd(const struct loop *loop)
{
    return loop->ended;
}

static bool is_leader(void)
{
    return self && self->leading;
}

/* Waits until each request that the kernel holds now has been begun, in a worker's `releases`. */
static void wait_for_queue(struct loop *loop)
{
    struct pollfd device = {fuse_session_fd(loop->session), POLLIN};
    uint64_t taken = loop->taken;
    while (!loop->stopping && loop->drained <= taken && loop->taken - taken < QUEUE_MAX &&
           poll(&device, 1, 0) > 0) {
        expect_delay();
        if (is_leader()) /* no other thread is free to take them */
            return;
        usleep(PAUSE_MICROSECONDS);
    }

    unsigned turns = loop->turns;
    while (!loop->stopping && !is_leader() && !loop->asleep && loop->turns == turns)
        usleep(PAUSE_MICROSECONDS);
}

void loop_settle(struct loop *loop)
{
    /* A worker waits too: a close may have returned since its own request was queued. */
    wait_for_queue(loop);
    for (unsigned i = 0; i < loop->worker_count; i++) {
        const atomic_uint *releases = &loop->workers[i].releases;
        for (unsigned seen = *releases; seen % 2 == 1 && *releases == seen;) {
            expect_delay();
            usleep(PAUSE_MICROSECONDS);
        }
    }
}
