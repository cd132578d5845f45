#include "runtime/task.h"

#include <lauxlib.h>
#include <stdio.h>

#include "runtime/failure.h"
#include "runtime/trouble.h"

/* A userdata, so that tasks count toward the memory limit. Its user value is the thread. */
struct pl_task {
    pl_list link;
    pl_version *version;
    lua_State *thread;
    int reference;
    pl_task_plan plan;
    pl_place place;
    pl_timer timer;
    bool waiting;
};

static int take_results(lua_State *L, int status, lua_KContext unused)
{
    (void)status;
    (void)unused;
    const pl_task_plan *plan = &pl_version_of(L)->host->running_task->plan;
    if (plan->take)
        plan->take(L, plan->context);
    return 0;
}

static int call_function(lua_State *L)
{
    const pl_task_plan *plan = &pl_version_of(L)->host->running_task->plan;
    lua_callk(L, plan->push(L, plan->context), LUA_MULTRET, 0, take_results);
    return take_results(L, LUA_OK, 0);
}

static void report(pl_version *version, const pl_task_plan *plan, pl_task_end end,
                   const char *message)
{
    if (plan->is_handler)
        pl_trouble_note(version, plan->place, end, message);
    if (plan->done)
        plan->done(plan->context, end, message);
}

static void collect_garbage(lua_State *L, void *unused)
{
    (void)unused;
    lua_gc(L, LUA_GCCOLLECT);
}

/* A thread that returned can run again, which saves making one for each call. */
static void finish(pl_task *task, pl_task_end end, const char *message)
{
    pl_version *version = task->version;
    pl_place place = task->place;
    pl_task_plan plan = task->plan;
    plan.place = place.text;
    task->waiting = false;
    pl_timer_stop(&version->host->timers, &task->timer);
    pl_list_remove(&task->link);
    if (end == PL_TASK_RETURNED && !version->spare_task)
        version->spare_task = task;
    else
        luaL_unref(version->L, LUA_REGISTRYINDEX, task->reference);
    if (end == PL_TASK_OVER_LIMIT) /* returns the memory, and closes what could not be closed */
        pl_version_call(version, collect_garbage, NULL, NULL);
    report(version, &plan, end, message);
}

static void make_room(pl_version *version)
{
    size_t limit = version->host->options.memory_limit;
    size_t with_room = (version->memory < limit ? version->memory : limit) + limit / 8;
    if (with_room > version->memory_limit)
        version->memory_limit = with_room;
}

static void step(pl_task *task)
{
    pl_version *version = task->version;
    pl_host *host = version->host;
    task->waiting = false;
    pl_timer_stop(&host->timers, &task->timer);
    pl_version_enter(version, task->place.text);
    if (task->plan.has_room)
        make_room(version);
    host->running_task = task;
    int results;
    int status = pl_guard_resume(&host->guard, task->thread, NULL, 0, &results);
    bool expired = pl_guard_expired(&host->guard);
    bool waits = status == LUA_YIELD && task->waiting;
    pl_task_end end = PL_TASK_RETURNED;
    pl_error failure;
    *failure.message = '\0';
    if (expired || (status != LUA_OK && !waits)) {
        task->waiting = waits = false;
        pl_failure_describe(version, task->thread, task->place.text, &failure);
        pl_guard_close_thread(&host->guard, task->thread);
        end = pl_guard_expired(&host->guard) || status == LUA_ERRMEM ? PL_TASK_OVER_LIMIT
                                                                     : PL_TASK_RAISED;
    }
    host->running_task = NULL;
    pl_version_leave(version);
    if (!waits)
        finish(task, end, failure.message);
}

static void on_timer(pl_timer *timer)
{
    step(PL_CONTAINER(timer, pl_task, timer));
}

static void make_spare_task(lua_State *L, void *context)
{
    pl_version *version = context;
    pl_task *task = lua_newuserdatauv(L, sizeof *task, 1);
    *task = (pl_task){.version = version, .thread = lua_newthread(L), .timer.fire = on_timer};
    pl_thread_marks_of(task->thread)->host_owned = true;
    lua_setiuservalue(L, -2, 1);
    task->reference = luaL_ref(L, LUA_REGISTRYINDEX);
    version->spare_task = task;
}

