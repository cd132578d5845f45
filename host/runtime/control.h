/* What `perflua status`, `reload`, `eval` and `profile` ask of a host. */
#ifndef PL_RUNTIME_CONTROL_H
#define PL_RUNTIME_CONTROL_H

#include "runtime/version.h"

/* Finishes the job, now or later. The text of a STATUS answer, and of an EVAL request
 * ({"code", "script"}), is JSON. */
void pl_control_begin(pl_host *host, pl_job *job);

/* The script that `name` means, or the only one if that is NULL. Otherwise NULL, and says why. */
pl_version *pl_control_choose_script(const pl_host *host, const char *name, pl_error *err);

#endif
