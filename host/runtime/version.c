#include "runtime/version.h"

#include <errno.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/chunk.h"
#include "runtime/containment.h"
#include "runtime/generation.h"
#include "runtime/hooks.h"
#include "runtime/plain_data.h"
#include "runtime/task.h"
#include "runtime/ticker.h"
#include "runtime/trouble.h"

enum {
    USUAL_GC_PAUSE = 200 /* percent; Lua's default */
};

static const char MODULE = 0; /* a registry key */

pl_guard *pl_guard_of(lua_State *L)
{
    return &pl_version_of(L)->host->guard;
}

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
    pl_version *version = context;
    if (!block)
        old_size = 0; /* it holds the kind of object then */
    if (size == 0) {
        free(block);
        version->memory -= old_size;
        return NULL;
    }
    size_t others = version->memory - old_size;
    if (size > old_size &&
        (others > version->memory_limit || size > version->memory_limit - others))
        return NULL;
    void *resized = realloc(block, size);
    if (resized)
        version->memory = others + size;
    return resized;
}

/* A top level gets some room even when the perf.state that it inherits fills the limit: it may be
 * the fix that empties it. */
static size_t limit_for(const pl_version *version)
{
    size_t limit = version->host->options.memory_limit;
    size_t with_room = version->memory + limit / 8;
    if (!limit)
        return SIZE_MAX;
    return version->phase == PL_PHASE_LOADING && with_room > limit ? with_room : limit;
}

/* Lua lets the heap double between collections, and its string buffers fail without trying one.
 * So near the limit, collections start halfway there, and garbage alone does not reach it. */
static void pace_collector(pl_version *version)
{
    size_t limit = version->host->options.memory_limit;
    int pause = USUAL_GC_PAUSE;
    if (limit && version->memory > limit / 3)
        pause = 50 + (int)(50.0 * (double)limit / (double)version->memory);
    if (pause != version->gc_pause && lua_gc(version->L, LUA_GCSETPAUSE, pause) >= 0)
        version->gc_pause = pause;
}

void pl_version_enter(pl_version *version, const char *handler)
{
    pl_host *host = version->host;
    pl_guard_enter(&host->guard, version->script->name, handler);
    if (host->guard.observer && host->guard.depth == 1)
        host->guard.observer->run_begins(host->guard.observer, version);
    host->ledger.stamp = pl_stamp(pl_timers_now(&host->timers));
    version->memory_limit = limit_for(version);
    pace_collector(version);
}

void pl_version_leave(pl_version *version)
{
    version->memory_limit = SIZE_MAX;
    pl_guard_leave(&version->host->guard);
}

typedef struct errand {
    pl_version_work *work;
    void *context;
} errand;

static int run_errand(lua_State *L)
{
    const errand *job = lua_touserdata(L, 1);
    lua_pop(L, 1);
    job->work(L, job->context);
    return 0;
}

int pl_version_call(pl_version *version, pl_version_work *work, void *context, pl_error *err)
{
    lua_State *L = version->L;
    pl_guard *guard = &version->host->guard;
    size_t limit = version->memory_limit;
    pl_version_enter(version, version->path); /* finalizers may run */
    version->memory_limit = SIZE_MAX;
    pl_guard_frame frame;
    pl_guard_push(guard, &frame, L);
    errand job = {work, context};
    lua_pushcfunction(L, run_errand);
    lua_pushlightuserdata(L, &job);
    int status = lua_pcall(L, 1, 0, 0);
    pl_guard_pop(guard, &frame);
    pl_version_leave(version);
    version->memory_limit = limit;
    if (status == LUA_OK)
        return 0;
    pl_error_set(err, "%s", lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "unknown error");
    lua_pop(L, 1);
    return status == LUA_ERRMEM ? -ENOMEM : -EINVAL;
}

static void read_bound_tables(lua_State *L, void *view)
{
    pl_version_of(L)->read_bound_tables(L, view);
}

int pl_version_read_bound_tables(pl_version *version, const pl_view *view, pl_error *err)
{
    if (!version->read_bound_tables)
        return 0;
    return pl_version_call(version, read_bound_tables, (void *)view, err);
}

pl_version *pl_version_check_open(lua_State *L)
{
    pl_version *version = pl_version_of(L);
    if (version->phase == PL_PHASE_CLOSING)
        luaL_error(L, "this version of the script has ended");
    return version;
}

void pl_version_push_module(lua_State *L)
{
    lua_rawgetp(L, LUA_REGISTRYINDEX, &MODULE);
}

