/* The sample as a program, which runs until SIGINT or SIGTERM. A probe is its own move to a CPU. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "sample.h"

void sample_read_memory(sample_memory *memory)
{
    struct sysinfo info = {0};
    sysinfo(&info);
    memory->total_bytes = (ULONG64)info.totalram * info.mem_unit;
    memory->free_bytes = (ULONG64)info.freeram * info.mem_unit;
    memory->shared_bytes = (ULONG64)info.sharedram * info.mem_unit;
}

static ULONG64 now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (ULONG64)time.tv_sec * 10000000 + (ULONG64)time.tv_nsec / 100;
}

BOOLEAN sample_visit_cpu(ULONG cpu, ULONG64 *ticks)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    ULONG64 sent = now();
    BOOLEAN online = sched_setaffinity(0, sizeof only, &only) == 0;
    *ticks = now() - sent;
    return online;
}

int main(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    NTSTATUS status = sample_start();
    if (!NT_SUCCESS(status)) {
        fprintf(stderr, "cannot register the counters: status 0x%08X\n", (unsigned)status);
        return 1;
    }
    const ULONG cpu_count = (ULONG)get_nprocs_conf();
    const struct timespec pause = {.tv_nsec = SAMPLE_PROBE_MILLISECONDS * 1000000L};
    do
        sample_probe(cpu_count);
    while (sigtimedwait(&stop, NULL, &pause) < 0);
    sample_stop();
    return 0;
}
