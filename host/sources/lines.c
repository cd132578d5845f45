#include "sources/lines.h"

#include <string.h>

static void drop_taken(pl_lines *lines)
{
    if (lines->start)
        pl_buffer_consume(&lines->bytes, lines->start);
    lines->start = 0;
}

static void keep_unfinished_line(pl_lines *lines, uint64_t *skipped)
{
    if (!lines->skipping && pl_lines_held(lines) > PL_LONGEST_LINE + strlen("\r")) {
        lines->skipping = true;
        ++*skipped;
    }
    if (lines->skipping)
        lines->start = lines->bytes.length;
    drop_taken(lines);
    lines->searched = lines->bytes.length;
}

bool pl_lines_take(pl_lines *lines, const char **line, size_t *length, uint64_t *skipped)
{
    while (pl_lines_held(lines) > lines->searched) {
        const char *first = lines->bytes.data + lines->start;
        const char *end =
            memchr(first + lines->searched, '\n', pl_lines_held(lines) - lines->searched);
        if (!end)
            break;
        lines->start += (size_t)(end - first) + 1;
        lines->searched = 0;
        *line = first;
        *length = (size_t)(end - first) - (end > first && end[-1] == '\r');
        if (lines->skipping)
            lines->skipping = false;
        else if (*length > PL_LONGEST_LINE)
            ++*skipped;
        else
            return true;
    }
    keep_unfinished_line(lines, skipped);
    return false;
}

bool pl_lines_take_bytes(pl_lines *lines, size_t size, const char **bytes)
{
    if (pl_lines_held(lines) < size) {
        drop_taken(lines);
        return false;
    }
    *bytes = size ? lines->bytes.data + lines->start : "";
    lines->start += size;
    lines->searched = 0;
    return true;
}

void pl_lines_free(pl_lines *lines)
{
    pl_buffer_free(&lines->bytes);
    *lines = (pl_lines){0};
}
