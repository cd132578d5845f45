/* The host as the owner of a pl_server: its catalog, and the jobs that consumers bring. */
#ifndef PL_RUNTIME_JOBS_H
#define PL_RUNTIME_JOBS_H

#include "runtime/generation.h"

/* Makes the generation's sets the published ones; the first call starts the server. */
int pl_jobs_publish(pl_host *host, const pl_generation *generation, pl_error *err);

/* Takes the jobs that are waiting, and takes every request as far as it can go. */
void pl_jobs_serve(pl_host *host);

/* Answers the requests that wait for hooks, and removes the live adds: the host is stopping. */
void pl_jobs_finish(pl_host *host);

#endif
