#include "runtime/chunk.h"

#include <lauxlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf.h"
#include "runtime/generation.h"
#include "runtime/watcher.h"

static int read_source(pl_version *version, const char *path, pl_buffer *source, pl_error *err)
{
    pl_generation *generation = version->generation;
    const pl_generation *running = version->host->current;
    const pl_inputs *before = running && running != generation ? &running->inputs : NULL;
    const pl_input *newest = generation->inputs.first;
    int rc = pl_inputs_read(&generation->inputs, before, path, source, err);
    if (running == generation && generation->inputs.first != newest)
        pl_watcher_refresh(version->host->watcher);
    return rc;
}

/* Skips a byte order mark, and a first line such as "#!" up to its end, which keeps its number. */
static const char *skip_preamble(const char *text)
{
    text += pl_utf8_mark_size(text, strlen(text));
    return *text == '#' ? text + strcspn(text, "\n") : text;
}

bool pl_chunk_load(lua_State *L, const char *path)
{
    const char *chunk_name = lua_pushfstring(L, "@%s", path);
    pl_buffer source = {0}; /* nothing raises until it is freed: lua_load is protected */
    pl_error err;
    int rc = read_source(pl_version_of(L), path, &source, &err);
    const char *whole = pl_buffer_text(&source);
    if (rc == 0 && (!strncmp(whole, "\xFF\xFE", 2) || !strncmp(whole, "\xFE\xFF", 2)))
        rc = pl_fail(&err, -EILSEQ, "%s: the file is UTF-16; save it as UTF-8", path);
    const char *code = skip_preamble(whole);
    size_t length = source.length - (size_t)(code - whole);
    int status = rc < 0 ? LUA_ERRFILE : luaL_loadbufferx(L, code, length, chunk_name, "t");
    pl_buffer_free(&source);
    if (rc < 0)
        lua_pushstring(L, err.message);
    lua_remove(L, -2);
    return status == LUA_OK;
}

static void note_late_module(pl_version *version, const char *path)
{
    pl_buffer *paths = &version->late_modules;
    for (const char *known = NULL; (known = pl_buffer_next_text(paths, known));) {
        if (strcmp(known, path) == 0)
            return;
    }
    pl_buffer_append(paths, path, strlen(path) + 1);
}

void pl_chunk_check_late_modules(lua_State *L, void *context)
{
    const pl_version *previous = context;
    pl_version *version = pl_version_of(L);
    if (!pl_inputs_agree(&version->generation->inputs, &previous->generation->inputs,
                         version->path))
        return;
    for (const char *path = NULL; (path = pl_buffer_next_text(&previous->late_modules, path));) {
        if (access(path, F_OK) != 0)
            continue;
        if (!pl_chunk_load(L, path))
            lua_error(L);
        lua_pop(L, 1);
        note_late_module(version, path);
    }
}

static int found(lua_State *L, const char *path)
{
    if (!pl_chunk_load(L, path))
        return lua_error(L);
    if (pl_version_of(L)->phase == PL_PHASE_RUNNING)
        note_late_module(pl_version_of(L), path);
    lua_pushstring(L, path);
    return 2;
}

/* `require "redis"` in redis.lua means the library, also when "./?.lua" finds the script. */
static bool is_the_script(lua_State *L, const char *path)
{
    return pl_file_is_same(path, pl_version_of(L)->path);
}

/* Not through package.path, where a folder's name could not hold "?" or ";". */
static int search_beside_script(lua_State *L)
{
    static const char *const endings[] = {".lua", "/init.lua"};
    pl_version *version = pl_version_of(L);
    const char *module = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    const char *folder = lua_pushlstring(
        L, version->path, (size_t)(pl_file_base_name(version->path) - version->path));
    for (size_t i = 0; i < PL_COUNT(endings); i++) {
        const char *path = lua_pushfstring(L, "%s%s%s", folder, module, endings[i]);
        if (is_the_script(L, path))
            continue;
        if (access(path, F_OK) == 0)
            return found(L, path);
        pl_buffer nothing = {0};
        read_source(version, path, &nothing, NULL); /* notes it: creating it is a change too */
        pl_buffer_free(&nothing);
    }
    lua_pushfstring(L, "no file '%s'\n\tno file '%s'", lua_tostring(L, -2), lua_tostring(L, -1));
    return 1;
}

static int search_package_path(lua_State *L)
{
    lua_getfield(L, lua_upvalueindex(1), "searchpath");
    lua_pushvalue(L, 1);
    lua_getfield(L, lua_upvalueindex(1), "path");
    lua_call(L, 2, 2);
    const char *path = lua_tostring(L, -2);
    if (!path)
        return 1;
    if (!is_the_script(L, path))
        return found(L, path);
    lua_pushfstring(L, "no file but the script itself, '%s'", path);
    return 1;
}

void pl_chunk_install_searcher(lua_State *L)
{
    enum {
        STOCK_LUA_SEARCHER = 2
    };
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i > STOCK_LUA_SEARCHER; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, search_beside_script);
    lua_rawseti(L, -2, STOCK_LUA_SEARCHER);
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, search_package_path, 1);
    lua_rawseti(L, -2, STOCK_LUA_SEARCHER + 1);
    lua_pop(L, 2);
}
