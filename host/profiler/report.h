/* Shows folded stacks to people. */
#ifndef PL_PROFILER_REPORT_H
#define PL_PROFILER_REPORT_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

typedef struct pl_folded_stack {
    const char **frames; /* the script, and then its functions from the outermost */
    size_t depth;
    uint64_t samples;
} pl_folded_stack;

typedef struct pl_profile {
    pl_folded_stack *stacks; /* sorted frame by frame */
    size_t count;
    uint64_t samples;
    pl_arena arena;
} pl_profile;

/* Leaves out lines that are not "FRAME;FRAME... COUNT" in printable text. Returns 0 or -ENOMEM;
 * free *out either way. */
int pl_profile_parse(const char *folded, pl_profile *out);
void pl_profile_free(pl_profile *profile);

/* Each appends to *out, and reports a lack of memory there. */
void pl_profile_write_folded(const pl_profile *profile, pl_buffer *out);
void pl_profile_write_top(const pl_profile *profile, size_t most_rows, pl_buffer *out);
void pl_profile_write_flame_graph(const pl_profile *profile, const char *title, pl_buffer *out);

#endif
