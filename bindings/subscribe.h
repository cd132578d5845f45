/* perf.subscribe: the events of a program that embeds the host. */
#ifndef PL_BINDINGS_SUBSCRIBE_H
#define PL_BINDINGS_SUBSCRIBE_H

#include <lua.h>

/* Adds it to the module table on top of the stack. */
void pl_perf_add_subscribe(lua_State *L);

#endif
