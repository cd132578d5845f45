/* One version of a script: a Lua state, and all that ends with it. */
#ifndef PL_RUNTIME_VERSION_H
#define PL_RUNTIME_VERSION_H

#include <lua.h>

#include "runtime/host_impl.h"
#include "runtime/script.h"

/* The loop takes no turn between LOADING and either of the next two, so nothing that a top level
 * starts can fire before its reload has been committed. */
typedef enum pl_phase {
    PL_PHASE_LOADING,
    PL_PHASE_RUNNING,
    PL_PHASE_ENDING,  /* its last hooks run, and cannot wait */
    PL_PHASE_CLOSING, /* only finalizers run, and can start nothing */
} pl_phase;

typedef struct pl_version {
    pl_list link;
    pl_host *host;
    struct pl_generation *generation;
    pl_script *script;
    const char *path;
    pl_phase phase;

    lua_State *L;
    size_t memory;
    size_t memory_limit; /* SIZE_MAX while the host itself is at work in the state */
    int gc_pause;

    pl_buffer scratch; /* for bindings, whose locals can own nothing: Lua may raise past them */

    pl_list resources; /* released before the state is closed */
    pl_list tasks;
    struct pl_task *spare_task;
    pl_list scopes;
    pl_list tickers;
    pl_list troubles;
    pl_buffer inherited_ticks; /* when the previous version's timers were due */
    pl_buffer late_modules;    /* the paths that handlers required, each with its NUL */
    bool *opened_views;        /* for each of the generation's views */
    bool opened_any_view;

    /* Set by the bindings once a table is bound. It reads the tables of one view into their
     * instances; given NULL it reads them all, and hands their counters over to the next version.
     */
    void (*read_bound_tables)(lua_State *L, const pl_view *view);
} pl_version;

/* A state with the libraries and `perf` loaded, in which nothing has run. Borrows `path`. */
int pl_version_new(struct pl_generation *generation, const char *path, pl_version **out,
                   pl_error *err);

/* Takes over from `previous` (which may be NULL) its perf.state and the phases of its timers, then
 * runs the script's top level and compiles the modules that its handlers are known to require. */
int pl_version_load(pl_version *version, pl_version *previous, pl_error *err);

/* Cancels whatever it still has under way, and runs its finalizers but no hook. */
void pl_version_free(pl_version *version);

static inline pl_version *pl_version_of(lua_State *L)
{
    void *version;
    lua_getallocf(L, &version);
    return version;
}

/* As pl_version_of, for a function about to start something: raises if it is too late for that. */
pl_version *pl_version_check_open(lua_State *L);

/* Pushes the module table of `perf`. */
void pl_version_push_module(lua_State *L);

/* These bracket script code: they put it under the time limit and the memory limit. */
void pl_version_enter(pl_version *version, const char *handler);
void pl_version_leave(pl_version *version);

/* Does the host's own work in the state, in protected mode and free of the memory limit. */
typedef void pl_version_work(lua_State *L, void *context);
int pl_version_call(pl_version *version, pl_version_work *work, void *context, pl_error *err);

/* Calls read_bound_tables, if there are any. */
int pl_version_read_bound_tables(pl_version *version, const pl_view *view, pl_error *err);

#endif
