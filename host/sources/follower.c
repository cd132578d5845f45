/* Calls a handler for a source's records: many from one task, since a task for each would cost as
 * much as a typical handler does. */
#include "sources/follower.h"

#include <lauxlib.h>

#include "runtime/trouble.h"

#define LONGEST_BATCH (2 * PL_TICKS_PER_MILLISECOND)

static void schedule(pl_follower *follower)
{
    pl_timers *timers = &follower->version->host->timers;
    if (!follower->delivering && !pl_timer_is_running(&follower->timer))
        pl_timer_start(timers, &follower->timer, pl_timers_now(timers));
}

static void set_lag(pl_follower *follower, uint64_t lag)
{
    follower->version->script->stats[PL_STAT_LAG_BYTES] += lag - follower->lag;
    follower->lag = lag;
}

static void report(pl_follower *follower)
{
    pl_source *source = follower->source;
    set_lag(follower, source->kind->lag(source));
    follower->version->script->stats[source->kind->dropped_stat] += source->dropped;
    source->dropped = 0;
}

void pl_source_announce(pl_source *source)
{
    pl_follower *follower = pl_source_follower(source);
    if (!follower)
        return;
    report(follower);
    schedule(follower);
}

static int end_batch(lua_State *L, int status, lua_KContext context)
{
    (void)L;
    (void)status;
    (void)context;
    return 0;
}

/* A record is taken before its call, so a call that raises or is cancelled is never repeated. Such
 * a call, or one that waits, ends the batch, and the next batch goes on from there. */
static int run_batch(lua_State *L)
{
    pl_follower *follower = lua_touserdata(L, 1);
    uint64_t *stats = follower->version->script->stats;
    uint64_t end = pl_clock_now() + LONGEST_BATCH;
    pl_handler_push(L, &follower->handler);
    for (bool first = true; follower->source && (first || pl_clock_now() < end);) {
        pl_source *source = follower->source;
        pl_source_record record;
        pl_take took = source->kind->take(source, &record);
        follower->drained = took == PL_TAKE_NOTHING;
        if (took != PL_TAKE_RECORD)
            break;
        stats[source->kind->taken_stat]++;
        lua_pushvalue(L, 2);
        lua_pushlstring(L, record.bytes, record.size);
        if (record.path && follower->source) /* a finalizer may have cancelled it just now */
            lua_pushstring(L, record.path);
        lua_callk(L, lua_gettop(L) - 3, 0, 0, end_batch);
        if (first) /* limits count against a handler only if it hits them twice in a row */
            pl_trouble_note(follower->version, follower->handler.place.text, PL_TASK_RETURNED, "");
        first = false;
    }
    return 0;
}

static int push_batch(lua_State *L, void *follower)
{
    lua_pushcfunction(L, run_batch);
    lua_pushlightuserdata(L, follower);
    return 1;
}

static void unpin(pl_follower *follower)
{
    lua_State *L = follower->version->L;
    pl_handler_release(L, &follower->handler);
    luaL_unref(L, LUA_REGISTRYINDEX, follower->reference);
}

static void batch_done(void *context, pl_task_end end, const char *message)
{
    (void)message;
    pl_follower *follower = context;
    follower->delivering = false;
    if (!follower->source) {
        unpin(follower);
        return;
    }
    report(follower);
    if (end != PL_TASK_CANCELLED && !follower->drained)
        schedule(follower);
}

static bool deliver(pl_follower *follower)
{
    pl_version *version = follower->version;
    const char *place = follower->handler.place.text;
    uint64_t resting_until = pl_trouble_resting_until(version, place);
    if (resting_until) {
        pl_timer_start(&version->host->timers, &follower->timer, resting_until);
        return false;
    }
    pl_timer_stop(&version->host->timers, &follower->timer);
    follower->delivering = true;
    follower->drained = false;
    pl_task_run(version, &(pl_task_plan){.place = place,
                                         .is_handler = true,
                                         .push = push_batch,
                                         .done = batch_done,
                                         .context = follower});
    return true;
}

static void on_timer(pl_timer *timer)
{
    deliver(PL_CONTAINER(timer, pl_follower, timer));
}

bool pl_source_step(pl_source *source)
{
    pl_follower *follower = pl_source_follower(source);
    return follower && pl_timer_is_running(&follower->timer) && deliver(follower);
}

void pl_follower_cancel(pl_follower *follower)
{
    if (!follower->source)
        return;
    pl_timer_stop(&follower->version->host->timers, &follower->timer);
    pl_list_remove(&follower->resource.link);
    set_lag(follower, 0);
    pl_source_leave(follower);
    if (!follower->delivering)
        unpin(follower);
}

static void release_follower(pl_resource *resource)
{
    pl_follower_cancel(PL_CONTAINER(resource, pl_follower, resource));
}

int pl_follower_push(lua_State *L, int handler, const pl_source_kind *kind, const char *key,
                     bool from_start, pl_error *err)
{
    pl_version *version = pl_version_check_open(L);
    pl_follower *follower = lua_newuserdatauv(L, sizeof *follower, 0);
    *follower = (pl_follower){.resource.release = release_follower,
                              .version = version,
                              .timer.fire = on_timer,
                              .late = version->phase != PL_PHASE_LOADING};
    if (version->phase == PL_PHASE_ENDING)
        luaL_error(L, "cannot follow %s while the script is being unloaded", key);
    pl_handler_init(L, handler, &follower->handler);
    lua_pushvalue(L, -1);
    follower->reference = luaL_ref(L, LUA_REGISTRYINDEX);
    int rc = pl_source_join(follower, kind, key, from_start, err);
    if (rc < 0) {
        unpin(follower);
        return rc;
    }
    pl_list_append(&version->resources, &follower->resource.link);
    schedule(follower);
    return 0;
}
