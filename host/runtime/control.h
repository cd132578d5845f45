/* What `perflua status`, `reload`, `eval` and `profile` ask of a host. */
#ifndef PL_RUNTIME_CONTROL_H
#define PL_RUNTIME_CONTROL_H

#include "runtime/host_impl.h"

/* Finishes the job, now or later. The text of a STATUS answer, and of an EVAL request
 * ({"code", "script"}), is JSON. */
void pl_control_begin(pl_host *host, pl_job *job);

#endif
