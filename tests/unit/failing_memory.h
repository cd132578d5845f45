/* Makes allocations fail on demand. Link with --wrap=malloc,--wrap=calloc,--wrap=realloc. */
#ifndef PL_TESTS_FAILING_MEMORY_H
#define PL_TESTS_FAILING_MEMORY_H

#include <stddef.h>

/* How many more succeed; negative for all. */
static long allocations_left = -1;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);

static int may_allocate(void)
{
    return allocations_left < 0 || (allocations_left > 0 && allocations_left--);
}

void *__wrap_malloc(size_t size)
{
    return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate() ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *old, size_t size)
{
    return may_allocate() ? __real_realloc(old, size) : NULL;
}

#endif
