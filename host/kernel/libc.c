/* The heap of the shared sources: kvmalloc, under one limit for the whole module. */
#include <linux/atomic.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "kernel/libc.h"

static unsigned int memory_limit = 256;
module_param(memory_limit, uint, 0644);
MODULE_PARM_DESC(memory_limit, "Megabytes for instances, requests and replies together (256)");

static atomic_long_t used;

typedef struct block_header {
    size_t size; /* with this header */
    alignas(max_align_t) char bytes[];
} block_header;

size_t pl_kernel_memory_used(void)
{
    return (size_t)atomic_long_read(&used);
}

/* Large blocks are replies. They get half, so that stalled readers leave room for drivers. */
static bool charge(size_t size)
{
    u64 limit = (u64)READ_ONCE(memory_limit) * SZ_1M / (size > SZ_16K ? 2 : 1);
    if ((u64)atomic_long_add_return((long)size, &used) <= limit)
        return true;
    atomic_long_sub((long)size, &used);
    return false;
}

static block_header *header_of(void *block)
{
    return (void *)((char *)block - offsetof(block_header, bytes));
}

/* Always zeroed: no slip in an encoder can then show a reader what the memory held before. */
static void *allocate(size_t size)
{
    if (size > SZ_1G)
        return NULL;
    size += sizeof(block_header);
    if (!charge(size))
        return NULL;
    block_header *header = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN);
    if (!header) {
        atomic_long_sub((long)size, &used);
        return NULL;
    }
    header->size = size;
    return header->bytes;
}

void *pl_kernel_calloc(size_t count, size_t size)
{
    return allocate(array_size(count, size));
}

void *pl_kernel_realloc(void *block, size_t size)
{
    void *larger = allocate(size);
    if (larger && block) {
        memcpy(larger, block, min(size, header_of(block)->size - sizeof(block_header)));
        pl_kernel_free(block);
    }
    return larger;
}

void pl_kernel_free(void *block)
{
    if (!block)
        return;
    atomic_long_sub((long)header_of(block)->size, &used);
    kvfree(header_of(block));
}

static int show_memory_used(char *text, const struct kernel_param *parameter)
{
    return sprintf(text, "%zu\n", pl_kernel_memory_used());
}

static int refuse(const char *text, const struct kernel_param *parameter)
{
    return -EPERM;
}

static const struct kernel_param_ops memory_used_ops = {.get = show_memory_used, .set = refuse};
module_param_cb(memory_used, &memory_used_ops, NULL, 0444);
MODULE_PARM_DESC(memory_used, "Bytes held now (read-only)");
