/* What the host remembers about handlers that fail: it counts their errors, keeps each from
 * flooding the log, and rests one that keeps hitting a limit. A handler is known by the place where
 * its function is defined, so a fresh closure of the same code is the same handler. */
#ifndef PL_RUNTIME_TROUBLE_H
#define PL_RUNTIME_TROUBLE_H

#include "runtime/task.h"

/* Notes how a call ended. `message` matters only if it failed. */
void pl_trouble_note(pl_version *version, const char *place, pl_task_end end, const char *message);

/* The time until which the handler must not be called, or 0 if it may be called now. */
uint64_t pl_trouble_resting_until(const pl_version *version, const char *place);

void pl_troubles_free(pl_version *version);

#endif
