/* Example.Allocations: a profiler that logs, when the host stops, which functions allocated most.
 *
 *   cc -shared -fPIC allocations.c -o allocations.so $(pkg-config --cflags perflua)
 *   perflua profiler register allocations.so
 *   PERFLUA_ENABLE_PROFILING=1 PERFLUA_PROFILER=Example.Allocations perflua run ...
 */
#include <perflua/profiler.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_FUNCTIONS = 4096,
    DEEPEST = 256,
    SHOWN = 10,
};

typedef struct account {
    const PERFLUA_FUNCTION *function;
    unsigned long long bytes;
} account;

static const PERFLUA_PROFILER_INFO *host;
static account accounts[MOST_FUNCTIONS]; /* by function id */
static const PERFLUA_FUNCTION *stack[DEEPEST];
static size_t depth;

static HRESULT initialize(const PERFLUA_PROFILER_INFO *info)
{
    /* The variables reach every child process too, so a profiler can say which it wants. */
    const char *wanted = getenv("ALLOCATIONS_PROGRAM");
    if (wanted && strcmp(wanted, info->Program) != 0)
        return CORPROF_E_PROFILER_CANCEL_ACTIVATION;
    host = info;
    return info->SetEventMask(PERFLUA_PRF_MONITOR_ENTERLEAVE | PERFLUA_PRF_ENABLE_OBJECT_ALLOCATED |
                              PERFLUA_PRF_MONITOR_OBJECT_ALLOCATED);
}

/* Enters and leaves always balance, so a plain stack is all that it takes to follow them. */
static void function_enter(const char *script, const PERFLUA_FUNCTION *function,
                           PERFLUA_ENTER_REASON reason)
{
    (void)script, (void)reason;
    if (depth < DEEPEST)
        stack[depth] = function;
    depth++;
}

static void function_leave(const char *script, const PERFLUA_FUNCTION *function,
                           PERFLUA_LEAVE_REASON reason)
{
    (void)script, (void)function, (void)reason;
    depth--;
}

static void object_allocated(const char *script, PERFLUA_OBJECT_KIND kind, SIZE_T bytes)
{
    (void)script, (void)kind;
    const PERFLUA_FUNCTION *running = depth && depth <= DEEPEST ? stack[depth - 1] : NULL;
    if (running && running->Id < MOST_FUNCTIONS) {
        accounts[running->Id].function = running;
        accounts[running->Id].bytes += bytes;
    }
}

static int largest_first(const void *left, const void *right)
{
    const account *a = left;
    const account *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void shut_down(void)
{
    qsort(accounts, MOST_FUNCTIONS, sizeof *accounts, largest_first);
    for (size_t i = 0; i < SHOWN && accounts[i].bytes; i++) {
        char line[512];
        snprintf(line, sizeof line, "%12llu bytes  %s", accounts[i].bytes,
                 accounts[i].function->Label);
        host->Log(line);
    }
}

const PERFLUA_PROFILER PerfluaProfiler = {
    .Version = PERFLUA_PROFILER_VERSION,
    .Clsid = "{b4d7e1a2-6c39-4f58-8a10-3e92c5f7d604}",
    .ProgId = "Example.Allocations",
    .Initialize = initialize,
    .Shutdown = shut_down,
    .FunctionEnter = function_enter,
    .FunctionLeave = function_leave,
    .ObjectAllocated = object_allocated,
};
