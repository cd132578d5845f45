/* A driver whose callback can be made to hang: by the module parameter `hang`, or in a program by
 * the line "hang". Like Microsoft's Kcs sample, it names the instance of a single-instance set. */
#ifdef __KERNEL__
#include <linux/delay.h>
#include <linux/module.h>
#define nap() msleep(10)
#else
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define nap() poll(NULL, 0, 10)
#endif

#include <perflua/pcw.h>

typedef struct slow_watches {
    ULONG held;
} slow_watches;

typedef struct slow_constants {
    ULONG64 unused, large;
} slow_constants;

#include "slow_counters.h"

static int hang;
static slow_watches watches;

static NTSTATUS report(PCW_CALLBACK_TYPE type, PPCW_CALLBACK_INFORMATION info, PVOID context)
{
    static const UNICODE_STRING name = RTL_CONSTANT_STRING(L"default");
    static const slow_constants constants = {.large = ~1ULL};
    UNREFERENCED_PARAMETER(context);
    while (__atomic_load_n(&hang, __ATOMIC_RELAXED))
        nap();
    if (type == PcwCallbackAddCounter)
        watches.held++;
    else if (type == PcwCallbackRemoveCounter)
        watches.held--;
    else
        return SlowAddDriver(info->CollectData.Buffer, &name, 0, &watches, &constants);
    return STATUS_SUCCESS;
}

#ifdef __KERNEL__

static int __init slow_init(void)
{
    return NT_SUCCESS(SlowRegisterDriver(report, NULL)) ? 0 : -EINVAL;
}

static void __exit slow_exit(void)
{
    SlowUnregisterDriver();
}

module_init(slow_init);
module_exit(slow_exit);
module_param(hang, int, 0644);
MODULE_LICENSE("Dual MIT/GPL");

#else

static void unregister_in_a_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        SlowUnregisterDriver();
        _exit(0);
    }
    int status;
    if (waitpid(child, &status, 0) < 0 || status != 0)
        abort();
}

int main(void)
{
    for (char line[32]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        NTSTATUS status = STATUS_SUCCESS;
        if (strcmp(line, "register\n") == 0)
            status = SlowRegisterDriver(report, NULL);
        else if (strcmp(line, "unregister\n") == 0)
            SlowUnregisterDriver();
        else if (strcmp(line, "fork\n") == 0)
            unregister_in_a_child();
        else
            __atomic_store_n(&hang, strcmp(line, "hang\n") == 0, __ATOMIC_RELAXED);
        printf("status %08X\n", (unsigned)status);
    }
    return 0;
}

#endif
