#include "bindings/module.h"

#include <string.h>

#include "base/text.h"

void pl_define_type(lua_State *L, const char *name, const luaL_Reg *methods,
                    const luaL_Reg *metamethods)
{
    luaL_newmetatable(L, name);
    if (metamethods)
        luaL_setfuncs(L, metamethods, 0);
    if (methods) {
        lua_newtable(L);
        luaL_setfuncs(L, methods, 0);
        lua_setfield(L, -2, "__index");
    }
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__metatable");
    lua_pop(L, 1);
}

int pl_raise(lua_State *L, const pl_error *err)
{
    return luaL_error(L, "%s", err->message);
}

int pl_push_failure(lua_State *L, int code, const pl_error *err)
{
    char name[32];
    luaL_pushfail(L);
    lua_pushstring(L, err->message);
    const char *known = strerrorname_np(-code); /* libuv has codes of its own, and lacks some */
    lua_pushstring(L, known ? known : uv_err_name_r(code, name, sizeof name));
    return 3;
}

const char *pl_check_text(lua_State *L, int index)
{
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    luaL_argcheck(L, strlen(text) == length, index, "contains NUL");
    return text;
}

uint64_t pl_check_seconds(lua_State *L, int index, const char *what)
{
    const lua_Number ten_years = 10 * 366.0 * 24 * 60 * 60;
    int is_number;
    lua_Number seconds = lua_tonumberx(L, index, &is_number);
    if (!is_number && lua_isstring(L, index))
        luaL_error(L, "%s must be a number of seconds, not \"%s\"", what, lua_tostring(L, index));
    if (!is_number)
        luaL_error(L, "%s must be a number of seconds, not a %s", what,
                   lua_isnone(L, index) ? "nil" : luaL_typename(L, index));
    if (!(seconds >= 0 && seconds <= ten_years))
        luaL_error(L, "%s must be from 0 seconds to ten years, not %s", what,
                   luaL_tolstring(L, index, NULL));
    return (uint64_t)(seconds * (lua_Number)PL_TICKS_PER_SECOND + 0.5);
}

int pl_check_choice(lua_State *L, int index, const char *what, const char *const *choices)
{
    if (lua_type(L, index) != LUA_TSTRING)
        luaL_error(L, "the %s must be a string, not a %s", what, luaL_typename(L, index));
    pl_nearest nearest = {.wanted = lua_tostring(L, index)};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], nearest.wanted) == 0)
            return i;
        pl_nearest_offer(&nearest, choices[i]);
    }
    return luaL_error(L, "unknown %s \"%s\"; did you mean \"%s\"?", what, nearest.wanted,
                      nearest.name);
}

void pl_check_options(lua_State *L, int index, const char *const *known)
{
    if (lua_isnoneornil(L, index))
        return;
    luaL_checktype(L, index, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        pl_check_choice(L, -2, "option", known);
}
