#include "tester/session.h"

#include <string.h>

#include "base/embedded.h"
#include "bindings/module.h"
#include "runtime/control.h"
#include "runtime/eval.h"
#include "runtime/generation.h"
#include "runtime/subscription.h"
#include "sources/feed.h"

extern const pl_embedded pl_tester_modules[];

void pl_tester_push_module(lua_State *L, const char *file)
{
    const pl_embedded *module = pl_embedded_find(pl_tester_modules, file);
    const char *name = lua_pushfstring(L, "=perf.test/%s", file);
    if (luaL_loadbufferx(L, module->bytes, module->size, name, "t") != LUA_OK)
        lua_error(L);
    lua_remove(L, -2);
}

pl_session *pl_session_enter(lua_State *L)
{
    pl_session *session = luaL_checkudata(L, 1, PL_SESSION_TYPE);
    if (!session->host || session->caller)
        luaL_error(L, session->host ? "a stub cannot use its host" : "the host has been stopped");
    session->caller = L;
    return session;
}

void pl_session_leave(pl_session *session)
{
    session->caller = NULL;
}

static int session_advance(lua_State *L)
{
    uint64_t ticks = pl_check_seconds(L, 2, "the time to advance");
    pl_session *session = pl_session_enter(L);
    bool settled = pl_timers_advance(&session->host->timers, ticks);
    pl_session_leave(session);
    return settled ? 0 : luaL_error(L, "timers keep starting each other while no time passes");
}

static int feed(lua_State *L, int (*deliver)(pl_host *, const char *, const char *, size_t))
{
    const char *source = pl_check_text(L, 2);
    size_t size;
    const char *bytes = luaL_checklstring(L, 3, &size);
    pl_session *session = pl_session_enter(L);
    int followers = deliver(session->host, source, bytes, size);
    pl_session_leave(session);
    lua_pushinteger(L, followers);
    return followers < 0 ? luaL_error(L, "out of memory") : 1;
}

static int session_feed_log(lua_State *L)
{
    return feed(L, pl_feed_log);
}

static int session_feed_datagram(lua_State *L)
{
    return feed(L, pl_feed_datagram);
}

static int post_event(pl_host *host, const char *name, const char *bytes, size_t size)
{
    pl_session *session = host->options.context;
    pl_delivery *delivery = pl_arena_array(&session->arena, 1, sizeof *delivery);
    if (!delivery)
        return -1;
    *delivery = (pl_delivery){.name = name, .data = bytes, .size = size};
    pl_subscriptions_deliver(host, delivery);
    return 0;
}

static int session_post(lua_State *L)
{
    return feed(L, post_event);
}

static int session_reload(lua_State *L)
{
    pl_session *session = pl_session_enter(L);
    pl_error err;
    int rc = pl_host_reload(session->host, &err);
    pl_session_leave(session);
    lua_pushboolean(L, rc == 0);
    lua_pushstring(L, rc == 0 ? NULL : err.message);
    return 2;
}

/* The answer is "+" or "-", then the text. */
static void keep_answer(void *context, bool succeeded, const char *text)
{
    pl_buffer_printf(context, "%c%s", succeeded ? '+' : '-', text);
}

static int session_eval(lua_State *L)
{
    const char *code = pl_check_text(L, 2);
    const char *script = luaL_optstring(L, 3, NULL);
    pl_session *session = pl_session_enter(L);
    pl_timers *timers = &session->host->timers;
    pl_error err;
    pl_version *version = pl_control_choose_script(session->host, script, &err);
    pl_buffer *answer = &session->answer;
    answer->length = 0;
    if (version)
        pl_eval_start(version, code, keep_answer, answer);
    else
        keep_answer(answer, false, err.message);
    while (!answer->length && !answer->failed && pl_timers_advance_to_next(timers))
        continue;
    pl_session_leave(session);
    lua_pushboolean(L, *pl_buffer_text(answer) == '+');
    lua_pushstring(L, answer->length ? pl_buffer_text(answer) + 1 : "the code did not finish");
    return 2;
}

