/* Reading a file, a folder or a file system's sizes, away from the loop. */
#ifndef PL_SOURCES_FILE_CALL_H
#define PL_SOURCES_FILE_CALL_H

#include <sys/statvfs.h>

#include "base/buffer.h"
#include "sources/call.h"
#include "sources/errand.h"

typedef enum pl_file_verb {
    PL_FILE_READ,
    PL_FILE_LIST,
    PL_FILE_STATVFS,
} pl_file_verb;

typedef struct pl_file_call {
    pl_call call;
    pl_buffer bytes; /* the file; or the folder's names, each ending in NUL */
    pl_buffer order; /* for a folder: `const char *` to each name, in byte order */
    struct statvfs file_system;

    /* Private. */
    pl_errand errand;
    pl_file_verb verb;
    size_t limit;
    int rc;
    char path[];
} pl_file_call;

/* More than `limit` bytes give -EFBIG. *out is the `call` of a pl_file_call. */
int pl_file_call_start(pl_host *host, pl_file_verb verb, const char *path, size_t limit,
                       pl_call **out, pl_error *err);

#endif
