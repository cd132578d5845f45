/* What makes a host one that can be profiled. */
#ifndef PL_PROFILER_ACTIVATION_H
#define PL_PROFILER_ACTIVATION_H

#include "runtime/host.h"

/* The host will activate the profiler that the environment names, and serve `perflua profile`. */
void pl_profiling_allow(pl_host_options *options);

#endif
