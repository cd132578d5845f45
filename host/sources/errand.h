/* Runs calls that may block for ever, such as a read from a dead mount, on threads that nothing
 * waits for. Each gets a thread at once, so those that hang hold up no other. */
#ifndef PL_SOURCES_ERRAND_H
#define PL_SOURCES_ERRAND_H

#include "runtime/host_impl.h"

enum {
    PL_MOST_ERRAND_THREADS = 1024,
    PL_ERRAND_THREADS_PER_KEY = 4,
};

typedef struct pl_errand {
    void (*run)(struct pl_errand *errand);     /* on its thread */
    void (*done)(struct pl_errand *errand);    /* afterwards on the loop, unless it was closed */
    void (*destroy)(struct pl_errand *errand); /* after pl_errand_close, on either thread */

    /* Errands with the same key (borrowed; may be NULL) are likely to hang together, and queue for
     * a few threads: a timer that asks about a dead mount again and again cannot use up the rest.
     */
    const char *key;

    /* Private. */
    pl_list link;
    struct pl_errand_pool *pool;
    uint64_t began;
    bool admitted, running, closed;
} pl_errand;

/* Fill in the public fields of a zeroed errand first. If this fails, no function will be called. */
int pl_errand_start(pl_host *host, pl_errand *errand, pl_error *err);

/* Gives up a started errand, done or not, without waiting. Close each before the host. */
void pl_errand_close(pl_errand *errand);

#endif