static int session_take_errors(lua_State *L)
{
    pl_session *session = luaL_checkudata(L, 1, PL_SESSION_TYPE);
    lua_newtable(L);
    for (const char *error = NULL; (error = pl_buffer_next_text(&session->errors, error));) {
        lua_pushstring(L, error);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    pl_buffer_free(&session->errors);
    return 1;
}

static int session_close(lua_State *L)
{
    pl_session *session = luaL_checkudata(L, 1, PL_SESSION_TYPE);
    if (!session->host)
        return 0;
    pl_session_enter(L);
    pl_session_close_watches(session);
    pl_host_close(session->host);
    session->host = NULL;
    pl_session_leave(session);
    return 0;
}

static int session_collect(lua_State *L)
{
    session_close(L);
    pl_session *session = lua_touserdata(L, 1);
    pl_arena_free(&session->arena);
    pl_buffer_free(&session->errors);
    pl_buffer_free(&session->transfer);
    pl_buffer_free(&session->answer);
    return 0;
}

static void note_error(const char *message, void *context)
{
    pl_buffer_append(&((pl_session *)context)->errors, message, strlen(message) + 1);
}

/* Makes *list longer by the strings in the table at `index`. */
static void extend_list(lua_State *L, int index, pl_arena *arena, const char *const **list,
                        size_t *count)
{
    lua_Integer length = luaL_len(L, index);
    const char **longer = pl_arena_array(arena, *count + (size_t)length, sizeof(char *));
    if (longer && *count)
        memcpy(longer, *list, *count * sizeof(char *));
    for (lua_Integer i = 1; longer && i <= length; i++) {
        lua_rawgeti(L, index, i);
        longer[(*count)++] = pl_arena_string(arena, luaL_checkstring(L, -1));
        lua_pop(L, 1);
    }
    if (arena->failed)
        luaL_error(L, "out of memory");
    *list = longer;
}

static int load_files(pl_session *session, pl_error *err)
{
    pl_diagnostics diagnostics = {0};
    int rc = pl_host_load(session->host, &diagnostics);
    pl_diagnostics_describe(&diagnostics, PL_ERROR, err);
    pl_diagnostics_free(&diagnostics);
    return rc;
}

/* open(paths, arguments, stand_in) returns a session, or nil and why the files do not load. */
static int open_session(lua_State *L)
{
    pl_host_options options = *(const pl_host_options *)lua_touserdata(L, lua_upvalueindex(1));
    lua_settop(L, 3);
    pl_session *session = lua_newuserdatauv(L, sizeof *session, 1);
    *session = (pl_session){0};
    luaL_setmetatable(L, PL_SESSION_TYPE);
    lua_insert(L, 1);
    lua_setiuservalue(L, 1, 1);
    extend_list(L, 2, &session->arena, &options.paths, &options.path_count);
    extend_list(L, 3, &session->arena, &options.arguments, &options.argument_count);
    options.prepare_state = pl_session_prepare_script;
    options.on_error = note_error;
    options.context = session;
    lua_settop(L, 1);
    pl_error err;
    if (pl_host_open(&options, &session->host, &err) == 0 && load_files(session, &err) == 0)
        return 1;
    session_close(L);
    luaL_pushfail(L);
    lua_pushstring(L, err.message);
    return 2;
}

void pl_session_add_open(lua_State *L, const pl_host_options *defaults)
{
    static const luaL_Reg methods[] = {
        {"advance", session_advance},
        {"feed_log", session_feed_log},
        {"feed_datagram", session_feed_datagram},
        {"post", session_post},
        {"reload", session_reload},
        {"eval", session_eval},
        {"watch", pl_session_watch},
        {"sample", pl_session_sample},
        {"unwatch", pl_session_unwatch},
        {"take_errors", session_take_errors},
        {"close", session_close},
        {NULL, NULL},
    };
    static const luaL_Reg metamethods[] = {{"__gc", session_collect}, {NULL, NULL}};
    pl_define_type(L, PL_SESSION_TYPE, methods, metamethods);
    lua_pushlightuserdata(L, (void *)defaults);
    lua_pushcclosure(L, open_session, 1);
    lua_setfield(L, -2, "open");
}
