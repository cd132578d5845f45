/* perf.query. */
#include <inttypes.h>
#include <stdio.h>

#include "bindings/waiting.h"
#include "sources/query_call.h"

static void set_text(lua_State *L, const char *name, const char *text)
{
    lua_pushstring(L, text);
    lua_setfield(L, -2, name);
}

static void set_raw(lua_State *L, uint64_t raw)
{
    char digits[24];
    if (raw <= LUA_MAXINTEGER) {
        pl_set_integer(L, "raw", (lua_Integer)raw);
        return;
    }
    snprintf(digits, sizeof digits, "%" PRIu64, raw);
    set_text(L, "raw", digits);
}

static void set_displayed(lua_State *L, const pl_reading *reading)
{
    const pl_value *value = &reading->value;
    if (value->text)
        lua_pushstring(L, value->text);
    else if (!value->has_displayed)
        lua_pushnil(L);
    else if (value->has_raw && value->raw <= LUA_MAXINTEGER &&
             (double)value->raw == value->displayed)
        lua_pushinteger(L, (lua_Integer)value->raw);
    else
        lua_pushnumber(L, value->displayed);
    lua_setfield(L, -2, "value");
}

static void push_row(lua_State *L, const pl_reading *reading)
{
    lua_createtable(L, 0, 8);
    set_text(L, "set", reading->set->name.text);
    set_text(L, "instance", reading->instance);
    set_text(L, "counter", reading->counter->name.text);
    if (reading->value.has_raw)
        set_raw(L, reading->value.raw);
    set_displayed(L, reading);
    lua_pushboolean(L, reading->value.stale);
    lua_setfield(L, -2, "stale");
    if (reading->peer) {
        set_text(L, "source", reading->peer->hello.source);
        pl_set_integer(L, "pid", reading->peer->hello.pid);
    }
}

static int push_rows(lua_State *L, pl_call *call)
{
    size_t count;
    const pl_reading *readings = pl_query_call_readings(call, &count);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        push_row(L, &readings[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int perf_query(lua_State *L)
{
    static const char *const options[] = {"timeout", "interval", NULL};
    const char *path = pl_check_text(L, 1);
    pl_check_options(L, 2, options);
    uint64_t interval = pl_option_seconds(L, 2, "interval", 0);
    uint64_t timeout = pl_option_seconds(L, 2, "timeout", PL_DEFAULT_TIMEOUT + interval);
    if (pl_waiting_is_faked(L, "perf.query"))
        return pl_waiting_stand_in(L, "query");
    pl_waiting *waiting = pl_waiting_push(L, "perf.query", timeout, push_rows);
    pl_error err;
    int rc = pl_query_call_start(pl_version_of(L)->host, path, interval, &waiting->call, &err);
    return pl_waiting_await(L, rc, &err);
}

void pl_perf_add_query(lua_State *L)
{
    lua_pushcfunction(L, perf_query);
    lua_setfield(L, -2, "query");
}
