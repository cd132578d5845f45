#include "sources/errand.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

enum {
    MOST_IDLE_THREADS = 4
};

/* The last to leave frees it: the host, or a thread that came back long after. */
typedef struct pl_errand_pool {
    pl_resource resource;
    uv_async_t finished;

    pthread_mutex_t lock; /* guards the rest, and the private fields of the errands */
    pthread_cond_t work;
    pl_list held;     /* too many with their key are under way */
    pl_list admitted; /* running, and after those the ones that wait for a thread */
    pl_list done;
    size_t threads, free_threads, unclaimed;
    bool ending, host_gone;
} pl_errand_pool;

static void unlock_and_leave(pl_errand_pool *pool)
{
    bool last = pool->host_gone && !pool->threads;
    pthread_mutex_unlock(&pool->lock);
    if (!last)
        return;
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->work);
    free(pool);
}

static bool share_key(const pl_errand *a, const pl_errand *b)
{
    return a->key && b->key && strcmp(a->key, b->key) == 0;
}

/* The mount may have been replaced under the hung threads, so one more may try each time that the
 * hang has doubled in length. That comes to some thirty threads in a year. */
static bool may_admit(const pl_errand_pool *pool, const pl_errand *errand)
{
    size_t count = 0;
    uint64_t oldest = 0;
    uint64_t newest = 0;
    pl_list_each (node, &pool->admitted) {
        const pl_errand *other = PL_CONTAINER(node, pl_errand, link);
        if (!share_key(errand, other))
            continue;
        newest = other->began;
        if (count++ == 0)
            oldest = newest;
    }
    return count < PL_ERRAND_THREADS_PER_KEY ||
           pl_clock_now() - newest > newest - oldest + PL_TICKS_PER_SECOND;
}

static void admit(pl_errand_pool *pool, pl_errand *errand)
{
    errand->admitted = true;
    errand->began = pl_clock_now();
    pl_list_append(&pool->admitted, &errand->link);
    pool->unclaimed++;
}

static void admit_successor(pl_errand_pool *pool, const pl_errand *leaver)
{
    pl_list_each (node, &pool->held) {
        pl_errand *errand = PL_CONTAINER(node, pl_errand, link);
        if (share_key(errand, leaver)) {
            pl_list_remove(node);
            admit(pool, errand);
            return;
        }
    }
}

static pl_errand *claim(pl_errand_pool *pool)
{
    while (!pool->unclaimed) {
        if (pool->ending || pool->free_threads > MOST_IDLE_THREADS)
            return NULL;
        pthread_cond_wait(&pool->work, &pool->lock);
    }
    pl_list *node = pool->admitted.next;
    while (PL_CONTAINER(node, pl_errand, link)->running)
        node = node->next;
    pool->unclaimed--;
    return PL_CONTAINER(node, pl_errand, link);
}

static void run_unlocked(pl_errand_pool *pool, pl_errand *errand)
{
    errand->running = true;
    pool->free_threads--;
    pthread_mutex_unlock(&pool->lock);
    errand->run(errand);
    pthread_mutex_lock(&pool->lock);
    pool->free_threads++;
    errand->running = errand->admitted = false;
    pl_list_remove(&errand->link);
}

static void *serve(void *argument)
{
    pl_errand_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    for (pl_errand *errand; (errand = claim(pool));) {
        run_unlocked(pool, errand);
        admit_successor(pool, errand);
        if (errand->closed) {
            errand->destroy(errand);
        } else {
            pl_list_append(&pool->done, &errand->link);
            uv_async_send(&pool->finished);
        }
    }
    pool->free_threads--;
    pool->threads--;
    unlock_and_leave(pool);
    return NULL;
}

static int find_thread(pl_errand_pool *pool)
{
    if (pool->free_threads >= pool->unclaimed) {
        pthread_cond_signal(&pool->work);
        return 0;
    }
    if (pool->threads == PL_MOST_ERRAND_THREADS)
        return 0;
    pthread_t thread;
    int rc = pl_thread_start(&thread, "perflua-errand", serve, pool);
    if (rc < 0)
        return pool->threads ? 0 : rc;
    pthread_detach(thread);
    pool->threads++;
    pool->free_threads++;
    return 0;
}

/* Those that finish meanwhile wait for the loop's next turn. */
static void on_finished(uv_async_t *finished)
{
    pl_errand_pool *pool = finished->data;
    pl_list batch;
    pthread_mutex_lock(&pool->lock);
    pl_list_insert_after(&pool->done, &batch);
    pl_list_remove(&pool->done);
    pthread_mutex_unlock(&pool->lock);
    for (pl_list *node; (node = pl_list_pop(&batch));) {
        pl_errand *errand = PL_CONTAINER(node, pl_errand, link);
        errand->done(errand);
    }
}

static void on_closed(uv_handle_t *finished)
{
    pl_errand_pool *pool = finished->data;
    pthread_mutex_lock(&pool->lock);
    pool->host_gone = true;
    unlock_and_leave(pool);
}

static void release_pool(pl_resource *resource)
{
    pl_errand_pool *pool = PL_CONTAINER(resource, pl_errand_pool, resource);
    pthread_mutex_lock(&pool->lock);
    pool->ending = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->lock);
    uv_close((uv_handle_t *)&pool->finished, on_closed);
}

static pl_errand_pool *pool_of(pl_host *host)
{
    pl_resource *found = pl_resources_find(&host->resources, release_pool);
    if (found)
        return PL_CONTAINER(found, pl_errand_pool, resource);
    pl_errand_pool *pool = calloc(1, sizeof *pool);
    if (!pool || uv_async_init(&host->loop, &pool->finished, on_finished) < 0) {
        free(pool);
        return NULL;
    }
    pool->finished.data = pool;
    pool->resource.release = release_pool;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work, NULL);
    pl_list_init(&pool->held);
    pl_list_init(&pool->admitted);
    pl_list_init(&pool->done);
    pl_list_append(&host->resources, &pool->resource.link);
    return pool;
}

static void withdraw(pl_errand_pool *pool, pl_errand *errand)
{
    pl_list_remove(&errand->link);
    if (!errand->admitted)
        return;
    pool->unclaimed--;
    admit_successor(pool, errand);
}

int pl_errand_start(pl_host *host, pl_errand *errand, pl_error *err)
{
    pl_errand_pool *pool = errand->pool = pool_of(host);
    if (!pool)
        return pl_fail(err, -ENOMEM, "out of memory");
    int rc = 0;
    pthread_mutex_lock(&pool->lock);
    if (may_admit(pool, errand)) {
        admit(pool, errand);
        rc = find_thread(pool);
    } else {
        pl_list_append(&pool->held, &errand->link);
    }
    if (rc < 0)
        withdraw(pool, errand);
    pthread_mutex_unlock(&pool->lock);
    return rc < 0 ? pl_fail_system(err, rc, "cannot start a thread") : 0;
}

void pl_errand_close(pl_errand *errand)
{
    pl_errand_pool *pool = errand->pool;
    pthread_mutex_lock(&pool->lock);
    bool running = errand->running;
    errand->closed = true;
    if (!running)
        withdraw(pool, errand);
    pthread_mutex_unlock(&pool->lock);
    if (!running)
        errand->destroy(errand);
}
