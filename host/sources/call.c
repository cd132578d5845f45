#include "sources/call.h"

#include <stdio.h>

#include "runtime/task.h"

void pl_call_init(pl_call *call, void (*close)(pl_call *), const char *subject)
{
    *call = (pl_call){.close = close};
    snprintf(call->subject, sizeof call->subject, "%s", subject);
}

void pl_call_finish(pl_call *call, int rc)
{
    call->finished = true;
    call->rc = rc;
    pl_task_wake(call->task);
}
