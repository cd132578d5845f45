#ifndef PL_RUNTIME_EVAL_H
#define PL_RUNTIME_EVAL_H

#include "runtime/version.h"

/* `text` is what the code printed, followed by its results or its error. */
typedef void pl_eval_done(void *context, bool succeeded, const char *text);

/* Runs an expression or statements in a live script, as a handler would run. The code sees `perf`,
 * the script's globals, and those of its locals that a handler uses. `done` runs exactly once. */
void pl_eval_start(pl_version *version, const char *code, pl_eval_done *done, void *context);

#endif