static void furnish(lua_State *L, void *context)
{
    const pl_version *version = context;
    const pl_host_options *options = &version->host->options;
    luaL_openlibs(L);
    pl_containment_install(L);
    pl_observe_libraries(L);
    pl_chunk_install_searcher(L);
    luaL_requiref(L, "perf", options->open_perf, false);
    lua_newtable(L);
    lua_setfield(L, -2, "state");
    lua_rawsetp(L, LUA_REGISTRYINDEX, &MODULE);
    pl_hooks_prepare(L);
    if (options->prepare_state)
        options->prepare_state(L, options->context);
}

static int open_state(pl_version *version, pl_error *err)
{
    version->script = pl_script_acquire(version->host, version->path);
    version->opened_views = calloc(version->generation->view_count + 1, sizeof(bool));
    if (version->script && version->opened_views)
        version->L = lua_newstate(allocate, version);
    if (!version->L)
        return pl_fail(err, -ENOMEM, "out of memory");
    *pl_thread_marks_of(version->L) = (pl_thread_marks){0}; /* new threads copy these */
    pl_observe(version, PL_STATE_OPENED, NULL);
    return pl_version_call(version, furnish, version, err);
}

int pl_version_new(pl_generation *generation, const char *path, pl_version **out, pl_error *err)
{
    pl_version *version = malloc(sizeof *version);
    if (!version)
        return pl_fail(err, -ENOMEM, "out of memory");
    *version = (pl_version){
        .host = generation->host,
        .generation = generation,
        .path = path,
        .memory_limit = SIZE_MAX,
        .gc_pause = USUAL_GC_PAUSE,
    };
    pl_list *lists[] = {&version->link,   &version->resources, &version->tasks,
                        &version->scopes, &version->tickers,   &version->troubles};
    for (size_t i = 0; i < PL_COUNT(lists); i++)
        pl_list_init(lists[i]);
    int rc = open_state(version, err);
    if (rc < 0)
        pl_version_free(version);
    else
        *out = version;
    return rc;
}

static void pack_state(lua_State *L, void *packed)
{
    pl_version_push_module(L);
    lua_pushliteral(L, "state");
    lua_rawget(L, -2);
    pl_plain_data_pack(L, "perf.state", packed);
}

static void unpack_state(lua_State *L, void *packed)
{
    pl_version_push_module(L);
    pl_plain_data_unpack(L, packed);
    lua_setfield(L, -2, "state");
}

static int copy_state(pl_version *from, pl_version *to, pl_error *err)
{
    pl_buffer packed = {0};
    int rc = pl_version_call(from, pack_state, &packed, err);
    if (rc == 0)
        rc = pl_version_call(to, unpack_state, &packed, err);
    pl_buffer_free(&packed);
    return rc < 0 ? pl_fail(err, rc, "%s: cannot copy perf.state: %s", to->path, err->message) : 0;
}

typedef struct top_level {
    pl_error *err;
    int rc;
} top_level;

static int push_top_level(lua_State *L, void *context)
{
    (void)context;
    if (!pl_chunk_load(L, pl_version_of(L)->path))
        lua_error(L);
    return 0;
}

static void top_level_done(void *context, pl_task_end end, const char *message)
{
    top_level *load = context;
    if (end != PL_TASK_RETURNED)
        load->rc = pl_fail(load->err, -EINVAL, "%s", message);
}

int pl_version_load(pl_version *version, pl_version *previous, pl_error *err)
{
    top_level load = {.err = err};
    if (previous) {
        pl_tickers_inherit(version, previous);
        load.rc = copy_state(previous, version, err);
    }
    if (load.rc == 0)
        pl_task_run(version, &(pl_task_plan){.place = version->path,
                                             .push = push_top_level,
                                             .done = top_level_done,
                                             .context = &load});
    if (load.rc == 0 && previous)
        load.rc = pl_version_call(version, pl_chunk_check_late_modules, previous, err);
    pl_observe(version, PL_SCRIPT_LOADED, load.rc < 0 ? err->message : NULL);
    return load.rc;
}

static void close_state(pl_version *version)
{
    version->phase = PL_PHASE_CLOSING;
    pl_tasks_cancel(version);
    pl_resources_release(&version->resources);
    pl_tickers_stop(version);
    pl_hooks_forget(version);
    pl_version_enter(version, version->path);
    lua_close(version->L);
    pl_version_leave(version);
    pl_observe(version, PL_STATE_CLOSED, NULL);
}

void pl_version_free(pl_version *version)
{
    if (version->L)
        close_state(version);
    pl_troubles_free(version);
    if (version->script)
        pl_script_release(version->script);
    pl_list_remove(&version->link);
    pl_buffer_free(&version->inherited_ticks);
    pl_buffer_free(&version->late_modules);
    pl_buffer_free(&version->scratch);
    free(version->opened_views);
    free(version);
}
