/* Cuts a stream of bytes into lines. Start from `{0}`, and append to `bytes`. */
#ifndef PL_SOURCES_LINES_H
#define PL_SOURCES_LINES_H

#include <stdint.h>

#include "base/buffer.h"

#define PL_LONGEST_LINE ((size_t)1 << 20)

typedef struct pl_lines {
    pl_buffer bytes;
    size_t start;    /* of what has not been taken */
    size_t searched; /* so many bytes from there hold no "\n" */
    bool skipping;   /* in the middle of a line that is too long */
} pl_lines;

/* Takes the next whole line, without its LF or CR LF; it lasts until the next call. Passes over
 * lines longer than PL_LONGEST_LINE, adding them to *skipped, and holds no more of one than that.
 */
bool pl_lines_take(pl_lines *lines, const char **line, size_t *length, uint64_t *skipped);

/* Takes exactly `size` bytes, if there are that many. */
bool pl_lines_take_bytes(pl_lines *lines, size_t size, const char **bytes);

static inline size_t pl_lines_held(const pl_lines *lines)
{
    return lines->bytes.length - lines->start;
}

/* Leaves it empty and usable. */
void pl_lines_free(pl_lines *lines);

#endif
