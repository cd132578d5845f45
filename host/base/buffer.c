#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 128
};

void pl_buffer_free(pl_buffer *buffer)
{
    free(buffer->data);
    *buffer = (pl_buffer){0};
}

char *pl_buffer_reserve(pl_buffer *buffer, size_t size)
{
    if (buffer->failed || size > SIZE_MAX / 4 - buffer->length) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->length + size + 1; /* there is always room for a NUL */
    if (needed > buffer->capacity) {
        size_t doubled = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
        size_t capacity = needed > doubled ? needed : doubled;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->length;
}

void pl_buffer_append(pl_buffer *buffer, const void *bytes, size_t size)
{
    char *room = pl_buffer_extend(buffer, size);
    if (room && size)
        memcpy(room, bytes, size);
}

void pl_buffer_append_text(pl_buffer *buffer, const char *text)
{
    pl_buffer_append(buffer, text, strlen(text));
}

void pl_buffer_append_char(pl_buffer *buffer, char byte)
{
    pl_buffer_append(buffer, &byte, 1);
}

void pl_buffer_vprintf(pl_buffer *buffer, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    int size = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    char *room = pl_buffer_extend(buffer, size < 0 ? SIZE_MAX : (size_t)size);
    if (room)
        vsnprintf(room, (size_t)size + 1, format, arguments);
}

void pl_buffer_printf(pl_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pl_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void pl_buffer_consume(pl_buffer *buffer, size_t size)
{
    buffer->length -= size;
    if (buffer->length)
        memmove(buffer->data, buffer->data + size, buffer->length);
}

const char *pl_buffer_text(pl_buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->length] = '\0';
    return buffer->data;
}

const char *pl_buffer_next_text(const pl_buffer *buffer, const char *text)
{
    size_t offset = text ? (size_t)(text - buffer->data) + strlen(text) + 1 : 0;
    return offset < buffer->length ? buffer->data + offset : NULL;
}
