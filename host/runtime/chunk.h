/* Loads scripts and their modules, noting each file so that a change to it starts a reload. */
#ifndef PL_RUNTIME_CHUNK_H
#define PL_RUNTIME_CHUNK_H

#include <lua.h>
#include <stdbool.h>

/* Pushes the file as a function and returns true, or pushes why not. Text only: bad bytecode can
 * crash the interpreter. */
bool pl_chunk_load(lua_State *L, const char *path);

/* A pl_version_work whose context is the previous version. Raises if a module that its handlers
 * required no longer compiles, unless it is deleted or an edit to the script may have dropped it.
 */
void pl_chunk_check_late_modules(lua_State *L, void *context);

/* Makes `require` look in the script's folder first, and load through pl_chunk_load. */
void pl_chunk_install_searcher(lua_State *L);

#endif
