/* Turns a failed Lua thread into a message. */
#ifndef PL_RUNTIME_FAILURE_H
#define PL_RUNTIME_FAILURE_H

#include "runtime/version.h"

/* What messages call the code given to `perflua eval`. */
#define PL_EVAL_CHUNK "eval"

/* Fills *out with "file:line: cause" and a traceback, whatever was raised, and leaves the thread
 * as it is. `place` stands in where the thread has no Lua function left to point at. Call it before
 * pl_version_leave, as it asks the guard whether time ran out. */
void pl_failure_describe(pl_version *version, lua_State *thread, const char *place, pl_error *out);

/* Splits the "file:line: " or "file: " off a message about one of the generation's files, giving
 * back the whole path where Lua shortened it. Returns the rest; with no such start, all of it. */
const char *pl_failure_split(const pl_inputs *inputs, const char *message, const char **file,
                             int *line);

#endif
