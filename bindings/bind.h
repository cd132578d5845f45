/* inst:bind: counters that are read from a script's table at each collection. */
#ifndef PL_BINDINGS_BIND_H
#define PL_BINDINGS_BIND_H

#include <lua.h>

int pl_bind_method(lua_State *L);

/* Each takes the place of an instance handle on the stack. The first reads its table now, and the
 * second lets go of the table of an instance that is gone. */
void pl_bind_refresh(lua_State *L, int handle);
void pl_bind_forget(lua_State *L, int handle);

#endif
