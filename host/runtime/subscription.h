/* Scripts' handlers for the events of a program that embeds the host. They end with their version,
 * and a reload swaps all of them between two events. */
#ifndef PL_RUNTIME_SUBSCRIPTION_H
#define PL_RUNTIME_SUBSCRIPTION_H

#include "runtime/task.h"

typedef struct pl_subscription pl_subscription;

/* Pushes a userdata that has the function at `index` called for each event called `name`. */
pl_subscription *pl_subscription_push(lua_State *L, const char *name, int index);
void pl_subscription_cancel(pl_subscription *subscription);

/* Must stay in place while `waiting` is not 0. */
typedef struct pl_delivery {
    const char *name, *data; /* needed only during pl_subscriptions_deliver */
    size_t size;
    unsigned waiting;                              /* handlers that have not ended */
    void (*settled)(struct pl_delivery *delivery); /* optional: the last of those ended later on */
    const pl_handler *handler;                     /* private */
} pl_delivery;

/* Runs each handler of the event until it ends or first waits. Not from within Lua. */
void pl_subscriptions_deliver(pl_host *host, pl_delivery *delivery);

#endif
