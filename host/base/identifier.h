/* Names in C source. */
#ifndef PL_BASE_IDENTIFIER_H
#define PL_BASE_IDENTIFIER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* The length of the ASCII identifier that `text` starts with; 0 if there is none. */
static inline size_t pl_identifier_length(const char *text)
{
    if (*text >= '0' && *text <= '9')
        return 0;
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

static inline bool pl_identifier_is_valid(const char *text)
{
    return *text && !text[pl_identifier_length(text)];
}

#endif
