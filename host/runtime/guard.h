/* The time limit. Lua runs with no hook; a watchdog thread signals the Lua thread when a run has
 * gone on too long, and only then is a hook set, which raises until the run is over. An
 * observer shares that hook. */
#ifndef PL_RUNTIME_GUARD_H
#define PL_RUNTIME_GUARD_H

#include <lua.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "runtime/observer.h"

/* "file:line", as Lua's own messages have it. */
typedef struct pl_place {
    char text[LUA_IDSIZE + 16];
} pl_place;

/* Keeps the end of a long `file`, and leaves out a `line` below 1. */
void pl_place_set(pl_place *place, const char *file, int line);

/* A Lua thread that is running, or waiting for one that it resumed. Hooks are set for each thread
 * apart, so the guard has to know them all. */
typedef struct pl_guard_frame {
    lua_State *thread;
    struct pl_guard_frame *outer;
} pl_guard_frame;

typedef struct pl_guard {
    uint64_t limit;                 /* in ticks; 0 for none */
    void (*give_up)(void *context); /* Lua is stuck in C, and the host has been asked to stop */
    void *context;

    pthread_t watchdog;
    int wake_fd;
    pthread_mutex_t lock; /* guards the fields down to `quitting` */
    pthread_t lua_thread;
    uint64_t entered; /* 0 while no Lua runs */
    const char *script, *handler;
    bool parked, quitting;

    _Atomic uint64_t stop_asked_at;
    _Atomic uint64_t run;         /* counts the runs */
    _Atomic uint64_t expired_run; /* the last one that the watchdog ended */
    _Atomic(pl_guard_frame *) innermost;
    unsigned depth;
    pl_observer *observer; /* or NULL */
    pl_place expired_at;   /* where the hook first raised in this run, or "" */

    /* The signal handler's answer to where a call into C is stuck. */
    _Atomic int locating;
    lua_Debug stuck_call, stuck_caller;
} pl_guard;

/* Fill in the first three fields of a zeroed guard, then start it. */
int pl_guard_start(pl_guard *guard, pl_error *err);
void pl_guard_stop(pl_guard *guard);

/* From now on no run goes on for long, whatever the limit. Safe in a signal handler. */
void pl_guard_hurry(pl_guard *guard);

/* These bracket each entry into Lua, and may nest. The names are for the log, and are borrowed. */
void pl_guard_enter(pl_guard *guard, const char *script, const char *handler);
void pl_guard_leave(pl_guard *guard);

/* Whether the current run is past its limit. Lua may return normally all the same. */
static inline bool pl_guard_expired(const pl_guard *guard)
{
    return guard->expired_run == guard->run;
}

/* Has the hook called at Lua's next instruction, call or return. Returns false if no Lua runs. For
 * a signal handler on the Lua thread. */
bool pl_guard_interrupt(const pl_guard *guard);

/* Fills *err with "file:line: ..." for an expired run. */
void pl_guard_explain(const pl_guard *guard, pl_error *err);

/* The guard of the host that L belongs to; version.c knows. */
pl_guard *pl_guard_of(lua_State *L);

void pl_guard_push(pl_guard *guard, pl_guard_frame *frame, lua_State *thread);
void pl_guard_pop(pl_guard *guard, const pl_guard_frame *frame);

/* What the host knows about a Lua thread. It lives in the thread's extra space. */
typedef struct pl_thread_marks {
    bool host_owned; /* runs handlers: scripts may neither resume nor close it */
    bool cut_off;    /* died in the hook, which leaves hooks off: closing it could never end */
} pl_thread_marks;

static inline pl_thread_marks *pl_thread_marks_of(lua_State *thread)
{
    return lua_getextraspace(thread);
}

/* lua_resume and lua_resetthread, under the limit. */
int pl_guard_resume(pl_guard *guard, lua_State *thread, lua_State *from, int arguments,
                    int *results);
int pl_guard_close_thread(pl_guard *guard, lua_State *thread);

#endif
