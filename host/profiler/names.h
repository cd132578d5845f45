/* What to call a function. Nothing here allocates in Lua, so no finalizer runs meanwhile. */
#ifndef PL_PROFILER_NAMES_H
#define PL_PROFILER_NAMES_H

#include <lua.h>

#include "base/buffer.h"

#define PL_NO_NAME "anonymous"

/* Appends a name for the function of `frame`, which has its "S" fields, and is of L or another
 * thread of its state. L needs PL_NAMING_SLOTS free slots. */
#define PL_NAMING_SLOTS 12
void pl_name_function(lua_State *L, lua_Debug *frame, pl_buffer *out);

#endif
