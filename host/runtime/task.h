/* A task is one call of a script's function, in a coroutine of the host's, so that it can wait.
 * Tasks never nest: whatever Lua starts or wakes runs after it has paused. */
#ifndef PL_RUNTIME_TASK_H
#define PL_RUNTIME_TASK_H

#include "runtime/version.h"

typedef struct pl_task pl_task;

typedef enum pl_task_end {
    PL_TASK_RETURNED,
    PL_TASK_RAISED,
    PL_TASK_OVER_LIMIT,
    PL_TASK_CANCELLED, /* its version ended while it waited */
} pl_task_end;

typedef struct pl_task_plan {
    const char *place; /* of the function, for messages; copied */
    bool is_handler;   /* its errors are logged and counted, and limits make it back off */
    bool has_room;     /* it runs even in a script that has filled its memory */

    /* These two run inside the coroutine, and may raise. `push` leaves the function and its
     * arguments on the stack and returns the number of arguments; `take` finds the results there.
     */
    int (*push)(lua_State *L, void *context);
    void (*take)(lua_State *L, void *context);

    /* Runs exactly once, outside Lua, perhaps before pl_task_run returns. Unless the task returned,
     * `message` has the place, the cause and a traceback. It and `take` may be NULL. */
    void (*done)(void *context, pl_task_end end, const char *message);
    void *context;
} pl_task_plan;

/* Runs the task until it ends or first waits. Not from within the version's Lua. */
void pl_task_run(pl_version *version, const pl_task_plan *plan);

/* Ends the version's waiting tasks; their to-be-closed variables are closed. */
void pl_tasks_cancel(pl_version *version);

/* A waiting call goes like this:
 *
 *     pl_task *task = pl_task_check_can_wait(L, "perf.name");
 *     ...start the work, owned by a userdata that is marked with lua_toclose...
 *     return pl_task_wait(L, task, timeout, finish, 0);
 *
 * The work calls pl_task_wake when it is done, and `finish` then pushes the results. The userdata's
 * __close runs however the call ends, a reload included, and must make the work forget the task. */
pl_task *pl_task_check_can_wait(lua_State *L, const char *call);
int pl_task_wait(lua_State *L, pl_task *task, uint64_t timeout, lua_KFunction finish,
                 lua_KContext context);

/* Resumes the task, at once unless Lua is running. Harmless if it is not waiting. */
void pl_task_wake(pl_task *task);

/* Calls the finalizer under the object on top of the stack, under the limits, and pops both. */
void pl_task_run_finalizer(lua_State *L);

/* A function that a script has given the host to call. */
typedef struct pl_handler {
    int reference;
    pl_place place;
} pl_handler;

/* Takes the function at `index`, raising if it is something else. It stays alive until
 * pl_handler_release, or the end of its version. */
void pl_handler_init(lua_State *L, int index, pl_handler *handler);
void pl_handler_release(lua_State *L, pl_handler *handler);
void pl_handler_push(lua_State *L, const pl_handler *handler);

#endif