void pl_task_run(pl_version *version, const pl_task_plan *plan)
{
    pl_error err;
    if (!version->spare_task && pl_version_call(version, make_spare_task, version, &err) < 0) {
        report(version, plan, PL_TASK_RAISED, err.message);
        return;
    }
    pl_task *task = version->spare_task;
    version->spare_task = NULL;
    task->plan = *plan;
    pl_place_set(&task->place, plan->place, 0);
    pl_list_append(&version->tasks, &task->link);
    lua_pushcfunction(task->thread, call_function);
    step(task);
}

static void cancel(pl_task *task)
{
    pl_version *version = task->version;
    pl_host *host = version->host;
    task->waiting = false;
    pl_version_enter(version, task->place.text);
    host->running_task = task;
    if (pl_guard_close_thread(&host->guard, task->thread) != LUA_OK) {
        pl_error failure;
        pl_failure_describe(version, task->thread, task->place.text, &failure);
        pl_trouble_note(version, task->place.text, PL_TASK_RAISED, failure.message);
    }
    host->running_task = NULL;
    pl_version_leave(version);
    finish(task, PL_TASK_CANCELLED, "cancelled: the script was reloaded or stopped");
}

void pl_tasks_cancel(pl_version *version)
{
    for (pl_list *node; (node = pl_list_pop(&version->tasks));)
        cancel(PL_CONTAINER(node, pl_task, link));
}

pl_task *pl_task_check_can_wait(lua_State *L, const char *call)
{
    const pl_version *version = pl_version_of(L);
    pl_task *task = version->host->running_task;
    if (version->phase == PL_PHASE_LOADING)
        luaL_error(L, "%s cannot wait at the top level: call it in a handler or under perf.spawn",
                   call);
    if (version->phase != PL_PHASE_RUNNING)
        luaL_error(L, "%s cannot wait while the script is being unloaded", call);
    if (!task || task->thread != L)
        luaL_error(L, "%s cannot wait in the script's own coroutine: use perf.spawn", call);
    if (!lua_isyieldable(L))
        luaL_error(L, "%s cannot wait inside a call from C, such as require, sort or gsub", call);
    return task;
}

int pl_task_wait(lua_State *L, pl_task *task, uint64_t timeout, lua_KFunction finish_call,
                 lua_KContext context)
{
    pl_timers *timers = &task->version->host->timers;
    task->waiting = true;
    pl_timer_start(timers, &task->timer, pl_timers_now(timers) + timeout);
    return lua_yieldk(L, 0, context, finish_call);
}

void pl_task_wake(pl_task *task)
{
    pl_host *host = task->version->host;
    if (!task->waiting)
        return;
    if (host->guard.depth || task->version->phase != PL_PHASE_RUNNING)
        pl_timer_start(&host->timers, &task->timer, pl_timers_now(&host->timers));
    else
        step(task);
}

void pl_task_run_finalizer(lua_State *L)
{
    pl_version *version = pl_version_of(L);
    pl_guard *guard = &version->host->guard;
    bool expired_before = pl_guard_expired(guard);
    lua_State *thread = lua_newthread(L);
    lua_insert(L, -3);
    lua_xmove(L, thread, 2);
    size_t limit = version->memory_limit; /* there is none while the host is at work */
    pl_version_enter(version, version->path);
    int results;
    int status = pl_guard_resume(guard, thread, L, 1, &results);
    /* A task that runs out of time in here reports that itself. */
    bool reported = pl_guard_expired(guard) && (expired_before || version->host->running_task);
    if (status != LUA_OK && !reported) {
        pl_error failure;
        pl_failure_describe(version, thread, version->path, &failure);
        pl_trouble_note(version, "__gc", PL_TASK_RAISED, failure.message);
    }
    pl_guard_close_thread(guard, thread);
    pl_version_leave(version);
    version->memory_limit = limit;
    lua_pop(L, 1);
}

void pl_handler_init(lua_State *L, int index, pl_handler *handler)
{
    luaL_checktype(L, index, LUA_TFUNCTION);
    lua_Debug definition;
    lua_pushvalue(L, index);
    lua_getinfo(L, ">S", &definition);
    pl_place_set(&handler->place, definition.short_src, definition.linedefined);
    lua_pushvalue(L, index);
    handler->reference = luaL_ref(L, LUA_REGISTRYINDEX);
}

void pl_handler_release(lua_State *L, pl_handler *handler)
{
    luaL_unref(L, LUA_REGISTRYINDEX, handler->reference);
    handler->reference = LUA_NOREF;
}

void pl_handler_push(lua_State *L, const pl_handler *handler)
{
    lua_rawgeti(L, LUA_REGISTRYINDEX, handler->reference);
}
