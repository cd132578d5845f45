#include "runtime/subscription.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/generation.h"
#include "runtime/task.h"
#include "runtime/trouble.h"

struct pl_subscription {
    pl_list link;
    pl_handler handler;
    int reference;
    bool cancelled; /* it stays in the list, which a delivery may be walking, until the next one */
    char name[];
};

typedef struct subscribers {
    pl_resource resource;
    pl_list list;
} subscribers;

static void release_subscribers(pl_resource *resource)
{
    free(PL_CONTAINER(resource, subscribers, resource));
}

static subscribers *subscribers_of(const pl_version *version)
{
    pl_resource *found = pl_resources_find(&version->resources, release_subscribers);
    return found ? PL_CONTAINER(found, subscribers, resource) : NULL;
}

static subscribers *add_subscribers(pl_version *version)
{
    subscribers *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    added->resource.release = release_subscribers;
    pl_list_init(&added->list);
    pl_list_append(&version->resources, &added->resource.link);
    return added;
}

pl_subscription *pl_subscription_push(lua_State *L, const char *name, int index)
{
    pl_version *version = pl_version_check_open(L);
    subscribers *all = subscribers_of(version);
    if (!all && !(all = add_subscribers(version))) {
        luaL_error(L, "not enough memory");
        return NULL;
    }
    size_t size = strlen(name) + 1;
    pl_subscription *subscription = lua_newuserdatauv(L, sizeof *subscription + size, 0);
    subscription->cancelled = false;
    memcpy(subscription->name, name, size);
    pl_handler_init(L, index, &subscription->handler);
    lua_pushvalue(L, -1);
    subscription->reference = luaL_ref(L, LUA_REGISTRYINDEX);
    pl_list_append(&all->list, &subscription->link);
    return subscription;
}

void pl_subscription_cancel(pl_subscription *subscription)
{
    subscription->cancelled = true;
}

static void forget(lua_State *L, pl_subscription *subscription)
{
    pl_list_remove(&subscription->link);
    pl_handler_release(L, &subscription->handler);
    luaL_unref(L, LUA_REGISTRYINDEX, subscription->reference);
}

static int push_call(lua_State *L, void *context)
{
    const pl_delivery *delivery = context;
    pl_handler_push(L, delivery->handler);
    lua_pushlstring(L, delivery->data, delivery->size);
    return 1;
}

static void call_done(void *context, pl_task_end end, const char *message)
{
    (void)end;
    (void)message;
    pl_delivery *delivery = context;
    if (--delivery->waiting == 0 && delivery->settled)
        delivery->settled(delivery);
}

static void call(pl_version *version, const pl_handler *handler, pl_delivery *delivery)
{
    if (pl_trouble_resting_until(version, handler->place.text))
        return;
    delivery->handler = handler;
    delivery->waiting++;
    pl_task_run(version, &(pl_task_plan){.place = handler->place.text,
                                         .is_handler = true,
                                         .push = push_call,
                                         .done = call_done,
                                         .context = delivery});
}

/* Stops at what was last when it began: a subscription made meanwhile is for later events. */
static void deliver_to(pl_version *version, pl_list *subscriptions, pl_delivery *delivery)
{
    const pl_list *last = subscriptions->previous;
    pl_list_each (node, subscriptions) {
        pl_subscription *each = PL_CONTAINER(node, pl_subscription, link);
        if (each->cancelled)
            forget(version->L, each);
        else if (strcmp(each->name, delivery->name) == 0)
            call(version, &each->handler, delivery);
        if (node == last)
            return;
    }
}

void pl_subscriptions_deliver(pl_host *host, pl_delivery *delivery)
{
    delivery->waiting++; /* so that handlers that end at once do not settle it */
    pl_list_each (node, &host->current->versions) {
        pl_version *version = PL_CONTAINER(node, pl_version, link);
        subscribers *all = subscribers_of(version);
        if (all)
            deliver_to(version, &all->list, delivery);
    }
    delivery->waiting--;
}
