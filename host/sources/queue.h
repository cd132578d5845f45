/* Records that wait for their handler. Start from `{0}`. */
#ifndef PL_SOURCES_QUEUE_H
#define PL_SOURCES_QUEUE_H

#include "base/buffer.h"
#include "sources/source.h"

typedef struct pl_queue {
    pl_buffer entries;
    size_t start;
    size_t payload; /* the sum of the records' sizes */
} pl_queue;

/* Copies the record's bytes, and borrows its path. False without memory. */
bool pl_queue_put(pl_queue *queue, const pl_source_record *record);
bool pl_queue_take(pl_queue *queue, pl_source_record *out);

/* The memory that the waiting records take up. */
static inline size_t pl_queue_size(const pl_queue *queue)
{
    return queue->entries.length - queue->start;
}

void pl_queue_free(pl_queue *queue);

#endif
