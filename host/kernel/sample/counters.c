/* Both styles of PCW: "Kernel Dispatch" keeps a live block for each CPU, and "Kernel Memory" is
 * worked out in a callback, only when somebody asks. */
#include "sample.h"

#define CTRPP_VERIFY_COUNTER_SIZES 1
#include "sample_counters.h" /* perflua ctrpp -prefix Sample -o sample_counters.h */

#define TICKS_PER_MICROSECOND 10

static struct {
    PPCW_INSTANCE instance; /* NULL while the CPU is offline */
    sample_dispatch values;
} cpus[SAMPLE_MAX_CPUS];

static NTSTATUS report_memory(PCW_CALLBACK_TYPE type, PPCW_CALLBACK_INFORMATION info, PVOID context)
{
    static const UNICODE_STRING unnamed = RTL_CONSTANT_STRING(u"");
    sample_memory memory;
    UNREFERENCED_PARAMETER(context);
    switch (type) {
    case PcwCallbackEnumerateInstances:
        return SampleAddMemory(info->EnumerateInstances.Buffer, &unnamed, 0, NULL);
    case PcwCallbackCollectData:
        sample_read_memory(&memory);
        return SampleAddMemory(info->CollectData.Buffer, &unnamed, 0, &memory);
    default:
        return STATUS_SUCCESS;
    }
}

NTSTATUS sample_start(void)
{
    NTSTATUS status = SampleRegisterDispatch(NULL, NULL);
    if (!NT_SUCCESS(status))
        return status;
    status = SampleRegisterMemory(report_memory, NULL);
    if (!NT_SUCCESS(status))
        SampleUnregisterDispatch();
    return status;
}

/* Unregistering closes the instances, and waits for report_memory if it is running. */
void sample_stop(void)
{
    SampleUnregisterMemory();
    SampleUnregisterDispatch();
    RtlZeroMemory(cpus, sizeof cpus);
}

static NTSTATUS publish_cpu(ULONG cpu)
{
    WCHAR digits[sizeof "4294967295"] = {0};
    WCHAR *first = &digits[RTL_NUMBER_OF(digits) - 1];
    UNICODE_STRING name;
    for (ULONG rest = cpu; rest || !*first; rest /= 10)
        *--first = (WCHAR)(u'0' + rest % 10);
    RtlInitUnicodeString(&name, first);
    RtlZeroMemory(&cpus[cpu].values, sizeof cpus[cpu].values);
    return SampleCreateDispatch(&cpus[cpu].instance, &name, &cpus[cpu].values);
}

/* Plain writes: perflua reads the block where it lies. */
static void count_wait(sample_dispatch *values, ULONG64 ticks)
{
    ULONG waited = ticks < ~0U ? (ULONG)ticks : ~0U;
    values->probes++;
    values->waited += waited;
    values->waits++;
    if (waited / TICKS_PER_MICROSECOND > values->longest_microseconds)
        values->longest_microseconds = waited / TICKS_PER_MICROSECOND;
}

void sample_probe(ULONG cpu_count)
{
    for (ULONG cpu = 0; cpu < cpu_count && cpu < SAMPLE_MAX_CPUS; cpu++) {
        ULONG64 ticks;
        if (!sample_visit_cpu(cpu, &ticks)) {
            SampleCloseDispatch(cpus[cpu].instance);
            cpus[cpu].instance = NULL;
        } else if (cpus[cpu].instance || NT_SUCCESS(publish_cpu(cpu))) {
            count_wait(&cpus[cpu].values, ticks);
        }
    }
}
