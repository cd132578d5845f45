/* As much of the C library as the shared sources use, in the kernel's terms. The build makes each
 * standard header's name lead here, so the module has the very encoder and decoder that programs
 * have, and that the sanitizers and fuzzers see. */
#ifndef PL_KERNEL_LIBC_H
#define PL_KERNEL_LIBC_H

#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/sort.h>
#include <linux/stdarg.h>
#include <linux/string.h>
#include <linux/types.h>

#define INT8_MAX S8_MAX
#define UINT8_MAX U8_MAX
#define UINT16_MAX U16_MAX
#define UINT32_MAX U32_MAX
#define UINT64_MAX U64_MAX
#define UINT64_C(value) value##ULL
#define PRIu32 "u"
#define PRIx32 "x"

#define alignas _Alignas
#define alignof _Alignof
typedef u64 max_align_t;

/* These may sleep. They fail rather than hold more than the module's memory_limit. */
void *pl_kernel_realloc(void *block, size_t size);
void *pl_kernel_calloc(size_t count, size_t size);
void pl_kernel_free(void *block);

#define malloc(size) pl_kernel_realloc(NULL, size)
#define realloc(block, size) pl_kernel_realloc(block, size)
#define calloc(count, size) pl_kernel_calloc(count, size)
#define free(block) pl_kernel_free(block)

#define qsort(items, count, size, compare) sort(items, count, size, compare, NULL)
#define getenv(name) ((void)(name), (const char *)NULL)

/* The bytes allocated and not freed. */
size_t pl_kernel_memory_used(void);

#endif
