#include "sources/queue.h"

#include <string.h>

enum {
    MEMORY_KEPT_WHEN_EMPTY = 256 << 10
};

bool pl_queue_put(pl_queue *queue, const pl_source_record *record)
{
    if (queue->start > pl_queue_size(queue)) {
        pl_buffer_consume(&queue->entries, queue->start);
        queue->start = 0;
    }
    char *entry = pl_buffer_extend(&queue->entries, sizeof *record + record->size);
    queue->entries.failed = false; /* the records before this one are intact */
    if (!entry)
        return false;
    memcpy(entry, record, sizeof *record);
    memcpy(entry + sizeof *record, record->bytes, record->size);
    queue->payload += record->size;
    return true;
}

bool pl_queue_take(pl_queue *queue, pl_source_record *out)
{
    if (!pl_queue_size(queue)) {
        if (queue->entries.capacity > MEMORY_KEPT_WHEN_EMPTY)
            pl_queue_free(queue);
        return false;
    }
    const char *entry = queue->entries.data + queue->start;
    memcpy(out, entry, sizeof *out);
    out->bytes = entry + sizeof *out;
    queue->start += sizeof *out + out->size;
    queue->payload -= out->size;
    return true;
}

void pl_queue_free(pl_queue *queue)
{
    pl_buffer_free(&queue->entries);
    *queue = (pl_queue){0};
}
