/* A growing run of bytes. A failed allocation is remembered and turns later appends into no-ops,
 * so a writer checks `failed` once, at the end. Start from `pl_buffer buffer = {0}`. */
#ifndef PL_BASE_BUFFER_H
#define PL_BASE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct pl_buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} pl_buffer;

/* Leaves the buffer empty and usable. */
void pl_buffer_free(pl_buffer *buffer);

/* Makes room for `size` more bytes and returns where they go, or NULL. `length` is unchanged. */
char *pl_buffer_reserve(pl_buffer *buffer, size_t size);

/* Appends `size` uninitialised bytes and returns them, or NULL. */
static inline void *pl_buffer_extend(pl_buffer *buffer, size_t size)
{
    bool fits = !buffer->failed && buffer->capacity - buffer->length > size;
    char *room = fits ? buffer->data + buffer->length : pl_buffer_reserve(buffer, size);
    if (room)
        buffer->length += size;
    return room;
}

void pl_buffer_append(pl_buffer *buffer, const void *bytes, size_t size);
void pl_buffer_append_text(pl_buffer *buffer, const char *text);
void pl_buffer_append_char(pl_buffer *buffer, char byte);
void pl_buffer_printf(pl_buffer *buffer, const char *format, ...) PL_PRINTF(2, 3);
void pl_buffer_vprintf(pl_buffer *buffer, const char *format, va_list arguments) PL_PRINTF(2, 0);

/* Drops the first `size` bytes. */
void pl_buffer_consume(pl_buffer *buffer, size_t size);

/* The contents with a NUL after them, valid until the next change. Never NULL. */
const char *pl_buffer_text(pl_buffer *buffer);

/* Steps through a buffer of texts, each with its NUL:
 * `for (const char *text = NULL; (text = pl_buffer_next_text(buffer, text));)`. */
const char *pl_buffer_next_text(const pl_buffer *buffer, const char *text);

#endif
