/* The provider header of a userMode manifest, and the parts of it that legacy output shares. */
#ifndef PL_CODEGEN_USER_H
#define PL_CODEGEN_USER_H

#include "codegen/writer.h"

/* All but the banner and the include guard. */
void pl_write_user_definitions(pl_writer *writer);

/* Whether CounterInitialize takes a callback and memory routines. */
bool pl_user_initialize_takes_arguments(const pl_writer *writer);

/* Includes perflua's PerfLib, or Windows' own. */
void pl_write_perflib_includes(pl_writer *writer);

/* The braces that initialise a set's template, and the closing semicolon. */
void pl_write_template_values(pl_writer *writer, const pl_counter_set *set, bool legacy);

/* Starting points for a provider's own code: the body of a PERFLIBREQUEST, and two whole functions
 * that need <stdlib.h>. */
void pl_write_callback_body(pl_writer *writer);
void pl_write_memory_routines(pl_writer *writer, const char *allocate, const char *release);

typedef struct pl_startup_names {
    const char *provider_guid, *handle, *cleanup;
    const char *(*template_of)(pl_writer *writer, const pl_counter_set *set);
} pl_startup_names;

/* The body of a function that starts the provider. `context` holds statements that fill in the
 * PERF_PROVIDER_CONTEXT named Context. */
void pl_write_startup_body(pl_writer *writer, const pl_startup_names *names, const char *context);

#endif
