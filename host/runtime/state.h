#ifndef PL_RUNTIME_STATE_H
#define PL_RUNTIME_STATE_H

#include "runtime/version.h"

/* Copies perf.state: booleans, numbers, strings and tables of them, at any depth, with shared and
 * cyclic tables kept so. Anything else is dropped with a warning. No script code runs. */
int pl_state_copy(pl_version *from, pl_version *to, pl_error *err);

#endif
