/* The sample as a kernel module. A probe is a work item sent to a CPU. */
#include <linux/cpu.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "sample.h"

void sample_read_memory(sample_memory *memory)
{
    struct sysinfo info;
    si_meminfo(&info);
    memory->total_bytes = (u64)info.totalram * info.mem_unit;
    memory->free_bytes = (u64)info.freeram * info.mem_unit;
    memory->shared_bytes = (u64)info.sharedram * info.mem_unit;
}

static long note_arrival(void *nanoseconds)
{
    *(u64 *)nanoseconds = ktime_get_ns();
    return 0;
}

BOOLEAN sample_visit_cpu(ULONG cpu, ULONG64 *ticks)
{
    cpus_read_lock();
    u64 sent = ktime_get_ns();
    u64 arrived = sent;
    bool online = cpu_online(cpu);
    if (online)
        work_on_cpu((int)cpu, note_arrival, &arrived);
    cpus_read_unlock();
    *ticks = div_u64(arrived - sent, 100);
    return online;
}

static void probe(struct work_struct *work)
{
    sample_probe(nr_cpu_ids);
    queue_delayed_work(system_long_wq, to_delayed_work(work),
                       msecs_to_jiffies(SAMPLE_PROBE_MILLISECONDS));
}

static DECLARE_DELAYED_WORK(prober, probe);

static int __init sample_init(void)
{
    NTSTATUS status = sample_start();
    if (!NT_SUCCESS(status))
        return status == STATUS_NO_MEMORY ? -ENOMEM : -EINVAL;
    probe(&prober.work);
    return 0;
}

static void __exit sample_exit(void)
{
    cancel_delayed_work_sync(&prober);
    sample_stop();
}

module_init(sample_init);
module_exit(sample_exit);

MODULE_DESCRIPTION("A sample of perflua's PCW API: dispatch latency and memory");
MODULE_LICENSE("Dual MIT/GPL");
