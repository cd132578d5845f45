/* Running a command, in a session of its own, and collecting what it prints. */
#ifndef PL_SOURCES_CHILD_H
#define PL_SOURCES_CHILD_H

#include "base/buffer.h"
#include "runtime/host_impl.h"
#include "sources/call.h"

typedef struct pl_child_request {
    const char *const *arguments;   /* ends in NULL; the first is looked for in the host's PATH */
    const char *const *environment; /* ends in NULL */
    const char *folder;             /* NULL: the host's */
    size_t most_output;             /* of both streams together; more gives -EFBIG */
} pl_child_request;

typedef struct pl_child_result {
    pl_call call;
    pl_buffer output, errors;
    int status; /* 128 plus the signal, if one ended it */
    int signal;
} pl_child_result;

/* The call finishes when the command has exited and both pipes have closed. Closing the call kills
 * what is left of the process group. *out is the `call` of a pl_child_result. */
int pl_child_start(pl_host *host, const pl_child_request *request, pl_call **out, pl_error *err);

/* Kills the process groups of a host that is stuck, and so cannot close its calls. Any thread. */
void pl_children_kill(const pl_host *host);

#endif
