/* Lua's functions have no names of their own, and its debug interface knows only what the caller
 * calls one. A handler has no such caller, so names are read from the source. */
#ifndef PL_PROFILER_SOURCE_NAME_H
#define PL_PROFILER_SOURCE_NAME_H

#include <stdbool.h>

#include "base/buffer.h"

/* Appends the name of the first function that starts on this line of `source`: the one that it is
 * declared with or assigned to, or for an argument "CALLEE callback". False if it has none. */
bool pl_source_name(const char *source, int line, pl_buffer *out);

#endif
