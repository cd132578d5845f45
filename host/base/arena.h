/* Many small allocations that end together. Start from `pl_arena arena = {0}`. */
#ifndef PL_BASE_ARENA_H
#define PL_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct pl_arena {
    struct pl_arena_chunk *chunk;
    bool failed; /* some allocation has returned NULL */
} pl_arena;

/* Zeroed memory for `count` items of `size` bytes, or NULL. */
void *pl_arena_array(pl_arena *arena, size_t count, size_t size);

/* A NUL-terminated copy of `length` bytes, or NULL. */
char *pl_arena_text(pl_arena *arena, const char *text, size_t length);
char *pl_arena_string(pl_arena *arena, const char *text);

/* Leaves the arena empty and usable. */
void pl_arena_free(pl_arena *arena);

#endif
