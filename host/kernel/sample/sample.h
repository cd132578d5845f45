/* A sample driver. counters.c is the same everywhere; driver.c makes it a kernel module, and
 * program.c a program to debug it in. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <perflua/pcw.h>

#define SAMPLE_MAX_CPUS 1024
#define SAMPLE_PROBE_MILLISECONDS 100

/* The structs that manifests/kernel-sample.man names. */

typedef struct sample_dispatch {
    ULONG64 probes;
    ULONG waited; /* in ticks of 100 ns */
    ULONG waits;
    ULONG64 longest_microseconds;
} sample_dispatch;

typedef struct sample_memory {
    ULONG64 total_bytes, free_bytes, shared_bytes;
} sample_memory;

/* From counters.c. Call them from one thread at a time. */

NTSTATUS sample_start(void);
void sample_probe(ULONG cpu_count);
void sample_stop(void);

/* From driver.c or program.c. */

void sample_read_memory(sample_memory *memory);

/* Runs briefly on a CPU and stores how many ticks it took to get there. FALSE if it is offline. */
BOOLEAN sample_visit_cpu(ULONG cpu, ULONG64 *ticks);

#endif
