#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_SIZE = 4000
};

struct pl_arena_chunk {
    struct pl_arena_chunk *older;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static void *take(pl_arena *arena, size_t size, size_t alignment)
{
    struct pl_arena_chunk *chunk = arena->chunk;
    size_t start = chunk ? (chunk->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!chunk || start + size > chunk->size) {
        size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        chunk = calloc(1, sizeof *chunk + room);
        if (!chunk) {
            arena->failed = true;
            return NULL;
        }
        chunk->older = arena->chunk;
        chunk->size = room;
        arena->chunk = chunk;
        start = 0;
    }
    chunk->used = start + size;
    return chunk->bytes + start;
}

void *pl_arena_array(pl_arena *arena, size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 4 / size) {
        arena->failed = true;
        return NULL;
    }
    return take(arena, count * size, alignof(max_align_t));
}

char *pl_arena_text(pl_arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *pl_arena_string(pl_arena *arena, const char *text)
{
    return pl_arena_text(arena, text, strlen(text));
}

void pl_arena_free(pl_arena *arena)
{
    for (struct pl_arena_chunk *chunk = arena->chunk, *older; chunk; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    *arena = (pl_arena){0};
}
