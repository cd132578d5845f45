/* Nearly every blind change to XML breaks it before the validator is reached. So most of these
 * change only the value of one attribute. */
#include <stdint.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)
{
    uint8_t value[256];
    size_t from = length ? seed / 4 % length : 0;
    uint8_t *start = seed % 4 ? memmem(bytes + from, length - from, "=\"", 2) : NULL;
    uint8_t *end = start ? memchr(start + 2, '"', (size_t)(bytes + length - start - 2)) : NULL;
    size_t old_size = end ? (size_t)(end - start - 2) : sizeof value;
    if (old_size >= sizeof value || length - old_size + sizeof value > room)
        return LLVMFuzzerMutate(bytes, length, room);
    start += 2;
    memcpy(value, start, old_size);
    size_t new_size = LLVMFuzzerMutate(value, old_size, old_size < 200 ? old_size + 40 : old_size);
    memmove(start + new_size, end, (size_t)(bytes + length - end));
    memcpy(start, value, new_size);
    return length - old_size + new_size;
}
