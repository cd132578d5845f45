/* Closes the ways in which the standard library would let a script slip past the time limit or end
 * the host. Everything else about the replaced functions stays as the Lua manual has it. */
#ifndef PL_RUNTIME_CONTAINMENT_H
#define PL_RUNTIME_CONTAINMENT_H

#include <lua.h>

/* Call after luaL_openlibs, in protected mode. */
void pl_containment_install(lua_State *L);

#endif
