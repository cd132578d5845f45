/* What a script needs to read /proc. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "bindings/module.h"

#define FOLDER_TYPE "perf.Folder"

static int folder_close(lua_State *L)
{
    DIR **folder = luaL_checkudata(L, 1, FOLDER_TYPE);
    if (*folder)
        closedir(*folder);
    *folder = NULL;
    return 0;
}

static int perf_list_dir(lua_State *L)
{
    const char *path = pl_check_text(L, 1);
    DIR **folder = lua_newuserdatauv(L, sizeof(DIR *), 0);
    *folder = NULL;
    luaL_setmetatable(L, FOLDER_TYPE);
    lua_toclose(L, -1);
    *folder = opendir(path);
    if (!*folder) {
        pl_error err;
        int code = -errno;
        return pl_push_failure(L, pl_fail_system(&err, code, "%s", path), &err);
    }
    lua_newtable(L);
    lua_Integer count = 0;
    for (const struct dirent *entry; (entry = readdir(*folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        lua_pushstring(L, entry->d_name);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

void pl_perf_add_files(lua_State *L)
{
    static const luaL_Reg closers[] = {
        {"__close", folder_close}, {"__gc", folder_close}, {NULL, NULL}};
    pl_define_type(L, FOLDER_TYPE, NULL, closers);
    lua_pushcfunction(L, perf_list_dir);
    lua_setfield(L, -2, "list_dir");
    lua_pushinteger(L, sysconf(_SC_CLK_TCK));
    lua_setfield(L, -2, "clock_ticks");
    lua_pushinteger(L, sysconf(_SC_PAGESIZE));
    lua_setfield(L, -2, "page_size");
}
