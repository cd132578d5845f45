/* Work outside the host that one task waits for. */
#ifndef PL_SOURCES_CALL_H
#define PL_SOURCES_CALL_H

#include <stdbool.h>

#include "base/error.h"

/* A function that starts a call never finishes it before returning. Whoever started it sets `task`,
 * and closes it exactly once, finished or not: that ends the work and frees the call. */
typedef struct pl_call {
    void (*close)(struct pl_call *call);
    struct pl_task *task;
    char subject[256]; /* what messages call it: a path, a command, an address */
    bool finished;
    int rc;
    pl_error err;
} pl_call;

void pl_call_init(pl_call *call, void (*close)(pl_call *), const char *subject);

/* Wakes the task, which may close the call before this returns. Fill in `err` first if rc < 0. */
void pl_call_finish(pl_call *call, int rc);

#endif
