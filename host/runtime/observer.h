/* How a profiler follows what Lua does. A host has at most one observer, which is set and cleared
 * in `host->guard.observer` while no Lua runs. Without one, each call here costs one test. All of
 * the functions run on the host's thread, and none may raise. */
#ifndef PL_RUNTIME_OBSERVER_H
#define PL_RUNTIME_OBSERVER_H

#include <lua.h>
#include <stdatomic.h>
#include <stdbool.h>

struct pl_version;

typedef enum pl_happening {
    PL_STATE_OPENED,  /* nothing has been put in it yet */
    PL_SCRIPT_LOADED, /* the text is NULL, or why it was not */
    PL_SCRIPT_FAILED, /* the text is the error, with its traceback */
    PL_FOREIGN_CODE_LOADED,
    PL_STATE_CLOSED,
} pl_happening;

typedef struct pl_observer pl_observer;

struct pl_observer {
    void (*notice)(pl_observer *observer, struct pl_version *version, pl_happening what,
                   const char *text);

    /* The host is about to enter Lua, and was not in it. */
    void (*run_begins)(pl_observer *observer, struct pl_version *version);

    /* While `hook_mask` is not 0, these bracket each resuming or closing of a thread, and nest. */
    void (*thread_begins)(pl_observer *observer, lua_State *thread, bool closing);
    void (*thread_ends)(pl_observer *observer, lua_State *thread, int status);

    /* Lua's one hook is shared with the time limit, so this also gets events that it did not ask
     * for. To be called as soon as may be, set `hook_due` and call pl_guard_interrupt. */
    void (*hook)(pl_observer *observer, lua_State *L, lua_Debug *event);
    int hook_mask; /* of the events that it always wants; may change in run_begins */
    atomic_bool hook_due;
};

void pl_observe(struct pl_version *version, pl_happening what, const char *text);

/* Makes `require` and package.loadlib note when they load a C library. */
void pl_observe_libraries(lua_State *L);

#endif
