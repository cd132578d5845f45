#include "bindings/stand_in.h"

#include "runtime/plain_data.h"
#include "tester/session.h"

/* In the test's state, with the session as its argument. */
static int call_stub(lua_State *L)
{
    pl_session *session = lua_touserdata(L, 1);
    lua_getiuservalue(L, 1, 1);
    pl_plain_data_unpack(L, &session->transfer);
    lua_call(L, 1, 1);
    pl_plain_data_pack(L, NULL, &session->transfer);
    return 0;
}

/* In the script's state: takes a table that describes a call, and returns the test's reply. */
static int ask_test(lua_State *L)
{
    pl_session *session = lua_touserdata(L, lua_upvalueindex(1));
    lua_State *test = session->caller;
    if (!test || !lua_checkstack(test, 2))
        return luaL_error(L, "the test cannot be reached from here");
    pl_plain_data_pack(L, NULL, &session->transfer);
    lua_pushcfunction(test, call_stub);
    lua_pushvalue(test, 1);
    if (lua_pcall(test, 1, 0, 0) == LUA_OK) {
        pl_plain_data_unpack(L, &session->transfer);
        return 1;
    }
    pl_error err;
    pl_error_set(&err, "%s",
                 lua_type(test, -1) == LUA_TSTRING ? lua_tostring(test, -1) : "a stub failed");
    lua_pop(test, 1);
    lua_pushstring(L, err.message);
    return lua_error(L);
}

void pl_session_prepare_script(lua_State *L, void *session)
{
    pl_tester_push_module(L, "stand_in.lua");
    lua_pushlightuserdata(L, session);
    lua_pushcclosure(L, ask_test, 1);
    lua_call(L, 1, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, PL_STAND_IN_KEY);
}
