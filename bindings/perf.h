/* The Lua module `perf`. */
#ifndef PL_BINDINGS_PERF_H
#define PL_BINDINGS_PERF_H

#include <lua.h>

/* For pl_host_options.open_perf. It works only in a state that a host made. */
int pl_open_perf(lua_State *L);

#endif
