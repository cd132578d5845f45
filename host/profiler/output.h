/* The files that profilers write. */
#ifndef PL_PROFILER_OUTPUT_H
#define PL_PROFILER_OUTPUT_H

#include "base/buffer.h"

/* Creates an empty perflua-PID.`extension` in $PERFLUA_PROFILER_OUTPUT or the current folder, with
 * a number added if that name is taken, and gives its absolute path. */
int pl_output_create(const char *extension, char *path, size_t size, pl_error *err);

/* Gives the file these contents and permissions in one step, so that no reader sees half. */
int pl_output_replace(const char *path, const pl_buffer *contents, unsigned mode, pl_error *err);

#endif
