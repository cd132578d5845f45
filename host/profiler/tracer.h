/* Turns Lua's call and return hooks into enters and leaves that balance. Lua reports no return for
 * a function that makes a tail call, is unwound by an error, or is in a coroutine that is never
 * resumed, so the tracer keeps a stack of its own. Start from `{.class, .functions, .events}`. */
#ifndef PL_PROFILER_TRACER_H
#define PL_PROFILER_TRACER_H

#include "profiler/functions.h"

typedef struct pl_tracer {
    const PERFLUA_PROFILER *class;
    pl_functions *functions;
    const _Atomic DWORD *events;
    pl_buffer stack;
} pl_tracer;

/* As in pl_observer. */
void pl_tracer_thread_begins(pl_tracer *tracer, lua_State *thread, bool closing);
void pl_tracer_thread_ends(pl_tracer *tracer, int status);
void pl_tracer_hook(pl_tracer *tracer, lua_State *L, lua_Debug *event);

/* Between runs: recovers from a lack of memory, which ends the events of one run. */
void pl_tracer_reset(pl_tracer *tracer);

void pl_tracer_free(pl_tracer *tracer);

#endif
