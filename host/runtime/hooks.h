/* A script's hooks, and the rules that pair them: an add with its remove, a collect_start with its
 * collect_end. */
#ifndef PL_RUNTIME_HOOKS_H
#define PL_RUNTIME_HOOKS_H

#include "runtime/version.h"

/* The first five have the values of Windows' request codes. A closing event follows its opening. */
typedef enum pl_event {
    PL_EVENT_ADD_COUNTER = 1,
    PL_EVENT_REMOVE_COUNTER = 2,
    PL_EVENT_ENUM_INSTANCES = 3,
    PL_EVENT_COLLECT_START = 5,
    PL_EVENT_COLLECT_END = 6,
    PL_EVENT_UNLOAD,
} pl_event;

/* What a hook is told: its `request`. The last three are for adds, and NULL for "all". */
typedef struct pl_asker {
    uint32_t pid, uid;
    const pl_counter_set *set;
    const pl_counter *counter;
    const char *instance;
} pl_asker;

typedef enum pl_bracket_state {
    PL_BRACKET_SHUT,
    PL_BRACKET_OPENING, /* the opening hooks are running or waiting */
    PL_BRACKET_OPEN,
    PL_BRACKET_SHUTTING,
} pl_bracket_state;

/* An opening event and its closing event, in one scope. It opens when it is first held and shuts
 * when it no longer is, so its hooks never overlap, and those who hold it together share them. */
typedef struct pl_bracket {
    pl_list moved; /* in the host's moved_brackets while it has a step to take */
    pl_list link;  /* an add's, in its scope */
    struct pl_scope *scope;
    pl_event opening;
    pl_asker asker, next_asker; /* the first holder of this opening, and of the next */
    pl_bracket_state state;
    unsigned holders;
    unsigned pending;     /* hooks that have not ended */
    uint64_t opened_pass; /* the host's pass when it became open */
    bool reopen;          /* a holder came too late to share it */
    bool accepted;        /* so the closing event is owed */
    bool failed;          /* an opening hook raised, or the closing hook before it */
    bool closing_failed;
    uint32_t refusal;
} pl_bracket;

/* The hooks that a version gave to perf.on, or to one set's `on`, or its ControlCallback. */
typedef struct pl_scope {
    pl_list link;
    pl_version *version;
    const pl_view *view; /* NULL: for every request */
    bool is_control_callback;
    pl_list hooks;
    pl_list adds;
    pl_bracket enumerate, collect;
} pl_scope;

/* These two run in protected mode. The second adds the function at `index`. */
void pl_hooks_prepare(lua_State *L);
void pl_hooks_add(lua_State *L, const pl_view *view, pl_event event, int index);

/* Holds the scope's bracket for an opening event until pl_bracket_release. NULL if the scope has no
 * hook for it, or without memory. No Lua runs before pl_brackets_step. */
pl_bracket *pl_bracket_hold(pl_scope *scope, pl_event opening, const pl_asker *asker);
void pl_bracket_release(pl_bracket *bracket);

static inline bool pl_bracket_is_ready(const pl_bracket *bracket)
{
    return bracket->state == PL_BRACKET_OPEN && !bracket->reopen;
}

/* Runs the hooks that holding and releasing have made due. */
void pl_brackets_step(pl_host *host);

/* Has the host's `advance` timer fire soon: a bracket has moved. */
void pl_brackets_request_step(pl_host *host);

/* Ends a version: cancels its waiting handlers, runs the closing hooks that it owes, and then its
 * unload hooks. An add that is still held is not removed, as the next version is told of it. */
void pl_hooks_retire(pl_version *version);

/* Frees the version's hooks without running any. */
void pl_hooks_forget(pl_version *version);

#endif
