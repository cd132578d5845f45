#include "runtime/observer.h"

#include "runtime/version.h"

void pl_observe(pl_version *version, pl_happening what, const char *text)
{
    pl_observer *observer = version->host->guard.observer;
    if (observer)
        observer->notice(observer, version, what, text);
}

/* Stands in for the function in its upvalue, whose first result is a function, or true, if it has
 * loaded a library. */
static int load_library(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    if (lua_toboolean(L, 1) && !lua_isstring(L, 1)) {
        pl_version *version = pl_version_of(L);
        version->host->options.has_foreign_code = true;
        pl_observe(version, PL_FOREIGN_CODE_LOADED, NULL);
    }
    return lua_gettop(L);
}

void pl_observe_libraries(lua_State *L)
{
    enum {
        FIRST_STOCK_C_SEARCHER = 3
    };
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "loadlib");
    lua_pushcclosure(L, load_library, 1);
    lua_setfield(L, -2, "loadlib");
    lua_getfield(L, -1, "searchers");
    for (int i = FIRST_STOCK_C_SEARCHER; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        lua_pushcclosure(L, load_library, 1);
        lua_rawseti(L, -2, i);
    }
    lua_pop(L, 3);
}
